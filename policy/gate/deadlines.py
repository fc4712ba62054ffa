"""What to do about a deadline, and what counts as stopped."""

from typing import Literal

from policy.gate.evidence import agent_has_left, in_bound_process, in_bound_session, own_background
from policy.gate.watch_state import MIN_IDLE_SAMPLES, Timing, WatchState
from policy.instants import Instant
from policy.jobs import blockers
from policy.jobs.record import Job
from policy.panes.observations import AgentEvent, Observation

MAX_INTERRUPTS = 3
INTERRUPT_SPACING_SECONDS = 5.0
"""Two quick presses of an interrupt key make some agents quit or rewind."""
NOTICE_SHARE = 0.1
MAX_NOTICE_SECONDS = 300.0

Step = Literal["wait", "notice", "interrupt", "time_out", "call_person"]


def why_not_stopped(job: Job, observation: Observation, leftovers: tuple[str, ...] | None, now: Instant) -> str | None:
    """None when the attempt is confirmed stopped.

    `leftovers` names the attempt's processes that are still alive, its agent included, and is None if that probe
    failed. It matters only once the bound agent is no longer in the pane.
    """
    if in_bound_process(job.binding, observation) and observation.state != "exited":
        if observation.state != "idle":
            return f"the agent's state is {observation.state}"
        alive = own_background(job.binding, observation, now)
        return f"its background work is still running ({alive[0].name})" if alive else None
    if observation.state != "exited" and observation.generation is None:
        return "its pane cannot be observed"
    if now.boot != job.binding.dispatched.boot:
        return None
    if job.binding.capabilities.shared_daemon:
        return "its turn may be running on in the agent's shared daemon"
    if leftovers is None:
        return "its processes cannot be listed"
    return f"it left a process running ({leftovers[0]})" if leftovers else None


def stop_has_lasted(job: Job, observation: Observation, idle_samples: int) -> bool:
    """One idle frame is no stop: the screen can lag an Enter, or blink between two steps of a turn."""
    return agent_has_left(job.binding, observation) or idle_samples >= MIN_IDLE_SAMPLES


def since_own_prompt(job: Job, observation: Observation) -> tuple[AgentEvent, ...] | None:
    """What the agent recorded after its latest prompt. None if that prompt is not this job's."""
    history = observation.history or ()
    latest = max((index for index, entry in enumerate(history) if entry.kind == "prompt"), default=None)
    return history[latest + 1 :] if latest is not None and job.binding.nonce in history[latest].nonces else None


def resumed_by_itself(job: Job, observation: Observation) -> bool:
    """Our turn had ended, and the agent is at work again with no prompt: after a limit, or woken by its own task."""
    since = since_own_prompt(job, observation) or ()
    return observation.is_busy and any(entry.ends_turn for entry in since) and since[-1].kind == "output"


def is_own_turn(job: Job, observation: Observation) -> bool:
    """The turn under way began with a prompt of this job's, and not with a person's."""
    if not job.binding.capabilities.records_prompts:
        return not job.facts.rested
    since = since_own_prompt(job, observation)
    if since is None:
        return False
    # Work right after a turn's end may be a person's, whose prompt the record does not show yet.
    return not (since and since[-1].ends_turn) or observation.resets_at is not None


def may_interrupt(job: Job, observation: Observation) -> bool:
    if job.facts.settled or job.facts.ack_at is None or not in_bound_session(job, observation):
        return False
    if observation.state == "idle":  # the key cancels a wake-up that the attempt has set
        wakeups = (work for work in observation.background if work.kind == "wakeup" and not work.repeats)
        ours = any((work.started_at or 0) >= job.binding.dispatched.wall for work in wakeups)
        return ours and since_own_prompt(job, observation) is not None
    return (observation.state == "working" or observation.question is not None) and is_own_turn(job, observation)


def shows_unrecorded_dialog(job: Job, observation: Observation) -> bool:
    """An interrupt would close it, and the gate would never learn of it."""
    return job.active and observation.question is not None and not blockers.is_known(job.blockers, observation.question)


def has_passed(job: Job, now: Instant) -> bool:
    # However short the timeout, a dispatch gets the time to type its prompt and see it taken.
    if job.status == "pending" and now.since(job.binding.dispatched) < job.binding.capabilities.ack_seconds:
        return False
    return job.deadline is not None and now.since(job.deadline) >= 0


def overdue(job: Job, now: Instant) -> bool:
    """Past the deadline, and not a finished attempt that merely awaits a person."""
    return has_passed(job, now) and (not job.facts.settled or bool(blockers.unresolved(job.blockers)))


def next_step(job: Job, observation: Observation, stopped: bool, watch_state: WatchState, timing: Timing) -> Step:
    now, facts = watch_state.last, job.facts
    lead_seconds = min((job.timeout_seconds or 0) * NOTICE_SHARE, MAX_NOTICE_SECONDS)
    if not facts.deadline_noticed:
        return "notice" if overdue(job, now.after(lead_seconds)) else "wait"
    if not overdue(job, now):
        return "wait"
    if stopped:
        samples = watch_state.idle.samples if watch_state.idle and watch_state.is_idle_now(timing) else 0
        return "time_out" if stop_has_lasted(job, observation, samples) else "wait"
    if facts.interrupted and now.since(facts.interrupted) < INTERRUPT_SPACING_SECONDS:
        return "wait"
    if facts.interrupts < MAX_INTERRUPTS and may_interrupt(job, observation):
        return "interrupt"
    return "call_person"

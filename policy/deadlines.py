"""What to do about a deadline, and what counts as stopped."""

from typing import Literal

from policy import blockers
from policy.evidence import in_bound_process, in_bound_session, own_background
from policy.instants import Instant
from policy.jobs import Job
from policy.sightings import SETBACKS, Happening, Sighting
from policy.vigil import MIN_IDLE_SAMPLES, Timing, Vigil

MAX_INTERRUPTS = 3
INTERRUPT_SPACING_SECONDS = 5.0
"""Two quick presses of an interrupt key make some agents quit or rewind."""
NOTICE_SHARE = 0.1
MAX_NOTICE_SECONDS = 300.0

Step = Literal["wait", "notice", "interrupt", "time_out", "call_person"]


def why_not_stopped(job: Job, sighting: Sighting, leftovers: tuple[str, ...] | None, now: Instant) -> str | None:
    """None when the attempt is confirmed stopped.

    `leftovers` names the attempt's processes that are still alive, its agent included, and is None if that probe
    failed. It matters only once the bound agent is no longer in the pane.
    """
    if in_bound_process(job.binding, sighting) and sighting.state != "exited":
        if sighting.state != "idle":
            return f"the agent's state is {sighting.state}"
        alive = own_background(job.binding, sighting, now)
        return f"its background work is still running ({alive[0].name})" if alive else None
    if sighting.state != "exited" and sighting.generation is None:
        return "its pane cannot be observed"
    if now.boot != job.binding.dispatched.boot:
        return None
    if job.binding.traits.shared_daemon:
        return "its turn may be running on in the agent's shared daemon"
    if leftovers is None:
        return "its processes cannot be listed"
    return f"it left a process running ({leftovers[0]})" if leftovers else None


def agent_has_left(job: Job, sighting: Sighting) -> bool:
    replaced = sighting.generation is not None and not in_bound_process(job.binding, sighting)
    return sighting.state == "exited" or replaced


def stop_has_lasted(job: Job, sighting: Sighting, idle_samples: int) -> bool:
    """One idle frame is no stop: the screen can lag an Enter, or blink between two steps of a turn."""
    return agent_has_left(job, sighting) or idle_samples >= MIN_IDLE_SAMPLES


def since_own_prompt(job: Job, sighting: Sighting) -> tuple[Happening, ...] | None:
    """What the agent recorded after its latest prompt. None if that prompt is not this job's."""
    history = sighting.history or ()
    latest = max((index for index, entry in enumerate(history) if entry.kind == "prompt"), default=None)
    return history[latest + 1 :] if latest is not None and job.binding.nonce in history[latest].nonces else None


def ends_turn(entry: Happening) -> bool:
    return entry.kind == "finished" or entry.kind in SETBACKS


def resumed_by_itself(job: Job, sighting: Sighting) -> bool:
    """Our turn had ended, and the agent is at work again with no prompt: after a limit, or woken by its own task."""
    since = since_own_prompt(job, sighting)
    return sighting.state in ("working", "blocked") and bool(
        since and since[-1].kind == "output" and any(map(ends_turn, since))
    )


def is_own_turn(job: Job, sighting: Sighting) -> bool:
    """The turn under way began with a prompt of this job's, and not with a person's."""
    if not job.binding.traits.records_prompts:
        return not job.facts.rested
    since = since_own_prompt(job, sighting)
    if since is None:
        return False
    # Work right after a turn's end may be a person's, whose prompt the record does not show yet.
    return not (since and ends_turn(since[-1])) or sighting.resets_at is not None


def may_interrupt(job: Job, sighting: Sighting) -> bool:
    if job.facts.settled or job.facts.ack_at is None or not in_bound_session(job, sighting):
        return False
    if sighting.state == "idle":  # the key cancels a wake-up that the attempt has set
        wakeups = (work for work in sighting.background if work.kind == "wakeup" and not work.repeats)
        ours = any((work.started_at or 0) >= job.binding.dispatched.wall for work in wakeups)
        return ours and since_own_prompt(job, sighting) is not None
    return (sighting.state == "working" or sighting.question is not None) and is_own_turn(job, sighting)


def shows_unrecorded_dialog(job: Job, sighting: Sighting) -> bool:
    """An interrupt would close it, and the gate would never learn of it."""
    return job.active and sighting.question is not None and not blockers.is_known(job.blockers, sighting.question)


def has_passed(job: Job, now: Instant) -> bool:
    # However short the timeout, a dispatch gets the time to type its prompt and see it taken.
    if job.status == "pending" and now.since(job.binding.dispatched) < job.binding.traits.ack_seconds:
        return False
    return job.deadline is not None and now.since(job.deadline) >= 0


def overdue(job: Job, now: Instant) -> bool:
    """Past the deadline, and not a finished attempt that merely awaits a person."""
    return has_passed(job, now) and (not job.facts.settled or bool(blockers.unresolved(job.blockers)))


def next_step(job: Job, sighting: Sighting, stopped: bool, vigil: Vigil, timing: Timing) -> Step:
    now, facts = vigil.last, job.facts
    lead_seconds = min((job.timeout_seconds or 0) * NOTICE_SHARE, MAX_NOTICE_SECONDS)
    if not facts.deadline_noticed:
        return "notice" if overdue(job, now.after(lead_seconds)) else "wait"
    if not overdue(job, now):
        return "wait"
    if stopped:
        samples = vigil.idle.samples if vigil.idle and vigil.rested(timing) else 0
        return "time_out" if stop_has_lasted(job, sighting, samples) else "wait"
    if facts.interrupted and now.since(facts.interrupted) < INTERRUPT_SPACING_SECONDS:
        return "wait"
    if facts.interrupts < MAX_INTERRUPTS and may_interrupt(job, sighting):
        return "interrupt"
    return "call_person"

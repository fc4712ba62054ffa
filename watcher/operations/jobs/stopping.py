"""Stopping an attempt: interrupting its agent, and taking back text that was never submitted."""

from contextlib import suppress

from policy.gate import deadlines
from policy.jobs.record import Job
from policy.recovery.remedies import undelivered
from watcher.agents.tracker import View
from watcher.context import Context
from watcher.errors import Unreachable
from watcher.judging import liveness
from watcher.operations.jobs import records
from watcher.operations.jobs.send_prompt import keyboard_for
from watcher.panes.backend import InputRefused

_POLL_SECONDS = 0.1
_CANCEL_PRESSES = 2
_CANCEL_SPACING_SECONDS = 4.0


def interrupt(context: Context, job: Job, lock_seconds: float) -> bool:
    """Press the profile's interrupt key, only in the bound generation and session. False if it was withheld."""

    def allowed(view: View) -> bool:
        seen = view.observation
        return deadlines.may_interrupt(job, seen) and not deadlines.shows_unrecorded_dialog(job, seen)

    keyboard = keyboard_for(context, job)
    with context.pane_lock(job.binding.address, job.binding.pane, lock_seconds), suppress(InputRefused):
        view, agent = keyboard.look()
        if allowed(view) and not _has_successor(context, job):
            place = {"job_id": job.job_id, "attempt_id": job.attempt_id, "pane": job.binding.pane}
            context.engine.audit.record("interrupt", **place, source=context.source)
            keyboard.press(agent.profile.keys.interrupt, allowed)
            return True
    return False


def _has_successor(context: Context, job: Job) -> bool:
    """A cancelled job has freed its agent, which may be at work on the next one already."""
    if job.active:
        return False
    attempt, agent = (job.job_id, job.attempt_id), job.binding.generation.agent
    others = (other for other in records.active_jobs(context) if (other.job_id, other.attempt_id) != attempt)
    return any(other.binding.generation.agent == agent for other in others)


def clear_our_text(context: Context, job: Job) -> None:
    # An Enter can be lost, and the next task would then send this one's text with its own.
    unsent = job.facts.ack_at is None and (job.facts.entered_at is None or job.task_id is not None)
    unseen = unsent or undelivered(job) is not None
    with context.pane_lock(job.binding.address, job.binding.pane), suppress(InputRefused, Unreachable):
        keyboard_for(context, job).clear_ours(unseen)


def stop(context: Context, job: Job) -> str | None:
    """Interrupt a bounded number of times. Returns why the stop is not confirmed, or None if it is."""
    why_not = None
    for _ in range(_CANCEL_PRESSES):
        pressed = False
        with suppress(Unreachable):
            pressed = interrupt(context, job, lock_seconds=context.lock_timeout_seconds)
        why_not, turn_ended = _await_stop(context, job, _CANCEL_SPACING_SECONDS if pressed else 0)
        if why_not is None:
            # An interrupt can put the prompt back into the input box.
            clear_our_text(context, job)
        # Whatever turn follows is someone else's.
        if why_not is None or turn_ended:
            break
    return why_not


def _await_stop(context: Context, job: Job, seconds: float) -> tuple[str | None, bool]:
    """Why the stop is not confirmed, and whether the agent was seen idle."""
    began, samples, seen_idle = context.clock.now(), 0, False
    while True:
        observation = liveness.look(context, job)
        why_not = liveness.not_stopped(context, job, observation)
        seen_idle = seen_idle or observation.state == "idle"
        samples = 0 if why_not else samples + 1
        if why_not is None and deadlines.stop_has_lasted(job, observation, samples):
            return None, seen_idle
        if why_not and context.clock.now().since(began) >= seconds:
            return why_not, seen_idle
        context.clock.sleep(_POLL_SECONDS)

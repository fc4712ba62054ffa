"""Carrying out the next step of an attempt's deadline."""

from policy import attention, deadlines
from policy.jobs import Facts, Job, Need, Void
from policy.reports import Problem
from policy.requests import Request
from policy.sightings import Sighting
from watcher.context import Context
from watcher.judging import presence
from watcher.judging.assessment import Assessment, observation, submit_if_current
from watcher.loop.settings import EVENTS_PER_TICK, Settings
from watcher.operations.jobs import stopping
from watcher.text import brief_duration


def meet_deadline(
    context: Context, settings: Settings, assessment: Assessment, sighting: Sighting, spool: Problem | None
) -> tuple[Job, Need | None]:
    """The job afterwards, and what is left to a person."""
    job, evidence, vigil = assessment.job, assessment.evidence, assessment.evidence.vigil
    assert vigil is not None
    if spool:
        return job, attention.unread_spool(job, evidence, spool)
    not_stopped = presence.not_stopped(context, job, sighting) if deadlines.overdue(job, vigil.last) else "not due"
    step = deadlines.next_step(job, sighting, not_stopped is None, vigil, settings.timing)
    match step:
        case "notice":
            assert job.deadline is not None
            detail = f"the deadline is in {brief_duration(job.deadline.since(vigil.last))}"
            job = submit_if_current(context, job, observation(job, facts=Facts(deadline_noticed=True), detail=detail))
        case "interrupt":
            # Recorded first, so that a crash between the two neither unbounds the presses nor spares the seal.
            void = Void(vigil.seal, "interrupted", reopened=job.facts.follow_ups > 0) if vigil.seal else None
            facts = Facts(interrupts=job.facts.interrupts + 1, interrupted=vigil.last, void=void)
            job = submit_if_current(context, job, observation(job, facts=facts))
            if job is not assessment.job:
                stopping.interrupt(context, job, lock_seconds=context.lock_timeout_seconds)
        case "time_out":
            job, problem = settings.drain(context, job, EVENTS_PER_TICK)
            if problem is None and job.version == assessment.job.version:
                cause = f"deadline_timeout: not finished within {brief_duration(job.timeout_seconds or 0)}"
                request = Request(
                    "deadline_timeout", "watcher", job.attempt_id, job.version, stopped=True, detail=cause
                )
                job = submit_if_current(context, job, request)
    return job, attention.past_deadline(job, sighting, evidence, assessment.verdict, step, not_stopped)

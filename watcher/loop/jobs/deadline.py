"""Carrying out the next step of an attempt's deadline."""

from policy.gate import deadlines
from policy.jobs.record import Escalation, Facts, Job, SealInvalidation
from policy.jobs.reports import Problem
from policy.jobs.requests import Request
from policy.panes.observations import Observation
from policy.recovery import escalation
from watcher.context import Context
from watcher.judging import liveness
from watcher.judging.assessment import Assessment, observed_request, submit_if_current
from watcher.loop.runtime.settings import EVENTS_PER_TICK, Settings
from watcher.operations.jobs import stopping
from watcher.text import brief_duration


def meet_deadline(
    context: Context, settings: Settings, assessment: Assessment, observation: Observation, spool: Problem | None
) -> tuple[Job, Escalation | None]:
    """The job afterwards, and what is left to a person."""
    job, evidence, watch_state = assessment.job, assessment.evidence, assessment.evidence.watch_state
    assert watch_state is not None
    if spool:
        return job, escalation.unread_spool(job, evidence, spool)
    not_stopped = (
        liveness.not_stopped(context, job, observation) if deadlines.overdue(job, watch_state.last) else "not due"
    )
    step = deadlines.next_step(job, observation, not_stopped is None, watch_state, settings.timing)
    match step:
        case "notice":
            assert job.deadline is not None
            detail = f"the deadline is in {brief_duration(job.deadline.since(watch_state.last))}"
            job = submit_if_current(
                context, job, observed_request(job, facts=Facts(deadline_noticed=True), detail=detail)
            )
        case "interrupt":
            # Recorded first, so that a crash between the two neither unbounds the presses nor spares the seal.
            void = (
                SealInvalidation(watch_state.seal, "interrupted", reopened=job.facts.follow_ups > 0)
                if watch_state.seal
                else None
            )
            facts = Facts(interrupts=job.facts.interrupts + 1, interrupted=watch_state.last, void=void)
            job = submit_if_current(context, job, observed_request(job, facts=facts))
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
    return job, escalation.past_deadline(job, observation, evidence, assessment.verdict, step, not_stopped)

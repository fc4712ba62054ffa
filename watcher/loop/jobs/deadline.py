"""Carrying out the next step of an attempt's deadline."""

from policy.gate import deadlines
from policy.jobs.record import Escalation, Facts, Job, SealInvalidation
from policy.jobs.reports import Problem
from policy.panes.observations import Observation
from policy.recovery import escalation
from watcher.context import Context
from watcher.judging import liveness
from watcher.judging.assessment import Assessment, submit_if_current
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
    is_overdue = deadlines.overdue(job, watch_state.last)
    not_stopped = liveness.not_stopped(context, job, observation) if is_overdue else "not due"
    step = deadlines.next_step(job, observation, not_stopped is None, watch_state, settings.timing)
    match step:
        case "notice":
            assert job.deadline is not None
            detail = f"the deadline is in {brief_duration(job.deadline.since(watch_state.last))}"
            job = submit_if_current(context, job, facts=Facts(deadline_noticed=True), detail=detail)
        case "interrupt":
            # Recorded first, so that a crash between the two neither unbounds the presses nor spares the seal.
            seal = watch_state.seal
            void = SealInvalidation(seal, "interrupted", reopened=job.facts.follow_ups > 0) if seal else None
            facts = Facts(interrupts=job.facts.interrupts + 1, interrupted=watch_state.last, void=void)
            job = submit_if_current(context, job, facts=facts)
            if job is not assessment.job:
                stopping.interrupt(context, job, lock_seconds=context.lock_timeout_seconds)
        case "time_out":
            job, problem = settings.drain(context, job, EVENTS_PER_TICK)
            if problem is None and job.version == assessment.job.version:
                cause = f"deadline_timeout: not finished within {brief_duration(job.timeout_seconds or 0)}"
                job = submit_if_current(context, job, name="deadline_timeout", stopped=True, detail=cause)
    return job, escalation.past_deadline(job, observation, evidence, assessment.verdict, step, not_stopped)

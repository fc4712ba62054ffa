"""The operator's ways to end a job."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from policy.gate import rounds
from policy.jobs.check_records import Excuse
from policy.jobs.record import Job
from policy.jobs.requests import Request
from policy.requirements import to_verify
from watcher.checks.requirements import spelled
from watcher.context import Context
from watcher.errors import BadInput, Refused
from watcher.judging import job_diffs, liveness
from watcher.judging.assessment import assess_now, completion_request
from watcher.operations import authority
from watcher.operations.jobs import decisions, records, stopping
from watcher.operations.jobs.rechecking import await_round
from watcher.text import one_line

_ACCEPT_TRIES = 3
_MAX_REASON_CHARS = 2000


class Cancellation(Struct, frozen=True):
    job: Job
    stopped: bool | None
    """None when the job had been cancelled before, so that its pane was left alone."""
    why_not: str | None = None


def accept(context: Context, job: Job, after_checks: Callable[[], object] = lambda: None) -> Job:
    """Complete a standing candidate, through the gate, on a fresh look. `after_checks` may raise to stop it."""
    authority.admit_change(context, job, "accept")
    if job.active and rounds.has_rounds(job):
        job = _checked_afresh(context, job)
        after_checks()
    return _complete_through_gate(context, job)


def accept_without(context: Context, job: Job, name: str, after_checks: Callable[[], object] = lambda: None) -> Job:
    """As `accept`, with one requirement's failure excused. The caller vouches that a person asks for it."""
    authority.admit_change(context, job, "accept")
    if (require := spelled(name)) not in (required := to_verify(job.require)):
        known = f"Name one of: {', '.join(required)}" if required else "It has none, so leave that flag out"
        raise BadInput(f"--without {one_line(name, 80)!r} is not a requirement of job {job.job_id}. {known}.")
    if not job.active:
        return _complete_through_gate(context, job)
    job = _checked_afresh(context, job)
    after_checks()
    failure = next((result for result in rounds.failures(job.proof.check_history) if result.require == require), None)
    if failure is None or not job.active:
        return _complete_through_gate(context, job)
    about = {"job_id": job.job_id, "attempt_id": job.attempt_id, "source": context.source}
    context.engine.audit.record("excuse", **about, without=[require])
    excuse = Excuse(require, failure.seal, failure.tree, failure.failed_tests)
    excusing = Request("observed", "watcher", job.attempt_id, excuse=excuse)
    try:
        # The round goes on past the failure now, to the requirements that it had not reached.
        excused = decisions.accepted(context.engine.submit(job.job_id, excusing), "accept").job
        return _complete_through_gate(context, _checked_afresh(context, excused))
    finally:
        if (now := context.engine.store.read(job.job_id)).active and now.proof.excuse:
            context.engine.submit(job.job_id, replace(excusing, excuse=None))


def _complete_through_gate(context: Context, job: Job) -> Job:
    for _ in range(_ACCEPT_TRIES):
        if not job.active:
            return records.submit(context, job, Request("inferred_completed", context.source, job.attempt_id)).job
        assessment, _ = assess_now(context, job)
        job, problem = liveness.drain(context, assessment.job)
        if assessment.raced or problem or not job.active:
            job = context.engine.store.read(job.job_id)
            continue
        decision = context.engine.submit(job.job_id, completion_request(assessment, context.source))
        if holds := list(assessment.verdict.holds.values()):
            raise _no_candidate(job, holds[0].sentence)
        if decision.outcome != "lost":
            return decisions.accepted(decision, "accept").job
        job = decision.job
    raise Refused(f"job {job.job_id} kept changing, so it was not accepted. See `panewatch explain {job.job_id}`.")


def _checked_afresh(context: Context, job: Job) -> Job:
    """Whatever could be stale is run again first, and the polled kinds once more."""
    assessment, _ = assess_now(context, job)
    holds = [finding for name, finding in assessment.verdict.holds.items() if name != "side_effects"]
    if not assessment.job.active:
        return assessment.job
    if holds or not rounds.may_run(assessment.verdict):
        hold = (holds or [assessment.verdict.conditions["side_effects"]])[0]
        context.engine.submit(job.job_id, completion_request(assessment, context.source))  # To be refused, and audited.
        raise _no_candidate(job, hold.sentence)
    checked = await_round(context, assessment.job, "polled")
    if checked.attempt_id != job.attempt_id or (checked.active and checked.proof.is_asked):
        raise _no_candidate(job, "Its checks could not be run again.")
    return checked


def _no_candidate(job: Job, why: str) -> Refused:
    return Refused(f"job {job.job_id} cannot be accepted. {why} See `panewatch explain {job.job_id}`.")


def complete(context: Context, job: Job, reason: str) -> Job:
    """Override the gate."""
    if not reason.strip():
        raise BadInput("completing a job without the gate needs a reason. Give one with --reason.")
    authority.admit_change(context, job, "complete")
    request = Request("completed", context.source, job.attempt_id, detail=one_line(reason, _MAX_REASON_CHARS))
    ended = records.submit(context, job, request).job
    job_diffs.keep(context, ended, None, late=not job.active)
    return ended


def finalize(context: Context, job: Job) -> Job:
    authority.admit_change(context, job, "finalize")
    return records.submit(context, job, Request("finalize", context.source, job.attempt_id)).job


def cancel(context: Context, job: Job, reason: str | None = None) -> Cancellation:
    authority.admit_change(context, job, "cancel")
    if job.active:
        # What the pane shows now decides whether a key may be sent: the attempt may have finished unwatched.
        job = assess_now(context, job)[0].job
    request = Request(
        "cancelled", context.source, job.attempt_id, detail=reason and one_line(reason, _MAX_REASON_CHARS)
    )
    decision = records.submit(context, job, request)
    if decision.outcome == "ack":
        return Cancellation(decision.job, None)
    why_not = stopping.stop(context, decision.job)
    job_diffs.keep(context, decision.job, None)
    return Cancellation(decision.job, why_not is None, why_not)

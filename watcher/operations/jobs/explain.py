"""Why a job is or is not done, and what to do next."""

import time
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from policy.actions import Action
from policy.jobs.record import Escalation, Job, Status, in_plain_words
from policy.jobs.verdicts import ConditionName, ConditionResult, Verdict, VerdictName
from policy.reasons import Reason
from policy.recovery import escalation, remedies
from policy.recovery.remedies import Escalate, Remedy, WaitUntil
from shadow.log import last_verdict
from watcher.checks.job_diff import DiffStats
from watcher.context import Context
from watcher.errors import StorageError
from watcher.judging import liveness
from watcher.judging.assessment import Assessment, assess_now, dry_run_submit
from watcher.operations.jobs.changed_tests import PrintedTestChange, changed_tests
from watcher.operations.jobs.last_words import last_words
from watcher.operations.jobs.work import PrintedCheck, checks_of, work_of
from watcher.operations.watcher_health import why_stalled
from watcher.registry.state import Snapshot


class Explanation(Struct, frozen=True, kw_only=True):
    job_id: str
    attempt_id: int
    status: Status
    verdict: VerdictName
    conditions: dict[ConditionName, ConditionResult]
    reason: Reason | None
    """Of the first condition that holds the job, or `no_watcher`."""
    needs_person: Escalation | None
    advice: str
    next: str
    """`action`, as a command line."""
    action: Action
    remedy: Remedy | None = None
    """None while the job goes on by itself, and once it has ended."""
    work: DiffStats | None = None
    checks: tuple[PrintedCheck, ...] = ()
    last_words: str | None = None
    """The agent's, while the job needs a person."""
    tests_changed: PrintedTestChange | None = None


def explain(context: Context, job: Job) -> Explanation:
    explanation = _explain(context, job)
    job = context.engine.store.read(job.job_id)
    words = last_words(context, job) if explanation.needs_person else None
    work, tests = work_of(context, job), changed_tests(job)
    return replace(explanation, last_words=words, work=work, checks=checks_of(job), tests_changed=tests)


def _explain(context: Context, job: Job) -> Explanation:
    if not job.active and (logged := last_verdict(context.root.shadow, job.job_id, job.attempt_id)):
        return _ended(job, logged)
    assessment, snapshot = _assess(context, job)
    job, verdict = assessment.job, assessment.verdict
    if not job.active:
        return _ended(context.engine.store.read(job.job_id), verdict)
    lost = escalation.is_lost(verdict)
    not_stopped = liveness.not_stopped(context, job, assessment.evidence.observation) if lost else None
    need = escalation.escalation_for(
        assessment.evidence, verdict, snapshot is not None and snapshot.completes(job), not_stopped
    )
    nudges = snapshot is not None and snapshot.infers
    remedy = remedies.choose_remedy(job, assessment.observation, assessment.evidence, verdict) if nudges else None
    if remedy:
        need = remedy.need if isinstance(remedy, Escalate) else None
    standing = job.needs_person
    if standing and standing.cause in escalation.WATCHERS_OWN_CAUSES and not (need and verdict.approved):
        need = standing
    stalled = why_stalled(context)
    if need and not (stalled and verdict.approved):
        advice, action = need.sentence, need.action or Action("jump", pane=job.binding.pane)
    elif stalled:
        advice, action = f"Nothing is being judged: {stalled}.", Action("stop_watcher")
    elif snapshot is None:
        advice, action = "No watcher is running, so nothing is being judged.", Action("watch")
    else:
        advice, action = f"Nothing is needed from you yet.{_pending(remedy)}", Action("wait", job.job_id)
    explanation = _explanation(job, verdict, need, advice, action, None if snapshot else "no_watcher")
    return replace(explanation, remedy=Escalate(need) if need else remedy)


def _pending(remedy: Remedy | None) -> str:
    if isinstance(remedy, WaitUntil):
        when = time.strftime("%a %H:%M:%S", time.localtime(remedy.until))
        return f" {remedy.sentence.removesuffix('.')} at {when}."
    return " The agent is nudged as soon as nobody is using its pane." if remedy else ""


def _assess(context: Context, job: Job) -> tuple[Assessment, Snapshot | None]:
    """What this look teaches is kept, since the watcher may miss it. Reading must not depend on that."""
    if job.active:
        with suppress(StorageError):
            return assess_now(context, job)
    return assess_now(context, job, dry_run_submit(context))


def _ended(job: Job, verdict: Verdict) -> Explanation:
    by = "the gate" if job.completed_by == "inferred" else in_plain_words(job.ended_by)
    advice = f"It was ended by {by}{f': {job.detail}' if job.detail else '.'}"
    return _explanation(job, verdict, None, advice, Action("result" if job.report_sha256 else "audit", job.job_id))


def _explanation(
    job: Job, verdict: Verdict, need: Escalation | None, advice: str, action: Action, reason: Reason | None = None
) -> Explanation:
    return Explanation(
        job_id=job.job_id,
        attempt_id=job.attempt_id,
        status=job.status,
        verdict=verdict.name,
        conditions=verdict.conditions,
        reason=reason or next((finding.reason for finding in verdict.holds.values()), None),
        needs_person=need,
        advice=advice,
        next=action.command,
        action=action,
    )

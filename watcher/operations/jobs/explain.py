"""Why a job is or is not done, and what to do next."""

from msgspec import Struct

from policy import attention
from policy.jobs import Job, Need, Status
from policy.verdicts import ConditionName, Finding, Verdict, VerdictName
from shadow.log import last_verdict
from watcher.context import Context
from watcher.judging.assessment import assess_now, imagining


class Explanation(Struct, frozen=True, kw_only=True):
    job_id: str
    attempt_id: int
    status: Status
    verdict: VerdictName
    conditions: dict[ConditionName, Finding]
    reason: str | None
    """Of the first condition that holds the job, or `no_watcher`."""
    needs_person: Need | None
    advice: str
    next: str
    """A command."""


def explain(context: Context, job: Job) -> Explanation:
    if not job.active and (logged := last_verdict(context.root.shadow, job.job_id, job.attempt_id)):
        return _ended(job, logged)
    assessment, snapshot = assess_now(context, job, imagining(context))
    job, verdict = (
        assessment.job if assessment.job.active else context.engine.store.read(job.job_id),
        assessment.verdict,
    )
    if not job.active:
        return _ended(job, verdict)
    need = attention.need(assessment.evidence, verdict, commits=snapshot is not None and snapshot.commits)
    standing = job.needs_person
    if standing and standing.cause in attention.WATCHERS_OWN_CAUSES and not (need and verdict.approved):
        need = standing
    if need:
        advice, command = need.sentence, need.command
    elif snapshot is None:
        advice, command = "No watcher is running, so nothing is being judged.", "panewatch watch"
    else:
        advice, command = "Nothing is needed from you yet.", f"panewatch wait {job.job_id}"
    return _explanation(job, verdict, need, advice, command, None if snapshot else "no_watcher")


def _ended(job: Job, verdict: Verdict) -> Explanation:
    by = "the gate" if job.completed_by == "inferred" else f"the {job.ended_by}".replace("registry_cli", "operator")
    advice = f"It was ended by {by}{f': {job.detail}' if job.detail else '.'}"
    command = "result" if job.report_sha256 else "audit --job"
    return _explanation(job, verdict, None, advice, f"panewatch {command} {job.job_id}")


def _explanation(
    job: Job, verdict: Verdict, need: Need | None, advice: str, command: str, reason: str | None = None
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
        next=command,
    )

"""Waiting for jobs."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from policy.jobs.record import Escalation, Job
from watcher.context import Context
from watcher.operations.daemon import ensure_watcher
from watcher.operations.jobs import records
from watcher.operations.jobs.explain import explain
from watcher.operations.watcher_health import why_stalled
from watcher.registry.state import Snapshot, read_snapshot

Until = Literal["terminal", "approved", "blocked"]
Outcome = Literal["completed", "error", "cancelled", "approved", "blocked", "needs_person", "timeout"]
EXIT_CODES: dict[Outcome, int] = {
    "completed": 0,
    "approved": 0,
    "blocked": 0,
    "error": 1,
    "cancelled": 1,
    "needs_person": 4,
    "timeout": 124,
}
_POLL_SECONDS = 0.1
_OWN_LOOK_SECONDS = 1.0
_WATCHER_GRACE_SECONDS = 5.0
"""Time for a person who stopped the watcher to start their own."""


class Waited(Struct, frozen=True):
    job: Job
    outcome: Outcome
    need: Escalation | None = None
    last_words: str | None = None


def wait(
    context: Context, jobs: Sequence[Job], until: Until = "terminal", timeout_seconds: float | None = None
) -> list[Waited]:
    """Until every job has got there or ended, or any one needs a person. `timeout` marks those still under way."""
    began = context.clock.now()
    results = {job.job_id: Waited(job, "timeout") for job in jobs}
    last_heard, probed = None, float("-inf")
    stalled: str | None = None
    looked = dict.fromkeys(results, float("-inf"))
    while True:
        now = context.clock.now()
        snapshot = read_snapshot(context.root, now)
        if now.awake - probed >= _OWN_LOOK_SECONDS and any(one.job.active for one in results.values()):
            probed, told, stalled = now.awake, stalled, why_stalled(context)
            if stalled and stalled != told:
                context.tell(f"no job is being judged: {stalled}.")
        if snapshot:
            last_heard = now
        elif last_heard and now.since(last_heard) > _WATCHER_GRACE_SECONDS:
            last_heard = None
            context.tell("the watcher has stopped, or gone silent.")
            ensure_watcher(context)
        for job_id in [job_id for job_id, waited in results.items() if waited.outcome == "timeout"]:
            job = records.with_spool(context, context.engine.store.read(job_id))
            worth_a_look = _flagged(job, snapshot, until) and now.awake - looked[job_id] >= _OWN_LOOK_SECONDS
            if worth_a_look:
                looked[job_id] = now.awake
            results[job_id] = _check(context, job, until, worth_a_look)
        outcomes = {waited.outcome for waited in results.values()}
        late = timeout_seconds is not None and context.clock.now().since(began) >= timeout_seconds
        if late or "needs_person" in outcomes or "timeout" not in outcomes:
            return list(results.values())
        context.clock.sleep(_POLL_SECONDS)


def exit_code(results: Sequence[Waited]) -> int:
    codes = {EXIT_CODES[waited.outcome] for waited in results}
    return next((code for code in (4, 124, 1) if code in codes), 0)


def _flagged(job: Job, snapshot: Snapshot | None, until: Until) -> bool:
    if snapshot is None:
        return True
    state = snapshot.jobs.get(job.job_id)
    return job.needs_person is not None or (until == "approved" and state is not None and state.verdict.approved)


def _check(context: Context, job: Job, until: Until, look: bool) -> Waited:
    if job.status in ("completed", "error", "cancelled"):
        return Waited(job, job.status)
    if until == "blocked" and job.blocked_reason:
        return Waited(job, "blocked", job.needs_person)
    if not look:
        return Waited(job, "timeout")
    # The record lags a tick, and the operator may just have done what it asks for, so see for ourselves.
    explanation = explain(context, job)
    need = explanation.needs_person
    if explanation.status not in ("pending", "running"):
        return _check(context, context.engine.store.read(job.job_id), until, look=False)
    if until == "approved" and explanation.verdict == "candidate_approved":
        return Waited(job, "approved")
    if need is None:
        return Waited(job, "timeout")
    outcome: Outcome = "blocked" if until == "blocked" and need.cause == "blocked" else "needs_person"
    return Waited(job, outcome, need, explanation.last_words)

"""Asking the watcher for a round of checks, and waiting for it. The watcher runs every round, so all are alike."""

from policy.gate import rounds
from policy.jobs.check_records import Repeat, Requirements
from policy.jobs.record import Job
from policy.jobs.requests import Request
from policy.requirements import to_verify
from watcher.context import Context
from watcher.errors import BadInput, Refused
from watcher.operations import authority
from watcher.operations.daemon import ensure_watcher
from watcher.operations.jobs import decisions, required_checks
from watcher.operations.jobs.trusted_edit import add_to_start_point
from watcher.registry.state import read_snapshot

_POLL_SECONDS = 0.03
_NOT_READY_SECONDS = 5.0
"""A watcher that has just started needs a few looks before it takes the agent to be at rest."""


def recheck(context: Context, job: Job) -> Job:
    """Run every check again, as it is trusted now. The request waits in the record if they cannot run yet."""
    authority.admit_change(context, job, "recheck")
    if not job.active:
        raise Refused(f"job {job.job_id} has ended as {job.status}. `panewatch show {job.job_id}` lists its checks.")
    if not to_verify(job.require):
        raise BadInput(f"job {job.job_id} has no check to run. Checks are given to `dispatch` with --require.")
    context.engine.audit.record("recheck", job_id=job.job_id, attempt_id=job.attempt_id, source=context.source)
    ensure_watcher(context)
    if newer := required_checks.after_trust(context, job):
        add_to_start_point(context, job)  # the edit may have been trusted in another work tree, and merged since
    return await_round(context, job, "all", newer)


def await_round(context: Context, job: Job, repeat: Repeat, requirements: Requirements | None = None) -> Job:
    """Until it is over, or cannot run: with no watcher, no seal, or the agent at work."""
    request = Request("observed", "watcher", job.attempt_id, repeat=repeat, requirements=requirements)
    asked = context.engine.submit(job.job_id, request)
    # The watcher may have completed it since it was read.
    job = decisions.accepted(asked, "recheck").job if asked.job.active else asked.job
    attempt_id, could_run_at, told = job.attempt_id, context.clock.now(), None
    while job.active and job.attempt_id == attempt_id and job.proof.is_asked:
        context.clock.sleep(_POLL_SECONDS)
        now = context.clock.now()
        job, snapshot = context.engine.store.read(job.job_id), read_snapshot(context.root, now)
        state = snapshot.jobs.get(job.job_id) if snapshot else None
        if state and rounds.may_run(state.verdict):
            could_run_at = now
        elif now.since(could_run_at) > _NOT_READY_SECONDS:
            break
        running = job.proof.check_history.round and job.proof.check_history.round.running
        if running and running != told:
            context.tell(f"checking {(told := running)}")
    return job

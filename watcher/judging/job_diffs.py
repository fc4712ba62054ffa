"""Taking a job's receipt."""

from contextlib import suppress

from msgspec.structs import replace

from policy.jobs.record import Job
from watcher.checks import job_diff
from watcher.checks.workspace import Workspace
from watcher.context import Context
from watcher.errors import StorageError
from watcher.git.command import TreeUnreadable
from watcher.judging.workspaces import job_workspace, new_shell


def take(context: Context, job: Job, seal: str | None) -> tuple[job_diff.JobDiff, bytes]:
    """Of the tree as it is now. Raises TreeUnreadable."""
    return job_diff.take_job_diff(context.root, job.job_id, job_workspace(context, job, new_shell(context, {})), seal)


def keep(context: Context, job: Job, seal: str | None, late: bool = False) -> None:
    """Unless this seal has its receipt. With no seal, any receipt of the attempt will do."""
    known = job_diff.read_job_diff(context.root, job.job_id, job.attempt_id)
    if job.proof.start and (known is None or seal not in (None, known.seal)):
        # A job whose tree cannot be read goes on without one.
        with suppress(TreeUnreadable, StorageError):
            taken, diff = take(context, job, seal)
            job_diff.keep_job_diff(context.root, job.job_id, job.attempt_id, replace(taken, late=late), diff)


def renew(context: Context, job: Job, workspace: Workspace, seal: str) -> bool:
    """After a round, so that the receipt is of the tree that was checked. True if a new one was taken."""
    with suppress(TreeUnreadable):
        if not job_diff.is_current(job_diff.read_job_diff(context.root, job.job_id, job.attempt_id), workspace, seal):
            taken = job_diff.take_job_diff(context.root, job.job_id, workspace, seal)
            job_diff.keep_job_diff(context.root, job.job_id, job.attempt_id, *taken)
            return True
    return False

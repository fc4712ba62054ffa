"""Taking a job's receipt."""

from contextlib import suppress

from msgspec.structs import replace

from policy.jobs import Job
from watcher.checks import receipt
from watcher.checks.git import TreeUnreadable
from watcher.checks.site import Site
from watcher.context import Context
from watcher.errors import StorageError
from watcher.judging.sites import job_site, new_shell


def take(context: Context, job: Job, seal: str | None) -> tuple[receipt.Receipt, bytes]:
    """Of the tree as it is now. Raises TreeUnreadable."""
    return receipt.take_receipt(context.root, job.job_id, job_site(context, job, new_shell(context, {}), {}), seal)


def keep(context: Context, job: Job, seal: str | None, late: bool = False) -> None:
    """Unless this seal has its receipt. With no seal, any receipt of the attempt will do."""
    known = receipt.read_receipt(context.root, job.job_id, job.attempt_id)
    if job.proof.start and (known is None or seal not in (None, known.seal)):
        # A job whose tree cannot be read goes on without one.
        with suppress(TreeUnreadable, StorageError):
            taken, diff = take(context, job, seal)
            receipt.keep_receipt(context.root, job.job_id, job.attempt_id, replace(taken, late=late), diff)


def renew(context: Context, job: Job, site: Site, seal: str) -> bool:
    """After a round, so that the receipt is of the tree that was checked. True if a new one was taken."""
    with suppress(TreeUnreadable):
        if not receipt.is_current(receipt.read_receipt(context.root, job.job_id, job.attempt_id), site, seal):
            taken = receipt.take_receipt(context.root, job.job_id, site, seal)
            receipt.keep_receipt(context.root, job.job_id, job.attempt_id, *taken)
            return True
    return False

"""The worker's events."""

import os
import time
from contextlib import suppress
from pathlib import Path

from policy.jobs.requests import Decision
from watcher.context import Context
from watcher.errors import StorageError, Unreachable
from watcher.judging import liveness
from watcher.judging.liveness import was_replaced
from watcher.messaging import spool
from watcher.messaging.envelopes import apply_event, sign_event
from watcher.registry.audit import WorkerAudit
from watcher.registry.root import Root
from watcher.registry.workfolder import AttemptInfo, WorkFolder


def signed_event(work_dir: str, name: str, detail: str | None, wall: float) -> tuple[AttemptInfo, bytes]:
    with WorkFolder(work_dir) as folder:
        attempt_info = folder.attempt_info()
        return attempt_info, sign_event(attempt_info, folder.key(), name, detail, wall)


def send_event(work_dir: str, name: str, detail: str | None = None) -> Decision | None:
    """Applied at once where the registry can be written. Otherwise it is spooled, and the result is None."""
    wall = time.time()
    attempt_info, data = signed_event(work_dir, name, detail, wall)
    context = Context(Root(Path(attempt_info.root)), address="", audit_type=WorkerAudit)
    if os.access(context.root.jobs, os.W_OK):
        with suppress(StorageError, Unreachable):
            # Earlier events that had to be spooled go first.
            job, problem = liveness.drain(context, context.engine.store.read(attempt_info.job_id))
            if problem is None or problem.reason != "spool_behind":
                return apply_event(context.engine, job, data, lambda job, at: was_replaced(context, job, at))
    spool.leave(work_dir, data, wall)
    return None

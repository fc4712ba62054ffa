"""The worker's events."""

import os
import time
from contextlib import suppress
from pathlib import Path

from policy.requests import Decision
from watcher.backplane import spool
from watcher.backplane.envelopes import apply_event, sign_event
from watcher.context import Context
from watcher.errors import StorageError, Unreachable
from watcher.judging import presence
from watcher.judging.presence import was_replaced
from watcher.registry.audit import WorkerAudit
from watcher.registry.root import Root
from watcher.registry.workfolder import Ticket, WorkFolder


def signed_event(work_dir: str, name: str, detail: str | None, wall: float) -> tuple[Ticket, bytes]:
    with WorkFolder(work_dir) as folder:
        ticket = folder.ticket()
        return ticket, sign_event(ticket, folder.key(), name, detail, wall)


def send_event(work_dir: str, name: str, detail: str | None = None) -> Decision | None:
    """Applied at once where the registry can be written. Otherwise it is spooled, and the result is None."""
    wall = time.time()
    ticket, data = signed_event(work_dir, name, detail, wall)
    context = Context(Root(Path(ticket.root)), address="", audit_type=WorkerAudit)
    if os.access(context.root.jobs, os.W_OK):
        with suppress(StorageError, Unreachable):
            # Earlier events that had to be spooled go first.
            job, problem = presence.drain(context, context.engine.store.read(ticket.job_id))
            if problem is None or problem.reason != "spool_behind":
                return apply_event(context.engine, job, data, lambda job, at: was_replaced(context, job, at))
    spool.leave(work_dir, data, wall)
    return None

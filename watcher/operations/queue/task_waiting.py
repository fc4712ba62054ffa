"""Waiting for some tasks. A task goes on after its job has been completed, and may still fail."""

from collections.abc import Collection

from policy.instants import Instant
from watcher.context import Context
from watcher.operations.daemon import ensure_watcher
from watcher.operations.queue.listing import Outcome, PrintedTask, printed_tasks
from watcher.registry.state import read_snapshot
from watcher.registry.tasks import TaskStore

_POLL_SECONDS = 0.2
_STUCK_SECONDS = 2.5
"""The watcher's word lags a tick, and the operator may just have done what was needed."""


def wait_for(
    context: Context, task_ids: Collection[str], timeout_seconds: float | None
) -> tuple[Outcome, list[PrintedTask]]:
    """One that is removed meanwhile counts as failed."""
    store, began = TaskStore(context.root), context.clock.now()
    stuck_since: Instant | None = None
    if store.read().is_open:
        ensure_watcher(context)
    while True:
        queue, now = store.read(), context.clock.now()
        ours = [task for task in queue.tasks if task.task_id in task_ids]
        listed, snapshot = printed_tasks(context, queue, ours), read_snapshot(context.root, now)
        is_stuck = any(task.needs_person for task in listed) or (snapshot and snapshot.queue and snapshot.queue.stuck)
        stuck_since = (stuck_since or now) if is_stuck else None
        if not any(task.is_open for task in ours):
            return "done" if sum(task.state == "done" for task in ours) == len(task_ids) else "failed", listed
        if stuck_since and now.since(stuck_since) >= _STUCK_SECONDS:
            return "needs_person", listed
        if timeout_seconds is not None and now.since(began) >= timeout_seconds:
            return "timeout", listed
        context.clock.sleep(_POLL_SECONDS)

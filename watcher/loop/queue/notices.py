"""Sending the queue's notices. Each is stored with the change that it tells of, so that no crash loses it."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from policy.instants import Instant
from policy.queue.tasks import Queue
from watcher.context import Context
from watcher.registry.tasks import TaskStore


def send_notices(
    context: Context, store: TaskStore, announce: Callable[[Mapping[str, object]], None], now: Instant
) -> Queue:
    for notice in (unsent := store.read().unsent):
        about, detail = {"task_id": notice.task_id, "title": notice.title}, notice.detail or notice.title
        announce(context.jobless_events.make(notice.event, now.wall, notice.pane, detail, **about))
    return store.update(lambda queue: replace(queue, unsent=queue.unsent[len(unsent) :]))

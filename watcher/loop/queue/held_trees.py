"""Tasks wait for a job to stop, or for a person to clear a tree, and only polling tells us of that."""

from collections.abc import Collection
from functools import partial

from policy.instants import Instant
from policy.queue.places import TreeKey
from policy.queue.tasks import Queue
from watcher.context import Context
from watcher.loop.runtime.background import BackgroundCall, background_call_context
from watcher.loop.runtime.settings import Settings
from watcher.operations.queue import failed_changes

_FAILED_CHANGES_SECONDS = 3.0
_STOP_SECONDS = 1.0


class HeldTreePolls:
    def __init__(self, context: Context, settings: Settings) -> None:
        self._context, self._settings = context, settings
        self._last: dict[TreeKey, tuple[BackgroundCall, Instant]] = {}

    def tick(self, queue: Queue, in_use: Collection[TreeKey], some_are_ready: bool, now: Instant) -> None:
        looks = {
            tree: (partial(failed_changes.free_if_clean, job_ids=left.job_ids), _FAILED_CHANGES_SECONDS)
            for tree, left in queue.failed_trees.items()
            if left.tried_commands and some_are_ready
        }
        idle_seconds = self._settings.timing.idle_seconds
        for tree, one in queue.stopping.items():
            look = partial(failed_changes.free_if_stopped, job_id=one.job_id, idle_seconds=idle_seconds)
            looks[tree] = look, _STOP_SECONDS if some_are_ready and not one.person_called else _FAILED_CHANGES_SECONDS
        for tree, (look, seconds) in looks.items():
            last = self._last.get(tree)
            if tree not in in_use and (last is None or (last[0].done() and now.since(last[1]) >= seconds)):
                if last and (error := last[0].exception()):
                    self._context.tell(f"tasks wait for {tree}: {error}")
                work = partial(look, background_call_context(self._context), tree)
                self._last[tree] = self._settings.start_background_call(work), now

"""Seeing the first tasks start, so that a sign-in or a trust dialog meets a user who is still there."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from policy.instants import Instant
from policy.queue.scheduling import QueueState
from policy.queue.tasks import Queue, Task
from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.operations.queue import listing
from watcher.panes.user_server import attach_command
from watcher.registry.state import read_snapshot
from watcher.registry.tasks import TaskStore

_MAX_SECONDS = 600.0
_SETTLE_SECONDS = 2.0
"""An agent may draw a menu or its prompt for a moment while it starts."""
_POLL_SECONDS = 0.2

_Seen = dict[str, tuple[str | None, Instant]]
"""By task: its agent's state, and since when."""


class _Start(Struct, frozen=True):
    how: Literal["started", "waits", "asks", "trouble"]
    pane: str | None = None
    trouble: str = ""


def await_first(context: Context, added: Sequence[Task]) -> None:
    """Until each of these tasks that starts now has been taken by its agent, or needs a person.

    Agents that start together all ask the same question, and an answer to one does not reach the others.
    """
    store, ids = TaskStore(context.root), {task.task_id for task in added if task.branch}
    began, starts, seen, is_told = context.clock.now(), dict[str, _Start](), _Seen(), False
    while ids and (snapshot := read_snapshot(context.root, now := context.clock.now())):
        queue = store.read()
        begun = [task for task in queue.tasks if task.task_id in ids and task.state not in ("waiting", "skipped")]
        if begun and not is_told:
            # The later ones are not waited for: in a quick list, one of them is always starting.
            ids, is_told = {task.task_id for task in begun}, True
            context.tell("starting now, in case an agent asks you to sign in or to trust the folder.")
        for task in begun:
            if task.task_id not in starts and (start := _how_it_started(context, task, seen)):
                starts[task.task_id] = start
        if all(task.task_id in starts for task in begun) if begun else not _may_start(queue, ids, snapshot.queue):
            break
        if now.since(began) > _MAX_SECONDS:
            context.tell("not all tasks have started yet. `panewatch queue list` shows how far they are.")
            break
        context.clock.sleep(_POLL_SECONDS)
    for line in _news(context, starts.values()):
        context.tell(line)


def _may_start(queue: Queue, ids: set[str], seen: QueueState | None) -> bool:
    if seen is None or seen.version < queue.version:
        return not queue.paused
    unfinished = {task.task_id for task in queue.tasks if task.state != "done"}
    ready = (task for task in queue.tasks if task.task_id in ids and task.is_open and unfinished.isdisjoint(task.after))
    waits = dict(seen.branch_waits)
    return not queue.paused and any(task.branch and task.branch.key not in waits for task in ready)


def _how_it_started(context: Context, task: Task, seen: _Seen) -> _Start | None:
    """None while it is still starting."""
    [listed], now = listing.as_listed(context, [task]), context.clock.now()
    pane = task.own_tree.window.pane if task.own_tree and task.own_tree.window else None
    state = _state(context, pane) if pane else None
    if task.task_id not in seen or seen[task.task_id][0] != state:
        seen[task.task_id] = state, now
    is_settled = now.since(seen[task.task_id][1]) >= _SETTLE_SECONDS
    if state == "blocked":
        return _Start("asks", pane) if is_settled else None
    if state == "idle" and is_settled and task.step == "standby":
        return _Start("waits", pane)
    if need := listed.needs_person:
        return _Start("trouble", pane, f"before you leave: {need.sentence} Next: {need.command}")
    if failure := task.failure.reason if task.failure else task.reason:
        return _Start("trouble", pane, f"task {listed.label} failed: {failure}")
    is_taken = listed.job_id and context.engine.store.read(listed.job_id).status != "pending"
    return _Start("started", pane) if is_taken or task.state == "done" else None


def _state(context: Context, pane: str) -> str | None:
    with suppress(PanewatchError):
        view = context.observer().look(pane)
        return view.observation.state if view else None
    return None


def _news(context: Context, starts: Collection[_Start]) -> Iterator[str]:
    if count := sum(start.how == "started" for start in starts):
        yield "the first task has started." if count == 1 else f"the first {count} tasks have started."
    yield from (start.trouble for start in starts if start.trouble)
    for pane in (start.pane for start in starts if start.how == "asks"):
        show = attach_command(context.address, context.caller_environ, pane) or f"panewatch jump {pane}"
        yield f"the agent in {pane} is asking something. Answer it before you leave: {show}"

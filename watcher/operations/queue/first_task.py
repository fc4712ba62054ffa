"""Seeing the first task start, so that a sign-in or a trust dialog meets a user who is still there."""

from collections.abc import Sequence

from policy.queue.tasks import Queue, Task
from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.operations.queue import listing
from watcher.panes.user_server import attach_command
from watcher.registry.state import read_snapshot
from watcher.registry.tasks import TaskStore

_MAX_SECONDS = 600.0
_DIALOG_SECONDS = 1.0
"""An agent may draw a menu for a moment while it starts."""
_POLL_SECONDS = 0.2


def await_first(context: Context, added: Sequence[Task]) -> None:
    """Until an agent has taken one of these tasks, a person is needed, or it is clear that none starts now."""
    store, ids = TaskStore(context.root), {task.task_id for task in added if task.branch}
    began, blocked_since, is_told = context.clock.now(), None, False
    while ids and (snapshot := read_snapshot(context.root, now := context.clock.now())):
        queue = store.read()
        first = next((task for task in queue.tasks if task.task_id in ids and task.state != "waiting"), None)
        if first is None:
            is_seen = snapshot.queue is not None and snapshot.queue.version >= queue.version
            if is_seen and not _is_next(queue, ids, snapshot.queue.branch_waits if snapshot.queue else {}):
                return
        elif first.state == "skipped":
            ids.remove(first.task_id)
        else:
            if not is_told:
                is_told = True
                context.tell("starting the first task, in case its agent asks you to sign in or to trust the folder.")
            pane = first.own_tree.window.pane if first.own_tree and first.own_tree.window else None
            blocked_since = (blocked_since or now) if pane and _shows_a_dialog(context, pane) else None
            if news := _news(context, first, pane, bool(blocked_since and now.since(blocked_since) >= _DIALOG_SECONDS)):
                context.tell(news)
                return
        if now.since(began) > _MAX_SECONDS:
            context.tell("the first task is still getting ready. `panewatch queue list` shows how far it is.")
            return
        context.clock.sleep(_POLL_SECONDS)


def _is_next(queue: Queue, ids: set[str], branch_waits: dict[str, str]) -> bool:
    unfinished = {task.task_id for task in queue.tasks if task.state != "done"}
    ready = (task for task in queue.tasks if task.task_id in ids and unfinished.isdisjoint(task.after))
    return not queue.paused and any(task.branch and task.branch.name not in branch_waits for task in ready)


def _shows_a_dialog(context: Context, pane: str) -> bool:
    try:
        view = context.observer().look(pane)
    except PanewatchError:
        return False
    return view is not None and view.observation.state == "blocked"


def _news(context: Context, task: Task, pane: str | None, is_blocked: bool) -> str | None:
    [listed] = listing.as_listed(context, [task])
    show = pane and (attach_command(context.address, context.caller_environ, pane) or f"panewatch jump {pane}")
    if is_blocked:
        return (
            f"the agent of task {listed.label} is asking something in pane {pane}, and waits for your answer. "
            f"Answer it before you leave: {show}"
        )
    if need := listed.needs_person:
        return f"task {listed.label} needs you before you leave. {need.sentence} Next: {show or need.command}"
    if failure := task.failure.reason if task.failure else task.reason:
        return f"task {listed.label} failed: {failure}"
    if task.state == "done" or (listed.job_id and context.engine.store.read(listed.job_id).status != "pending"):
        return f"task {listed.label} has started{f' in pane {pane}' if pane else ''}."
    return None

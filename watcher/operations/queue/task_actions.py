"""Acting on a task as it was shown to a person. Each function returns what came of it, in words."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from policy.queue.tasks import Task
from watcher.context import Context
from watcher.errors import BadInput, Refused, StorageError
from watcher.git import branches
from watcher.git.command import Git
from watcher.operations.queue import adding, control, places
from watcher.operations.queue.drafting import TaskSpec
from watcher.operations.queue.listing import as_listed
from watcher.operations.queue.story import DisplayedTask
from watcher.panes.user_server import ensure_server
from watcher.registry.tasks import TaskStore


def retry(context: Context, shown: DisplayedTask, note: str | None) -> str:
    task = _as_shown(context, shown)
    note = note if note and note.strip() else None
    if task.state == "done" and note is None:
        raise BadInput(f"task {task.name} is done. To have more done on it, say what in a note.")
    return _in_words(context, lambda ours: f"Task {control.retry(ours, task.task_id, note).name} will run again.")


def remove(context: Context, shown: DisplayedTask) -> str:
    task = _as_shown(context, shown)
    return _in_words(context, lambda ours: f"Task {control.remove(ours, task.task_id).name} is removed.")


def add_beside(context: Context, task_id: str, prompt: str) -> str:
    """On that task's branch, with its agents, commands and checks. The branch has had its trial already."""
    store = TaskStore(context.root)
    task = control.find_task(store.read(), task_id)
    if (branch := task.branch) is None:
        raise Refused(f"task {task.name} lands on no branch, so add the new one with `panewatch queue add`.")
    if not prompt.strip():
        raise BadInput("nothing was added: write what the new task is.")
    with suppress(StorageError):  # Once its batch has ended, that environment is gone.
        context = replace(context, caller_environ=store.environ(task))
    git = Git(branch.repository, context.caller_environ)
    branches.require_tip(git, branch.name)
    branches.starting_tip(git, branch.name)
    spec = TaskSpec(
        prompt=prompt,
        lands_on=branch,
        agents=tuple(map(shlex.join, task.agents)),
        cwd=(places.users_folder(task),),
        before=task.before,
        then=task.then,
        job_options=task.job_options,
    )
    ensure_server(context.address, context.caller_environ)
    return _in_words(context, lambda ours: f"Task {adding.add(ours, [spec])[0].name} is added to {branch.name}.")


def _as_shown(context: Context, shown: DisplayedTask) -> Task:
    task = TaskStore(context.root).read().task(shown.task_id)
    if task is None:
        raise Refused("nothing was done: that task is no longer in the queue.")
    if as_listed(context, [task])[0].job_id != shown.job_id:
        raise Refused(f"nothing was done: task {task.name} has moved on since it was shown. Look again.")
    return task


def _in_words(context: Context, action: Callable[[Context], str]) -> str:
    """With what a command would print besides, such as the branch that keeps the work."""
    told: list[str] = []
    return " ".join([action(replace(context, tell=told.append)), *(one[:1].upper() + one[1:] for one in told)])

"""Steering the queue: pause, resume, remove and retry."""

import os
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from policy.jobs.record import Job
from policy.queue import lifecycle, scheduling
from policy.queue.task_names import name_key
from policy.queue.tasks import Queue, Task
from watcher.checks.workspace import tree_key
from watcher.context import Context
from watcher.errors import BadInput, Refused, StorageError
from watcher.files import LockBusy, locked
from watcher.git.repository import find_work_tree
from watcher.operations import authority
from watcher.operations.daemon import ensure_watcher, require_same_version
from watcher.operations.jobs.start_point import check_environ
from watcher.operations.queue import drafting, places
from watcher.registry.tasks import TaskStore
from watcher.text import one_line

_END_SECONDS = 10.0


def find_task(queue: Queue, word: str) -> Task:
    """By its id, or the latest with that name."""
    key = name_key(word)
    task = queue.task(word.lower()) or next(
        (task for task in reversed(queue.tasks) if name_key(task.name) == key), None
    )
    if task is None:
        raise BadInput(f"there is no task {one_line(word, 70)!r}. `panewatch queue list --all` shows them.")
    return task


def pause(context: Context) -> Queue:
    """Running tasks go on to their end."""
    require_same_version(context)
    queue = TaskStore(context.root).update(lambda queue: replace(queue, paused=True))
    _audit(context, "queue_paused")
    return queue


def resume(context: Context, targets: Sequence[str] = ()) -> list[Task]:
    """Returns the tasks that were given these panes, since all of their own are gone."""
    require_same_version(context)
    store, new = TaskStore(context.root), tuple(dict.fromkeys(places.pane_place(context, one) for one in targets))
    known = {*new, *(place for task in store.read().tasks for place in task.places)}
    gone = {place for place in known if places.has_lost_its_pane(context, place)}
    repositories = {tree: _repository(tree) for tree in {place.top for place in known}}
    moved: list[Task] = []
    passed_over: list[Task] = []

    def change(queue: Queue) -> Queue:
        offered = scheduling.new_places(queue, gone, new, repositories) if new else []
        moved[:] = [replace(task, places=fitting) for task, fitting in offered if fitting]
        passed_over[:] = [task for task, fitting in offered if task.is_open and not fitting]
        by_id = {task.task_id: task for task in moved}
        return lifecycle.resumed(replace(queue, tasks=tuple(by_id.get(task.task_id, task) for task in queue.tasks)))

    if store.update(change).is_open:
        ensure_watcher(context)
    _audit(context, "queue_resumed")
    if passed_over:
        folder = passed_over[0].places[0].top
        context.tell(f"tasks that still have no pane: {len(passed_over)} of another repository. Give one in {folder}.")
    return moved


def _repository(tree: str) -> str:
    found = find_work_tree(tree)
    return str(found.git_dir) if found else tree


def remove(context: Context, word: str) -> Task:
    require_same_version(context)
    store, now = TaskStore(context.root), context.clock.now().wall
    asked = find_task(store.read(), word)

    def change(queue: Queue) -> Queue:
        task = find_task(queue, asked.task_id)
        if not lifecycle.may_remove(task, _job(context, task) if task.step == "job" else None):
            how = f"`panewatch cancel {task.job_id}` ends it" if task.step == "job" else "Try again in a moment"
            raise Refused(f"task {task.name} is running, so it was not removed. {how}.")
        return lifecycle.remove(queue, task, now, _text_of(store, task))

    store.update(change)
    _audit(context, "task_removed", asked)
    if asked.runs_command and asked.place:
        # The watcher holds this lock until it has ended the command.
        with suppress(LockBusy), locked(context.root.locks / f"tree-{tree_key(asked.place.cwd)}", _END_SECONDS):
            context.tell(f"its --{asked.step} was ended. Check what it left in {asked.place.top}.")
    return asked


def _text_of(store: TaskStore, task: Task) -> str | None:
    """Removing is the way out for a task whose prompt cannot be read."""
    with suppress(StorageError, KeyError):
        return drafting.digest(store.prompts(task.declaration)[task.task_id].strip())
    return None


def _job(context: Context, task: Task) -> Job | None:
    jobs = context.engine.store
    return jobs.read(task.job_id) if task.job_id and jobs.exists(task.job_id) else None


def only_then_is_left(context: Context, task: Task) -> bool:
    """Of a task that is not running."""
    job = _job(context, task)
    return job is not None and job.status == "completed" and task.place is not None and os.path.isdir(task.place.cwd)


def retry(context: Context, word: str) -> Task:
    """The tasks that wait again get this command's environment, since their own went when they ended."""
    require_same_version(context)
    store, now, declaration = TaskStore(context.root), context.clock.now().wall, os.urandom(6).hex()
    queue = store.read()
    asked = find_task(queue, word)
    if job := _job(context, asked):
        authority.refuse_own_job(context, job, "queue retry")
    then_only = only_then_is_left(context, asked)
    freed = _freed(queue, _retried(queue, asked.task_id, now, then_only))
    prompts = {owner: store.prompts(owner) for owner in {task.declaration for task in freed}}
    texts = {task.task_id: prompts[task.declaration][task.task_id] for task in freed}

    def change(queue: Queue) -> Queue:
        after = _retried(queue, asked.task_id, now, then_only)
        if {task.task_id for task in _freed(queue, after)} != texts.keys():
            raise Refused("the queue changed meanwhile. Look at `panewatch queue list`, then try again.")
        declared = (replace(task, declaration=declaration) if task.task_id in texts else task for task in after.tasks)
        return replace(after, tasks=tuple(declared))

    with store.declaring(declaration, texts, check_environ(context, context.caller_environ)):
        queue = store.update(change)
    _audit(context, "task_retried", asked)
    ensure_watcher(context)
    return find_task(queue, asked.task_id)


def _retried(queue: Queue, task_id: str, now: float, then_only: bool) -> Queue:
    task = find_task(queue, task_id)
    if task.state not in ("failed", "skipped"):
        raise Refused(f"task {task.name} is {task.state}. Only one that has failed or was skipped can be retried.")
    after = lifecycle.retry(queue, task, now, then_only)
    if (again := find_task(after, task_id)).state == "skipped":
        raise Refused(f"task {task.name} cannot run, because {again.reason}. Retry that one.")
    return after


def _freed(before: Queue, after: Queue) -> list[Task]:
    return [new for old, new in zip(before.tasks, after.tasks, strict=True) if new.is_open and not old.is_open]


def _audit(context: Context, event: str, task: Task | None = None) -> None:
    about = {"task_id": task.task_id, "detail": task.name} if task else {}
    context.engine.audit.record(event, source=context.source, **about)

"""Steering the queue: pause, resume, remove and retry."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from policy.jobs.record import Job
from policy.queue import lifecycle, scheduling
from policy.queue.tasks import Queue, Task, task_called
from watcher.checks.workspace import tree_key
from watcher.context import Context
from watcher.errors import BadInput, Refused, StorageError
from watcher.files import LockBusy, locked
from watcher.git import landing
from watcher.git.command import Git, TreeUnreadable
from watcher.git.repository import find_work_tree
from watcher.operations import authority
from watcher.operations.daemon import ensure_watcher, require_same_version
from watcher.operations.jobs.footer import clean_prompt
from watcher.operations.jobs.start_point import check_environ
from watcher.operations.queue import drafting, places
from watcher.registry.tasks import TaskStore
from watcher.text import one_line

_END_SECONDS = 10.0
_POLL_SECONDS = 0.1
_MAX_NOTE_CHARS = 10_000


def find_task(queue: Queue, word: str) -> Task:
    """By its id, or the latest with that name."""
    if (task := task_called(queue, word)) is None:
        raise BadInput(f"there is no task {one_line(word, 70)!r}, or it was removed. See `panewatch queue list --all`.")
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
        context.tell(f"tasks of another repository still have no pane ({len(passed_over)}). Name a pane in {folder}.")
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
    if asked.branch and asked.work.commits:
        undo = " ".join(commit[:12] for commit in reversed(asked.work.commits))
        context.tell(f"its work stays on {asked.branch.name}. To undo it, run this after you merge: git revert {undo}")
    if asked.own_tree:
        _await_tree_removed(context, store, asked)
    elif asked.runs_command and asked.place:
        # The watcher holds this lock until it has ended the command.
        with suppress(LockBusy), locked(context.root.locks / f"tree-{tree_key(asked.place.cwd)}", _END_SECONDS):
            context.tell(f"its --{asked.step} was ended. Check what it left in {asked.place.top}.")
    return asked


def _await_tree_removed(context: Context, store: TaskStore, task: Task) -> None:
    """The watcher does that, once it has kept the work."""
    assert task.own_tree is not None
    top, repository = task.own_tree.place.top, task.own_tree.repository
    ensure_watcher(context)
    if not _await_steps_end(context, store, task.task_id):
        context.tell(f"the watcher will keep its work on a branch, and then remove {top}.")
    elif os.path.lexists(top):
        context.tell(f"its work tree stays, since its work could not be kept on a branch: {top}")
    with suppress(TreeUnreadable):
        if names := landing.kept_branches(Git(repository, os.environ), task.name, Path(top)):
            context.tell(f"its work is kept on {', '.join(names)}.")


def _await_steps_end(context: Context, store: TaskStore, task_id: str) -> bool:
    began = context.clock.now()
    while any(task.task_id == task_id and task.step == "clean" for task in store.read().under_way):
        if context.clock.now().since(began) > _END_SECONDS:
            return False
        context.clock.sleep(_POLL_SECONDS)
    return True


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
    is_there = (
        task.work.repeats is not None if task.branch else task.place is not None and os.path.isdir(task.place.cwd)
    )
    return job is not None and job.status == "completed" and is_there


def retry(context: Context, word: str, note: str | None = None) -> Task:
    """The tasks that wait again get this command's environment, since their own went when they ended."""
    require_same_version(context)
    store, now, declaration = TaskStore(context.root), context.clock.now().wall, os.urandom(6).hex()
    note = None if note is None else _checked_note(note)
    if (asked := find_task(store.read(), word)).step == "clean" and not asked.is_open:
        ensure_watcher(context)
        _await_steps_end(context, store, asked.task_id)
    asked = find_task(queue := store.read(), asked.task_id)
    if job := _job(context, asked):
        authority.refuse_own_job(context, job, "queue retry")
    then_only = note is None and only_then_is_left(context, asked)
    freed = _freed(queue, _retried(queue, asked.task_id, now, then_only, note))
    prompts = {owner: store.prompts(owner) for owner in {task.declaration for task in freed}}
    texts = {task.task_id: prompts[task.declaration][task.task_id] for task in freed}

    def change(queue: Queue) -> Queue:
        after = _retried(queue, asked.task_id, now, then_only, note)
        if {task.task_id for task in _freed(queue, after)} != texts.keys():
            raise Refused("the queue changed meanwhile. Look at `panewatch queue list`, then try again.")
        declared = (replace(task, declaration=declaration) if task.task_id in texts else task for task in after.tasks)
        return replace(after, tasks=tuple(declared))

    with store.declaring(declaration, texts, check_environ(context, context.caller_environ)):
        queue = store.update(change)
    _audit(context, "task_retried", asked)
    ensure_watcher(context)
    return find_task(queue, asked.task_id)


def _checked_note(note: str) -> str:
    if not note.strip() or len(note) > _MAX_NOTE_CHARS:
        raise BadInput(f"a note must have 1 to {_MAX_NOTE_CHARS} characters. For more, name a file in the note.")
    return clean_prompt(note).strip()


def _retried(queue: Queue, task_id: str, now: float, then_only: bool, note: str | None) -> Queue:
    task = find_task(queue, task_id)
    if task.is_open:
        raise Refused(f"task {task.name} is {task.state}. Only one that has ended can be retried.")
    if task.state == "done" and note is None:
        raise Refused(
            f"task {task.name} is done. To have more done on it, say what: `queue retry {task.task_id} NOTE`."
        )
    if task.step == "clean":
        raise Refused(f"the work tree of task {task.name} is still being removed. Try again in a moment.")
    after = lifecycle.retry(queue, task, now, then_only, note)
    if (again := find_task(after, task_id)).state == "skipped":
        raise Refused(f"task {task.name} cannot run, because {again.reason}. Retry that one.")
    return after


def _freed(before: Queue, after: Queue) -> list[Task]:
    return [new for old, new in zip(before.tasks, after.tasks, strict=True) if new.is_open and not old.is_open]


def _audit(context: Context, event: str, task: Task | None = None) -> None:
    about = {"task_id": task.task_id, "detail": task.name} if task else {}
    context.engine.audit.record(event, source=context.source, **about)

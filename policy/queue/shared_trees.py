"""A work tree that tasks share is held while a failed task's agent may still write to it, or has left changes in it."""

from msgspec.structs import replace

from policy.queue.places import TreeKey
from policy.queue.tasks import FailedChanges, Queue, QueueNotice, Stopping, Task, put, tell, wait_again
from policy.recovery.remedies import IN_USE_PATIENCE_SECONDS


def await_stop(queue: Queue, task: Task, now: float) -> Queue:
    assert task.place is not None and task.job_id is not None
    return replace(queue, stopping=queue.stopping | {task.place.key: Stopping(task.job_id, now)})


def not_stopped(queue: Queue, tree: TreeKey, why: str, now: float) -> Queue:
    """A person is called once, when this has kept a task waiting for long."""
    if (known := queue.stopping.get(tree)) is None:
        return queue
    overdue = not known.person_called and now - known.since >= IN_USE_PATIENCE_SECONDS
    waiting = (task for task in queue.tasks if task.state == "waiting") if overdue else ()
    task = next((task for task in waiting if any(place.key == tree for place in task.wanted_places)), None)
    if task:
        title = f"task {task.name} cannot start: job {known.job_id} has not stopped"
        detail = f"{tree}: {why}. Stop it. If it can do no harm, run `panewatch queue resume`."
        queue = tell(queue, QueueNotice("task_needs_person", title, task.task_id, None, detail))
    latest = replace(known, why=why, person_called=known.person_called or task is not None)
    return queue if latest == known else replace(queue, stopping=queue.stopping | {tree: latest})


def is_stopping(queue: Queue, tree: TreeKey, job_id: str) -> bool:
    return tree in queue.stopping and queue.stopping[tree].job_id == job_id


def stopped(queue: Queue, tree: TreeKey, job_id: str, left_changes: bool) -> Queue:
    if not is_stopping(queue, tree, job_id):
        return queue
    queue = replace(queue, stopping={other: one for other, one in queue.stopping.items() if other != tree})
    return with_failed_changes(queue, tree, job_id) if left_changes else queue


def with_failed_changes(queue: Queue, tree: TreeKey, job_id: str) -> Queue:
    earlier = queue.failed_trees[tree].job_ids if tree in queue.failed_trees else ()
    left = FailedChanges(tuple(dict.fromkeys((*earlier, job_id))))
    return replace(queue, failed_trees=queue.failed_trees | {tree: left})


def left_by(queue: Queue, task: Task, tree: TreeKey) -> bool:
    """The changes in that tree are from its own last try, and no other task has worked there since."""
    own = task.job_id if task.then_only else task.failed_job_id
    return tree in queue.failed_trees and own in queue.failed_trees[tree].job_ids


def cleaned(queue: Queue, tree: TreeKey) -> Queue:
    return replace(queue, failed_trees={other: left for other, left in queue.failed_trees.items() if other != tree})


def blocked_by_failed_changes(queue: Queue, task: Task, files: str) -> Queue:
    """A failed task's changes have outlasted this one's `--before`. One person is called for each tree."""
    assert task.place is not None
    tree, left = task.place.key, queue.failed_trees[task.place.key]
    if not left.tried_commands:
        title = f"task {task.name} cannot start: a failed task's changes are still in its work tree"
        queue = tell(queue, QueueNotice("task_needs_person", title, task.task_id, task.place.pane, f"{tree}: {files}"))
    left = FailedChanges(left.job_ids, (*left.tried_commands, task.before or ""))
    return put(replace(queue, failed_trees=queue.failed_trees | {tree: left}), wait_again(task))

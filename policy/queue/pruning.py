"""Which tasks `prune` may remove, and which ended jobs the queue still needs."""

from collections.abc import Collection

from msgspec.structs import replace

from policy.queue.landing import Kept
from policy.queue.tasks import Queue, job_ids


def prunable(queue: Queue, before: float) -> list[str]:
    """A missing dependency counts as done, so one that was not stays for as long as a task that needed it does."""
    old = {task.task_id for task in queue.tasks if task.ended_at is not None and task.ended_at <= before}
    # Nothing else records a tree that had to stay.
    old -= {task.task_id for task in queue.tasks if task.own_tree}
    unmet = {task.task_id for task in queue.tasks if task.state != "done"}
    while needed := old & unmet & {other for task in queue.tasks if task.task_id not in old for other in task.after}:
        old -= needed
    return [task.task_id for task in queue.tasks if task.task_id in old]


def jobs_in_use(queue: Queue, pruned: Collection[str]) -> set[str | None]:
    """A task's job has its start point, and tells a failed task's changes from others."""
    gone = set(pruned)
    kept = [task for task in queue.tasks if task.task_id not in gone]
    with_changes = (job_id for left in queue.failed_trees.values() for job_id in left.job_ids if queue.is_open)
    stopping = (one.job_id for one in queue.stopping.values())
    return {
        *(job_id for task in kept for job_id in job_ids(task)),
        *(task.failed_job_id for task in kept),
        *with_changes,
        *stopping,
    }


def kept_branches(queue: Queue, pruned: Collection[str]) -> list[tuple[str, Kept]]:
    """Each with its repository. That of a task which is not done may be the only copy of its work."""
    gone = set(pruned)
    done = (task for task in queue.tasks if task.task_id in gone and task.state == "done")
    return [(task.branch.repository, kept) for task in done if task.branch for kept in task.work.kept]


def prune(queue: Queue, planned: Collection[str], before: float) -> Queue:
    """Never more than was planned, and none that has been retried since."""
    gone = set(prunable(queue, before)).intersection(planned)
    tasks = tuple(task for task in queue.tasks if task.task_id not in gone)
    return replace(queue, tasks=tasks, removed=tuple(one for one in queue.removed if one.at > before))

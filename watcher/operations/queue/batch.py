"""The tasks that a front end shows: the latest batch, and what earlier ones have left to a person."""

from msgspec import Struct

from policy.queue import tasks
from policy.queue.tasks import TaskState
from watcher.context import Context
from watcher.operations.queue.listing import PrintedTask, printed_tasks
from watcher.registry.tasks import TaskStore


class Batch(Struct, frozen=True):
    tasks: list[PrintedTask]
    """With the failed tasks of earlier batches, which are not counted."""
    counts: dict[TaskState, int]
    branches: tuple[str, ...]
    paused: bool

    @property
    def in_words(self) -> str:
        on = f", on {', '.join(self.branches)}" if self.branches else ""
        return f"{tasks.tally(self.counts)}{on}{' (paused)' * self.paused}"


def read_batch(context: Context, store: TaskStore | None = None, most_of_a_state: int = tasks.MAX_TASKS) -> Batch:
    """A task that is added to a branch later shows beside those on it already. Whoever asks often keeps a `store`."""
    queue, seen = (store or TaskStore(context.root)).read(), tasks.counts(())
    if not queue.tasks:
        return Batch([], seen, (), queue.paused)
    keys = dict.fromkeys(task.branch.key for task in queue.latest if task.branch)
    ours = {t.task_id: t for t in queue.tasks if t.batch == queue.batch or (t.branch and t.branch.key in keys)}
    shown = []
    for task in queue.tasks:
        if (task.task_id in ours or task.state == "failed") and seen[task.state] < most_of_a_state:
            seen[task.state] += 1
            shown.append(task)
    names = tuple(name for _, name in keys)
    return Batch(printed_tasks(context, queue, shown), tasks.counts(ours.values()), names, queue.paused)

"""The queue in the list: a row for each task of the latest batch that is not done, and has no job to speak for it."""

from itertools import islice

from msgspec.structs import replace

from policy.attention import attention_list
from policy.queue.tasks import Queue
from watcher.console.rows import Row
from watcher.context import Context
from watcher.operations.queue.listing import PrintedTask, printed_tasks

MAX_ROWS = 200
"""Of each kind. `queue list` has them all."""


def with_tasks(context: Context, rows: list[Row], queue: Queue) -> list[Row]:
    latest, listed = queue.latest, {row.job_id for row in rows if row.job_id}
    names = {task.job_id: task.name for task in latest if task.job_id in listed and task.name != task.task_id}
    rows = [_named(row, names[row.job_id]) if row.job_id in names else row for row in rows]
    for states in (("running",), ("failed",), ("waiting", "skipped")):
        wanted = (task for task in latest if task.state in states and task.job_id not in listed)
        if some := list(islice(wanted, MAX_ROWS)):
            tasks = printed_tasks(context, queue, some)
            needy = {item.id for item in attention_list(tasks=tasks)}
            rows += [_row(task, task.task_id in needy) for task in tasks]
    return rows


def _named(row: Row, name: str) -> Row:
    summary = f"{name}: {row.summary}"
    return replace(row, summary=summary, note=summary if row.note == row.summary else row.note)


def _row(task: PrintedTask, waits: bool) -> Row:
    is_unnamed = task.name == task.task_id
    return Row(
        key=f"task {task.task_id}",
        where=task.name,
        agent="(task)",
        state=task.state,
        since=task.ended_at or task.started_at or task.created_at,
        note=task.summary if is_unnamed and task.state == "waiting" and not waits else task.reason or "",
        waits=waits,
        summary=task.summary,
        task=task,
    )

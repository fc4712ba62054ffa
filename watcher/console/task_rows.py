"""The queue in the list: a row for each task that has no job to speak for it, and one while the queue is paused."""

from collections.abc import Sequence

from msgspec.structs import replace

from policy.attention import AttentionItem
from policy.failure_text import gist
from watcher.console.rows import Row
from watcher.operations.queue.listing import PrintedTask

MAX_ROWS = 200
"""Of each state. `queue list` has them all."""
_ORDER = ("running", "failed", "waiting", "skipped", "done")


def with_tasks(rows: list[Row], tasks: Sequence[PrintedTask], items: Sequence[AttentionItem]) -> list[Row]:
    listed, needy = {row.job_id for row in rows if row.job_id}, {item.id for item in items}
    by_job = {task.job_id: task for task in tasks if task.job_id in listed}
    rows = [_named(row, by_job[row.job_id]) if row.job_id in by_job else row for row in rows]
    others = sorted((task for task in tasks if task.job_id not in listed), key=lambda task: _ORDER.index(task.state))
    paused = (item.need for item in items if item.kind == "paused" and item.need)
    rows += [
        Row(key="queue", where="queue", state="paused", note=need.sentence, waits=True, can_wait=True)
        for need in paused
    ]
    return rows + [_row(task, task.task_id in needy) for task in others]


def _named(row: Row, task: PrintedTask) -> Row:
    summary = row.summary if task.name == task.task_id else f"{task.name}: {row.summary}"
    return replace(row, summary=summary, note=summary if row.note == row.summary else row.note, of_task=task)


def _row(task: PrintedTask, waits: bool) -> Row:
    is_unnamed = task.name == task.task_id
    says_what = task.state == "done" or (is_unnamed and task.state == "waiting" and not waits)
    return Row(
        key=f"task {task.task_id}",
        where=task.name,
        agent="(task)",
        state=task.state,
        since=task.ended_at or task.started_at or task.created_at,
        note=task.summary if says_what else gist(task.reason or ""),
        waits=waits,
        can_wait=task.state == "failed",
        summary=task.summary,
        task=task,
    )

"""What happened lately, and what needs a person now."""

from collections.abc import Iterator
from itertools import chain
from typing import get_args

from msgspec import Struct

from policy.actions import Action
from policy.attention import Kind, attention_list
from policy.jobs.record import Job, Status
from policy.panes import activity
from policy.recovery.escalation import dialog_waits
from watcher.context import Context
from watcher.errors import NoServer, Unreachable
from watcher.operations.jobs import records, work
from watcher.operations.jobs.last_words import last_words
from watcher.operations.panes.listing import list_panes
from watcher.operations.queue.listing import PrintedTask, list_tasks
from watcher.registry.activity import ActivityLog
from watcher.registry.state import PaneRow, read_snapshot
from watcher.registry.tasks import TaskStore
from watcher.registry.unopened import UnopenedStore


class JobLine(Struct, frozen=True):
    job_id: str
    status: Status
    summary: str
    agent: str
    pane: str
    seconds: float
    commits: int | None
    """None where no work tree was followed."""
    mends: int
    """Nudges that the watcher sent by itself."""
    detail: str | None


class AgentTime(Struct, frozen=True):
    pane: str
    agent: str | None
    window: str | None
    cwd: str | None
    branch: str | None
    working_seconds: int
    waiting_seconds: int
    """On a person."""
    limit_seconds: int


class PrintedNeed(Struct, frozen=True):
    pane: str | None
    job_id: str | None
    cause: str
    """A job's or a task's own, or `blocked`, `task_failed`, `job_error`, `queue_paused`, `check_failed` or `unread`."""
    sentence: str
    command: str
    task_id: str | None = None
    last_words: str | None = None


class Digest(Struct, frozen=True):
    since: float
    jobs: list[JobLine]
    tasks: list[PrintedTask]
    agents: list[AgentTime]
    needs_you: list[PrintedNeed]


def digest(context: Context, seconds: float) -> Digest:
    now = context.clock.now()
    since = now.wall - seconds
    jobs = [job for job in records.all_jobs(context) if records.is_since(job, since)]
    watched = [activity.Change(now.wall)] if read_snapshot(context.root, now) else []
    agents = [
        AgentTime(who.pane, who.agent, who.window, who.cwd, who.branch, took["working"], took["waiting"], took["limit"])
        for who, took in activity.seconds_spent(chain(ActivityLog(context.root).changes(), watched), since)
    ]
    lines = [_job_line(context, job, now.wall) for job in jobs]
    every = list_tasks(context, everything=True)
    tasks = [task for task in every if (task.ended_at or now.wall) >= since]
    return Digest(since, lines, tasks, agents, list(_needs(context, _panes(context), jobs, every)))


def needs_now(context: Context, panes: list[PaneRow]) -> list[PrintedNeed]:
    return list(_needs(context, panes, records.active_jobs(context), list_tasks(context, everything=True)))


def _job_line(context: Context, job: Job, wall: float) -> JobLine:
    changed, binding = work.work_of(context, job), job.binding
    commits, took = changed.commits if changed else None, records.seconds_taken(job, wall)
    mends = sum(nudge.delivered for nudge in job.nudges)
    return JobLine(job.job_id, job.status, job.summary, binding.agent, binding.pane, took, commits, mends, job.detail)


def _panes(context: Context) -> list[PaneRow]:
    try:
        return list_panes(context)
    except NoServer:
        return []
    except Unreachable as error:
        context.tell(f"the panes are left out: {error}")
        return []


def _needs(context: Context, panes: list[PaneRow], jobs: list[Job], tasks: list[PrintedTask]) -> Iterator[PrintedNeed]:
    """Grouped by kind. Many tasks can wait for one cause, which is told once."""
    job_of, task_of = {job.job_id: job for job in jobs}, {task.task_id: task for task in tasks}
    rows, told = {row.pane: row for row in panes}, set()
    unopened, paused = UnopenedStore(context.root).read(), TaskStore(context.root).read().paused
    items = attention_list(rows.values(), jobs, tasks=tasks, unopened=unopened, paused=paused)
    for item in sorted(items, key=lambda i: get_args(Kind).index(i.kind)):
        need, row, jump = item.need, rows.get(item.id), Action("jump", pane=item.pane)
        if need and item.kind == "job":
            pane, words = job_of[item.id].binding.pane, last_words(context, job_of[item.id])
            yield PrintedNeed(pane, item.id, need.cause, need.sentence, need.command, last_words=words)
        elif need and item.kind in ("error", "exited", "paused"):
            pane_id, job_id = (item.id if item.kind == kind else None for kind in ("exited", "error"))
            yield PrintedNeed(pane_id, job_id, need.cause, need.sentence, need.command)
        elif need and (need.cause, need.command) not in told:
            told.add((need.cause, need.command))
            task = task_of[item.id]
            yield PrintedNeed(task.pane, task.job_id, need.cause, need.sentence, need.command, item.id)
        elif row and item.kind == "blocked":
            need = dialog_waits(row.pane, row.dialog) if row.dialog else None
            sentence = need.sentence if need else "The agent says that it waits for an answer."
            yield PrintedNeed(row.pane, row.job_id, "blocked", sentence, (need or jump).command)
        elif row:
            command = jump.command if item.kind == "unread" else f"panewatch explain {row.pane}"
            yield PrintedNeed(row.pane, None, item.kind, row.note or "Its turn ended.", command)

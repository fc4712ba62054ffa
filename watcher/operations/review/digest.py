"""What happened lately, and what needs a person now."""

from collections.abc import Iterator
from itertools import chain

from msgspec import Struct

from policy.actions import Action
from policy.jobs.record import Job, Status
from policy.panes import activity
from policy.recovery.escalation import dialog_waits
from watcher.context import Context
from watcher.errors import NoServer, Unreachable
from watcher.operations.jobs import records, work
from watcher.operations.jobs.last_words import last_words
from watcher.operations.panes.jump import unread_longest, waiting_longest
from watcher.operations.panes.listing import list_panes
from watcher.operations.queue.listing import PrintedTask, list_tasks
from watcher.registry.activity import ActivityLog
from watcher.registry.state import PaneRow, read_snapshot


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


class AttentionItem(Struct, frozen=True):
    pane: str | None
    job_id: str | None
    cause: str
    """A job's or a task's own, or `blocked`, `check_failed` or `unread`."""
    sentence: str
    command: str
    task_id: str | None = None
    last_words: str | None = None


class Digest(Struct, frozen=True):
    since: float
    jobs: list[JobLine]
    tasks: list[PrintedTask]
    agents: list[AgentTime]
    needs_you: list[AttentionItem]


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
    tasks = [task for task in list_tasks(context, everything=True) if (task.ended_at or now.wall) >= since]
    return Digest(since, lines, tasks, agents, [*_task_calls(tasks, jobs), *_calls(context, jobs, _panes(context))])


def _job_line(context: Context, job: Job, wall: float) -> JobLine:
    changed, binding = work.work_of(context, job), job.binding
    commits, took = changed.commits if changed else None, records.seconds_taken(job, wall)
    mends = sum(mend.delivered for mend in job.mends)
    return JobLine(job.job_id, job.status, job.summary, binding.agent, binding.pane, took, commits, mends, job.detail)


def _panes(context: Context) -> list[PaneRow]:
    try:
        return list_panes(context)
    except NoServer:
        return []
    except Unreachable as error:
        context.tell(f"the panes are left out: {error}")
        return []


def _task_calls(tasks: list[PrintedTask], jobs: list[Job]) -> Iterator[AttentionItem]:
    """Each need once: a job tells of its own, and many tasks can wait for one cause."""
    told = {(need.cause, need.command) for job in jobs if job.active and (need := job.needs_person)}
    for task in tasks:
        if (need := task.needs_person) and (need.cause, need.command) not in told:
            told.add((need.cause, need.command))
            yield AttentionItem(task.pane, task.job_id, need.cause, need.sentence, need.command, task.task_id)


def _calls(context: Context, jobs: list[Job], rows: list[PaneRow]) -> Iterator[AttentionItem]:
    called = set()
    for job in jobs:
        if job.active and (need := job.needs_person):
            called.add(job.job_id)
            words = last_words(context, job)
            yield AttentionItem(job.binding.pane, job.job_id, need.cause, need.sentence, need.command, last_words=words)
    rows = [row for row in rows if row.job_id not in called]
    for row in waiting_longest(rows, ()):
        need = dialog_waits(row.pane, row.dialog) if row.dialog else None
        sentence = need.sentence if need else "The agent says that it waits for an answer."
        yield AttentionItem(row.pane, row.job_id, "blocked", sentence, (need or Action("jump", pane=row.pane)).command)
    failed = [row for row in rows if row.turn and row.turn.check == "failed"]
    for row in failed:
        yield AttentionItem(row.pane, None, "check_failed", row.note or "", f"panewatch explain {row.pane}")
    for row in unread_longest(row for row in rows if row not in failed):
        yield AttentionItem(
            row.pane, None, "unread", row.note or "Its turn ended.", Action("jump", pane=row.pane).command
        )

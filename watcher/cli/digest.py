"""`digest`."""

import time
from collections import Counter
from textwrap import indent
from typing import get_args

import click

from policy.failure_text import gist
from policy.jobs.record import Status
from policy.queue.tasks import TaskState, tally
from watcher.cli.options import Duration, json_option, pass_context
from watcher.cli.output import agents_words, print_json, print_table, print_text
from watcher.context import Context
from watcher.operations.queue.listing import PrintedTask
from watcher.operations.review import digest as operation
from watcher.text import one_line

_JOBS_SHOWN = 30
"""Of each outcome."""


@click.command()
@click.option("--since", "seconds", type=Duration(), default="12h", help="Look this far back. Default: 12h.")
@json_option
@pass_context
def digest(context: Context, seconds: float, as_json: bool) -> None:
    """Show what needs you now, and what happened lately.

    It also shows how long each agent worked and waited. That is counted only while a watcher runs.

    \b
    Example:
      panewatch digest --since 8h
    """
    found = operation.digest(context, seconds)
    if as_json:
        print_json(found)
        return
    print_text(time.strftime("Since %H:%M on %d %b\n", time.localtime(max(found.since, 0))))
    _print_needs(found.needs_you)
    _print_jobs(found.jobs)
    _print_tasks(found.tasks)
    if found.agents:
        print_text("")
        headings = "PANE", "AGENT", "WORKING", "ON YOU", "ON A LIMIT", "WHERE"
        print_table(headings, map(_agent_cells, found.agents))


def _print_needs(needs: list[operation.PrintedNeed]) -> None:
    print_text("Needs you now:" if needs else "Nothing needs you now.")
    for call in needs:
        names = call.pane, call.task_id and f"task {call.task_id}", call.job_id and f"job {call.job_id}"
        who = ", ".join(filter(None, (*names, "unread" * (call.cause == "unread")))) or "queue"
        said = f"{indent(agents_words(call.last_words), '    ')}\n" if call.last_words else ""
        print_text(f"  {who}: {one_line(call.sentence, 2000)}\n{said}    {one_line(call.command, 2000)}")
    print_text("")


def _print_jobs(jobs: list[operation.JobLine]) -> None:
    counts = Counter(job.status for job in jobs)
    outcomes = [status for status in get_args(Status) if counts[status]]
    print_text(f"Jobs: {', '.join(f'{counts[status]} {status}' for status in outcomes) or 'none'}.")
    shown = [job for status in outcomes for job in [job for job in jobs if job.status == status][-_JOBS_SHOWN:]]
    if shown:
        print_table(("JOB", "STATUS", "TOOK", "AGENT", "COMMITS", "NUDGES", "PROMPT"), map(_job_cells, shown))
    if len(shown) < len(jobs):
        print_text(f"{len(jobs) - len(shown)} earlier ones are in --json, and in `panewatch jobs --all`.")


def _job_cells(job: operation.JobLine) -> tuple[object, ...]:
    why = f" ({one_line(job.detail, 80)})" if job.detail and job.status in ("error", "cancelled") else ""
    prompt = one_line(job.summary, 50) + why
    return job.job_id, job.status, _length(job.seconds), job.agent, job.commits, job.mends or None, prompt


def _print_tasks(tasks: list[PrintedTask]) -> None:
    if tasks:
        counts = Counter(task.state for task in tasks)
        print_text(f"\nTasks: {tally({state: counts[state] for state in get_args(TaskState)})}.")
    for state in ("failed", "skipped"):
        ended = [task for task in tasks if task.state == state]
        for task in ended[-_JOBS_SHOWN:]:
            print_text(f"  {task.label} {state}: {one_line(gist(task.reason or ''), 300)}")
        if len(ended) > _JOBS_SHOWN:
            print_text(f"  {len(ended) - _JOBS_SHOWN} earlier ones are in `panewatch queue list --all`.")


def _agent_cells(agent: operation.AgentTime) -> tuple[object, ...]:
    times = (agent.working_seconds, agent.waiting_seconds, agent.limit_seconds)
    where = ", ".join(filter(None, (agent.window, agent.branch, agent.cwd)))
    return agent.pane, agent.agent, *(_length(seconds) if seconds else "-" for seconds in times), one_line(where)


def _length(seconds: float) -> str:
    hours, minutes = divmod(int(seconds) // 60, 60)
    return f"{hours}h{minutes:02}m" if hours else f"{minutes}m" if minutes else f"{int(seconds)}s"

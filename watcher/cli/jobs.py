"""`jobs`, `show` and `result`."""

import sys
from contextlib import suppress
from typing import get_args

import click

from policy.jobs.record import Job, Status
from shadow.journal import timestamp
from watcher.cli.options import Duration, job_argument, json_option, pass_context, target_argument
from watcher.cli.output import print_json, print_table, print_text
from watcher.cli.turns import print_last_message
from watcher.context import Context
from watcher.errors import BadInput, StorageError
from watcher.operations.jobs import records, whole_texts, work
from watcher.operations.jobs.public_json import printed
from watcher.operations.opening import mark_opened
from watcher.operations.panes import turns
from watcher.operations.queue.story import caveat_of_job
from watcher.text import brief_duration, one_line

_HEADINGS = ("JOB", "STATUS", "AGE", "TOOK", "PANE", "AGENT", "NEEDS", "PROMPT")
_SHOWN = 50


@click.command()
@click.option("--status", "statuses", type=click.Choice(get_args(Status)), multiple=True, help="Show only such jobs.")
@click.option("--since", "since_seconds", type=Duration(), help="Leave out jobs that ended longer ago than this.")
@click.option("--all", "everything", is_flag=True, help=f"Also show ended jobs before the latest {_SHOWN}.")
@json_option
@pass_context
def jobs(
    context: Context, statuses: tuple[Status, ...], since_seconds: float | None, everything: bool, as_json: bool
) -> None:
    """List the jobs, oldest first.

    With --json, no job is left out for being old.

    \b
    Example:
      panewatch jobs --status running
      panewatch jobs --since 8h
    """
    listed = [job for job in records.all_jobs(context) if not statuses or job.status in statuses]
    now = context.clock.now().wall
    listed = [job for job in listed if since_seconds is None or records.is_since(job, now - since_seconds)]
    if as_json:
        print_json(records.printed_list(listed, now))
    elif listed:
        shown = [job for job in listed[:-_SHOWN] if everything or job.active] + listed[-_SHOWN:]
        failed = records.of_failed_tasks(context)
        print_table(_HEADINGS, (_cells(job, now, job.job_id in failed) for job in shown))
        if len(shown) < len(listed):
            context.tell(f"{len(listed) - len(shown)} older jobs have ended. --all lists them too.")
    else:
        context.tell("there are no such jobs. Start one with `panewatch dispatch PANE PROMPT`.")


def _cells(job: Job, now: float, task_failed: bool) -> tuple[object, ...]:
    needs = job.needs_person.cause if job.needs_person else "blocked" if job.active and job.blocked_reason else None
    needs = "task_failed" if task_failed else needs
    age, took = brief_duration(now - job.created_at), brief_duration(records.seconds_taken(job, now))
    return job.job_id, job.status, age, took, job.binding.pane, job.binding.agent, needs, one_line(job.summary, 50)


@click.command()
@job_argument
@json_option
@pass_context
def show(context: Context, job_id: str, as_json: bool) -> None:
    """Show a job's status, prompt, checks and other details.

    JOB is a job's id or the start of it, or a task's name or id.

    \b
    Example:
      panewatch show 3fa9 --json
    """
    job = records.find_job(context, job_id)
    changed, checks = work.work_of(context, job), work.checks_of(job)
    mark_opened(context, job.job_id)
    if as_json:
        print_json(printed(job).with_fields(work=changed, checks=checks))
        return
    need, budget = job.needs_person, f" of {job.max_iterations}" if job.max_iterations else ""
    prompt = job.summary
    with suppress(StorageError):
        prompt = whole_texts.prompt_of(context, job).strip()
    rows = {
        "task": caveat_of_job(context, job),
        "job": f"{job.job_id}, attempt {job.attempt_id}, version {job.version}",
        "status": job.status,
        "completed by": job.completed_by,
        "detail": job.detail,
        "blocked": job.blocked_reason,
        "agent said": need and whole_texts.last_words(context, job),
        "needs": need and f"{need.sentence} Next: {need.command}",
        "prompt": prompt,
        "type": None if job.type == "direct" else f"{job.type}, iteration {job.iteration}{budget}",
        "requires": ", ".join(job.require),
        "without": ", ".join(job.without),
        "changed": changed and work.in_words(changed),
        "checks": "\n".join(map(work.check_in_words, checks)),
        "agent": f"{job.binding.agent} in {job.binding.pane}, pid {job.binding.generation.agent.pid}",
        "session": job.session.id or f"none: {job.session.reason}",
        "report folder": job.binding.work_dir,
        "dispatched": timestamp(job.binding.dispatched.wall),
        "deadline": timestamp(job.deadline.wall) if job.deadline and job.active else None,
        "unsent": ", ".join(notification.event for notification in job.unsent),
    }
    print_table(("", ""), ((name, value) for name, value in rows.items() if value))


@click.command()
@target_argument
@click.option("--attempt", type=click.IntRange(min=1), metavar="N", help="Print this earlier attempt's report.")
@json_option
@pass_context
def result(context: Context, target: str, attempt: int | None, as_json: bool) -> None:
    """Print a job's report, as it was when the job ended.

    For a pane with no job, it prints the end of the agent's last message. A pipe gets the exact bytes. At a terminal,
    control characters are replaced.

    \b
    Example:
      panewatch result 3fa9c21e > report.md
      panewatch result %3
    """
    job = turns.subject(context, target)
    if isinstance(job, str):
        if attempt is not None:
            raise BadInput(f"--attempt is for a job, and pane {job} has none. `panewatch jobs` lists them.")
        print_last_message(context, job, as_json)
        return
    report = records.result(context, job, attempt)
    mark_opened(context, job.job_id)
    if caveat := caveat_of_job(context, job):
        context.tell(caveat)
    if job.status != "completed" and attempt in (None, job.attempt_id):
        context.tell(f"job {job.job_id} ended as {job.status}, so this report may be unfinished.")
    if as_json:
        text = report.decode(errors="replace")
        print_json({"job_id": job.job_id, "attempt_id": attempt or job.attempt_id, "report": text})
    elif sys.stdout.isatty():
        print_text(report.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").removesuffix("\n"))
    else:
        sys.stdout.buffer.write(report)
        sys.stdout.flush()

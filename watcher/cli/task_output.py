"""Printing tasks."""

from policy.failure_text import gist
from policy.queue.tasks import Task
from watcher.cli.output import agents_words, print_json, print_result, print_table, print_text
from watcher.context import Context
from watcher.operations.jobs.last_words import last_words
from watcher.operations.queue import listing
from watcher.operations.queue.branch_summary import branch_summaries
from watcher.operations.queue.listing import PrintedTask
from watcher.text import one_line

_SHOWN = 200
_ALWAYS = ("TASK", "NAME", "STATE", "JOB", "PANE", "REASON")


def print_task(context: Context, task: Task, as_json: bool) -> None:
    [printed] = listing.as_listed(context, [task])
    line = f"{task.task_id}  {printed.label}  {printed.state}  {one_line(printed.reason or '')}"
    print_result(printed, line.rstrip(), as_json)


def print_tasks(context: Context, listed: list[PrintedTask], as_json: bool) -> None:
    if as_json:
        print_json(listed)
    elif listed:
        _print_table(listed[:_SHOWN])
        if len(listed) > _SHOWN:
            print_text(f"… and {len(listed) - _SHOWN} more. --json has them all.")
        for command, job_id in {one.needs_person.command: one.job_id for one in listed if one.needs_person}.items():
            if job_id and (words := last_words(context, context.engine.store.read(job_id))):
                print_text(agents_words(words))
            print_text(f"Next: {command}")
        if failed := next((one for one in listed if one.state == "failed"), None):
            print_text(f"To see the full reason and what to do: panewatch explain {failed.task_id}")


def _print_table(listed: list[PrintedTask]) -> None:
    """A branch that all share stands above the table, which leaves room for the reasons."""
    branches = {one.branch for one in listed}
    rows = [
        {
            "TASK": one.task_id,
            "NAME": one.label,
            "STATE": one.state,
            "JOB": one.job_id,
            "PANE": one.pane,
            "BRANCH": one.branch if len(branches) > 1 else None,
            "COMMIT": one.commit and one.commit[:8],
            "KEPT": one.kept,
            "REASON": gist(one.reason) if one.reason and one.state == "failed" else one.reason,
        }
        for one in listed
    ]
    if len(branches) == 1 and listed[0].branch:
        print_text(f"Branch {listed[0].branch}")
    headings = [name for name in rows[0] if name in _ALWAYS or any(row[name] for row in rows)]
    print_table(headings, ([row[name] for name in headings] for row in rows))


def print_branches(context: Context, listed: list[PrintedTask], as_json: bool) -> None:
    for line in branch_summaries(context, {one.task_id for one in listed}):
        (context.tell if as_json else print_text)(line)

"""`queue`."""

import os
import sys

import click

from policy.queue.tasks import TaskState, tally
from watcher.cli.completion import complete_pane
from watcher.cli.options import Duration, json_option, pass_context
from watcher.cli.output import print_json, print_result
from watcher.cli.queue_adding import add, load
from watcher.cli.task_output import print_branches, print_task, print_tasks
from watcher.context import Context
from watcher.operations.queue import control, listing
from watcher.operations.review.queue_report import queue_report
from watcher.registry.tasks import TaskStore


@click.group()
def queue() -> None:
    """Run a list of tasks, and collect their work on a branch.

    In a git repository, each task gets a work tree and an agent of its own. Its work lands on the list's branch once it
    has passed your checks. A task is done only when the gate has completed its job.

    \b
    Example:
      panewatch queue load TODO.md && panewatch queue wait
    """


queue.add_command(add)
queue.add_command(load)


@queue.command("list")
@click.option("--all", "everything", is_flag=True, help="Also show the tasks of earlier lists.")
@json_option
@pass_context
def list_(context: Context, everything: bool, as_json: bool) -> None:
    """List the latest tasks, and what each waits for.

    \b
    Example:
      panewatch queue list
    """
    listed = listing.list_tasks(context, everything)
    print_tasks(context, listed, as_json)
    if not listed and not as_json:
        context.tell("the queue is empty. Add a task with `panewatch queue add`.")


@queue.command()
@click.option(
    "--timeout", "timeout_seconds", type=Duration(none_allowed=True), help="Stop waiting after this long, and exit 124."
)
@json_option
@pass_context
def wait(context: Context, timeout_seconds: float | None, as_json: bool) -> None:
    """Wait until the latest tasks have ended, or need you.

    It exits 0 when all are done, 4 when none can go on without you, and 1 when some failed or were skipped.

    \b
    Example:
      panewatch queue wait --timeout 10h
    """
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(), TextColumn("{task.description}"), TimeElapsedColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, refresh_per_second=1, disable=not os.isatty(2)
    ) as bar:
        row = bar.add_task("")

        def show(counts: dict[TaskState, int]) -> None:
            total, words = sum(counts.values()), tally(counts)
            bar.update(row, total=total, completed=total - counts["waiting"] - counts["running"], description=words)

        outcome, listed = listing.wait_for_tasks(context, timeout_seconds, show)
    print_tasks(context, listed, as_json)
    if outcome == "needs_person":
        paused = TaskStore(context.root).read().paused
        context.tell(f"no task can go on without a person.{' Next: panewatch queue resume' * paused}")
    elif outcome == "timeout":
        context.tell("the time ran out. The tasks go on.")
    print_branches(context, listed, as_json)
    sys.exit(listing.EXIT_CODES[outcome])


@queue.command()
@json_option
@pass_context
def pause(context: Context, as_json: bool) -> None:
    """Start no more tasks, but let the running ones finish.

    \b
    Example:
      panewatch queue pause
    """
    control.pause(context)
    if as_json:
        print_json({"paused": True})
    context.tell("the queue is paused. `panewatch queue resume` lets it go on.")


@queue.command()
@click.option(
    "--on",
    metavar="PANE",
    multiple=True,
    shell_complete=complete_pane,
    help="Give this pane to tasks whose own panes are gone.",
)
@json_option
@pass_context
def resume(context: Context, on: tuple[str, ...], as_json: bool) -> None:
    """Let a paused queue go on, or give its tasks new panes.

    \b
    Example:
      panewatch queue resume --on %4 --on %5
    """
    moved = control.resume(context, on)
    if as_json:
        print_json({"paused": False, "moved": [task.task_id for task in moved]})
    context.tell(f"the queue goes on.{f' Tasks that were given these panes: {len(moved)}.' if on else ''}")


@queue.command()
@click.argument("task")
@json_option
@pass_context
def remove(context: Context, task: str, as_json: bool) -> None:
    """Remove a task from the queue.

    If it has a work tree of its own, its work is first saved on a branch. A --before or --then command that it is
    running is stopped. Tasks that wait for it are skipped.

    \b
    Example:
      panewatch queue remove retries
    """
    removed = control.remove(context, task)
    fields = {"task_id": removed.task_id, "name": removed.name, "removed": True}
    print_result(fields, f"{removed.task_id}  {removed.name}  removed", as_json)


@queue.command()
@click.argument("task")
@click.argument("note", required=False)
@json_option
@pass_context
def retry(context: Context, task: str, note: str | None, as_json: bool) -> None:
    """Try a failed task again, with a note if you like.

    The agent gets the task again, with NOTE and the reason why it failed. Tasks that were skipped because of it wait
    for it again. To retry a task that is done, you must give a NOTE. If only its --then command or its landing failed,
    and you give no NOTE, only that step runs again.

    \b
    Example:
      panewatch queue retry retries 'Use the existing backoff helper.'
    """
    print_task(context, control.retry(context, task, note), as_json)


@queue.command()
@click.option("--branch", metavar="NAME", help="Describe this branch. Default: that of the latest tasks.")
@json_option
@pass_context
def report(context: Context, branch: str | None, as_json: bool) -> None:
    """Describe a branch's tasks, in Markdown for a pull request.

    It begins with what needs you. Secrets and this machine's paths are left out.

    \b
    Example:
      panewatch queue report | gh pr create --head panewatch/todo-1231 --title 'To-do list' --body-file -
    """
    found = queue_report(context, branch)
    print_result(found, found.markdown, as_json)

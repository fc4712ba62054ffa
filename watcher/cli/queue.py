"""`queue`."""

import os
import sys

import click

from policy.queue.tasks import TaskState, tally
from watcher.cli.completion import complete_pane
from watcher.cli.options import Duration, json_option, pass_context
from watcher.cli.output import print_json, print_text
from watcher.cli.queue_adding import add, load
from watcher.cli.queue_report import report
from watcher.cli.task_output import print_branches, print_task, print_tasks
from watcher.context import Context
from watcher.operations.queue import control, listing
from watcher.registry.tasks import TaskStore


@click.group()
def queue() -> None:
    """Line up tasks, which the watcher dispatches in turn.

    In a git repository, each task gets a work tree and an agent of its own, and lands on one branch once it has
    passed your checks. A task is done only when the gate has completed its job.

    \b
    Example:
      panewatch queue load TODO.md && panewatch queue wait
    """


queue.add_command(add)
queue.add_command(load)
queue.add_command(report)


@queue.command("list")
@click.option("--all", "everything", is_flag=True, help="Also the earlier batches.")
@json_option
@pass_context
def list_(context: Context, everything: bool, as_json: bool) -> None:
    """List the latest batch of tasks, and what each waits for.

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
    "--timeout", "timeout_seconds", type=Duration(none_allowed=True), help="Give up after this, with exit 124."
)
@json_option
@pass_context
def wait(context: Context, timeout_seconds: float | None, as_json: bool) -> None:
    """Wait for the latest batch of tasks.

    Exits 0 when all are done, 4 when none can go on without a person, and 1 when some failed or were skipped.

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
    """Start no more tasks. Those that run go on.

    \b
    Example:
      panewatch queue pause
    """
    control.pause(context)
    if as_json:
        print_json({"paused": True})
    context.tell("the queue is paused. `panewatch queue resume` lets it go on.")


@queue.command()
@click.option("--on", metavar="PANE", multiple=True, shell_complete=complete_pane, help="For tasks whose own are gone.")
@json_option
@pass_context
def resume(context: Context, on: tuple[str, ...], as_json: bool) -> None:
    """Let the queue go on, perhaps in new panes.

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
    """Remove a task, and end its --before or --then. Those that wait for it are skipped.

    If it has a work tree of its own, its work is first kept on a branch.

    \b
    Example:
      panewatch queue remove retries
    """
    removed = control.remove(context, task)
    if as_json:
        print_json({"task_id": removed.task_id, "name": removed.name, "removed": True})
    else:
        print_text(f"{removed.task_id}  {removed.name}  removed")


@queue.command()
@click.argument("task")
@click.argument("note", required=False)
@json_option
@pass_context
def retry(context: Context, task: str, note: str | None, as_json: bool) -> None:
    """Try a failed task again, and free what it made skip.

    The agent gets NOTE with the task, and with why it failed. A task that is done needs a NOTE. With none, if only its
    --then or its landing failed, only that runs again.

    \b
    Example:
      panewatch queue retry retries 'Use the existing backoff helper.'
    """
    print_task(context, control.retry(context, task, note), as_json)

"""`queue`."""

import os
import sys
from typing import Any

import click
from msgspec.structs import asdict

from policy.jobs.options import JobOptions
from policy.queue.tasks import Task, TaskState, tally
from watcher.cli.completion import complete_pane
from watcher.cli.job_options import with_job_options, without_option
from watcher.cli.options import Duration, json_option, pass_context, prompt_text
from watcher.cli.output import agents_words, print_json, print_table, print_text
from watcher.context import Context
from watcher.operations.jobs.last_words import last_words
from watcher.operations.queue import adding, backlog, control, listing, loading
from watcher.operations.queue.drafting import TaskSpec
from watcher.operations.queue.listing import PrintedTask
from watcher.registry.tasks import TaskStore
from watcher.text import one_line

_SHOWN = 200


@click.group()
def queue() -> None:
    """Line up tasks, which the watcher dispatches in turn.

    A task is done only when the gate has completed its job, and its --then has exited 0.

    \b
    Example:
      panewatch queue load backlog.toml && panewatch queue wait
    """


@queue.command()
@click.argument("prompt")
@click.option("--name", metavar="NAME", help="For --after, and for its window. Default: its id.")
@click.option("--after", metavar="TASK", multiple=True, help="Start only once all of these are done.")
@click.option(
    "--on", metavar="PANE", multiple=True, shell_complete=complete_pane, help="The first of these that is free."
)
@click.option("--spawn", metavar="CMD", help="Or a fresh agent, whose window is closed once the task is done.")
@click.option("--cwd", metavar="DIR", multiple=True, help="With --spawn, the first of these that is free [.].")
@click.option("--before", metavar="CMD", help="Run in the work tree first.")
@click.option("--then", metavar="CMD", help="Run there once the job is completed, one at a time in a repository.")
@with_job_options
@json_option
@pass_context
def add(context: Context, prompt: str, job_options: JobOptions, as_json: bool, **spec: Any) -> None:
    """Add a task. PROMPT may be - for stdin.

    \b
    Example:
      panewatch queue add 'Add retries' --name retries --on %1 --on %2 --unattended
    """
    _print_one(
        context,
        adding.add(context, [TaskSpec(prompt=prompt_text(prompt), job_options=job_options, **spec)])[0],
        as_json,
    )


@queue.command()
@click.argument("file", type=click.Path())
@without_option
@json_option
@pass_context
def load(context: Context, file: str, without: tuple[str, ...], as_json: bool) -> None:
    """Add the tasks of a TOML file: all of them, or none.

    The flags of `add` are its keys, at the top for all and in each [[task]] with its name and prompt. Loading it
    again adds what is new, and applies your edits to the tasks that are waiting, failed or skipped.

    \b
    Example:
      panewatch queue load backlog.toml
    """
    path = os.path.realpath(file)
    specs = backlog.read_backlog(path, without)
    loaded = loading.load(context, specs, path)
    counts = {"added": len(loaded.added), "changed": len(loaded.changed), "left_alone": loaded.left_alone}
    listed = listing.as_listed(context, loaded.added + loaded.changed)
    if as_json:
        changes = ["added"] * counts["added"] + ["changed"] * counts["changed"]
        print_json([asdict(one) | {"change": how, "counts": counts} for one, how in zip(listed, changes, strict=True)])
    else:
        _print_all(context, listed, as_json)
    context.tell(", ".join(f"{count} {what.replace('_', ' ')}" for what, count in counts.items()) + ".")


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
    _print_all(context, listed, as_json)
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
    _print_all(context, listed, as_json)
    if outcome == "needs_person":
        paused = TaskStore(context.root).read().paused
        context.tell(f"no task can go on without a person.{' Next: panewatch queue resume' * paused}")
    elif outcome == "timeout":
        context.tell("the time ran out. The tasks go on.")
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
@json_option
@pass_context
def retry(context: Context, task: str, as_json: bool) -> None:
    """Try a failed task again, and free what it made skip.

    If only its --then failed, only that runs again, after the checks if the work tree has changed.

    \b
    Example:
      panewatch queue retry retries
    """
    _print_one(context, control.retry(context, task), as_json)


def _print_one(context: Context, task: Task, as_json: bool) -> None:
    [printed] = listing.as_listed(context, [task])
    if as_json:
        print_json(printed)
    else:
        print_text(f"{task.task_id}  {printed.label}  {task.state}  {one_line(printed.reason or '')}".rstrip())


def _print_all(context: Context, listed: list[PrintedTask], as_json: bool) -> None:
    if as_json:
        print_json(listed)
    elif listed:
        rows = ((one.task_id, one.label, one.state, one.job_id, one.pane, one.reason) for one in listed[:_SHOWN])
        print_table(("TASK", "NAME", "STATE", "JOB", "PANE", "REASON"), rows)
        if len(listed) > _SHOWN:
            print_text(f"… and {len(listed) - _SHOWN} more. --json has them all.")
        for command, job_id in {one.needs_person.command: one.job_id for one in listed if one.needs_person}.items():
            if job_id and (words := last_words(context, context.engine.store.read(job_id))):
                print_text(agents_words(words))
            print_text(f"Next: {command}")

"""`queue add` and `queue load`."""

import os
import shlex
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import chdir
from functools import wraps
from typing import Any

import click
import msgspec
from click.core import ParameterSource
from msgspec.structs import asdict

from policy.queue.branches import MAX_PARALLEL
from policy.queue.tasks import Task
from watcher.cli.completion import complete_pane
from watcher.cli.job_options import JOB_FLAGS, with_flags
from watcher.cli.options import json_option, pass_context, prompt_text
from watcher.cli.output import print_json, print_text, quoted
from watcher.cli.task_output import print_task, print_tasks
from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.operations.authority import sign_of_agent
from watcher.operations.queue import adding, first_task, listing, loading
from watcher.operations.queue.branch_start import OfferInit
from watcher.operations.queue.lists.reading import TaskList, no_task, read_list
from watcher.operations.queue.task_keys import Flags, TaskKeys, find_folders, spec_for
from watcher.panes.user_server import attach_command
from watcher.registry.tasks import TaskStore
from watcher.text import one_line

_TASK_FLAGS = (
    click.option("--branch", metavar="NAME", help="Land the work on this branch. Default: panewatch/<list>-<date>."),
    click.option(
        "--parallel", type=click.IntRange(1, MAX_PARALLEL), metavar="N", help="Run up to N agents at once. Default: 1."
    ),
    click.option(
        "--spawn",
        metavar="CMD",
        multiple=True,
        help="Start this agent for each task. If you give several, they take turns. "
        "Default: the first known agent on your PATH.",
    ),
    click.option(
        "--allow-failing", is_flag=True, help="Start even if the checks fail now. Nothing lands until they pass."
    ),
    click.option(
        "--after", metavar="TASK", multiple=True, help="Start only once this task is done. It may be repeated."
    ),
    click.option(
        "--on",
        metavar="PANE",
        multiple=True,
        shell_complete=complete_pane,
        help="Use the agent in this pane, and make no branch. If you give several, the first free one is used.",
    ),
    click.option(
        "--cwd",
        metavar="DIR",
        multiple=True,
        help="Start the agent in this folder, and make no branch. If you give several, the first free one is used.",
    ),
    click.option("--before", metavar="CMD", help="Run this command in the work tree before the task starts."),
    click.option(
        "--then",
        metavar="CMD",
        help="Run this command there once the job is completed. Only one runs at a time in a repository.",
    ),
    *JOB_FLAGS,
)


def _with_task_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Hands the command one argument, `flags`, with those that were given."""

    @wraps(command)
    def with_task_flags(**arguments: Any) -> None:
        source, flags = click.get_current_context().get_parameter_source, {}
        for key in TaskKeys.__struct_fields__:
            name = "timeout_seconds" if key == "timeout" else key
            value = arguments.pop(name)
            if source(name) == ParameterSource.COMMANDLINE:
                flags[key] = "none" if value is None else value
        if "cwd" in flags:
            flags["cwd"] = [os.path.join(os.getcwd(), os.path.expanduser(folder)) for folder in flags["cwd"]]
        command(flags=flags, **arguments)

    return with_flags(_TASK_FLAGS, with_task_flags)


@click.command()
@click.argument("prompt")
@click.option("--name", metavar="NAME", help="Name the task, for --after and for its window. Default: its id.")
@_with_task_flags
@json_option
@pass_context
def add(context: Context, prompt: str, name: str | None, flags: Flags, as_json: bool) -> None:
    """Add one task to the queue.

    In a git repository, the task gets a work tree of its own and lands on a branch, unless you give --on or --cwd. A
    PROMPT of - is read from stdin.

    \b
    Example:
      panewatch queue add 'Add retries'
      panewatch queue add 'Add retries' --name retries --on %1 --on %2 --unattended
    """
    spec = spec_for(msgspec.convert(flags, TaskKeys), prompt_text(prompt), name, find_folders(os.getcwd(), os.getcwd()))
    added = adding.add(context, [spec], offer_init=_init_offer(context, as_json))
    _see_off(context, added)
    print_task(context, _as_now(context, added)[0], as_json)


@click.command()
@click.argument("file", type=click.Path(allow_dash=True))
@click.option("--dry-run", is_flag=True, help="Print the tasks as they were understood, and add nothing.")
@_with_task_flags
@json_option
@pass_context
def load(context: Context, file: str, dry_run: bool, flags: Flags, as_json: bool) -> None:
    """Add the tasks of a to-do list to the queue.

    FILE is a Markdown list, in which each unticked box is a task. It can also be a TOML list (.toml), whose keys are
    the flags below, or GitHub issues as JSON (.json, or - for stdin). If one task has a mistake, none is added. Loading
    a list again adds what is new, and applies your edits.

    \b
    Example:
      panewatch queue load TODO.md --parallel 3
      gh issue list --json number,title,body | panewatch queue load -
    """
    listed = read_list(file, flags, TaskStore(context.root).read())
    if kept := [_as_typed(key, value) for key, value in listed.flags.items() if key not in flags]:
        context.tell(f"this list is under way, so the flags of its last load still apply: {' '.join(kept)}")
    if dry_run:
        _print_preview(context, listed, as_json)
    else:
        _load(context, listed, as_json)
    if not listed.specs:
        raise no_task(file)


def _load(context: Context, listed: TaskList, as_json: bool) -> None:
    loaded = loading.load(context, listed, _init_offer(context, as_json))
    if loaded.removed:
        names = one_line(", ".join(task.name for task in loaded.removed), 300)
        context.tell(f"removed, since their items are ticked or gone: {names}")
    if not listed.specs:
        return
    counts = {"added": len(loaded.added), "changed": len(loaded.changed), "left_alone": loaded.left_alone}
    counts |= {"removed": len(loaded.removed)} if listed.has_items else {}
    _see_off(context, loaded.added + loaded.changed)
    shown = listing.as_listed(context, _as_now(context, loaded.added + loaded.changed))
    if as_json:
        changes = ["added"] * counts["added"] + ["changed"] * counts["changed"]
        print_json([asdict(one) | {"change": how, "counts": counts} for one, how in zip(shown, changes, strict=True)])
    else:
        print_tasks(context, shown, as_json)
    context.tell(f"{_tally(counts)}.{' Next: panewatch queue wait' * any(one.branch for one in shown)}")


def _print_preview(context: Context, listed: TaskList, as_json: bool) -> None:
    entries, removed = loading.preview(context, listed)
    names = {task.task_id: task.name for task in TaskStore(context.root).read().tasks}
    rows = [
        (
            one.spec.name,
            one.change,
            list(dict.fromkeys(names.get(word, word) for word in one.spec.after)),
            one.spec.prompt,
        )
        for one in entries
    ]
    if as_json:
        gone = ((task.name, "removed", (), None) for task in removed)
        print_json([dict(zip(("name", "change", "after", "prompt"), row, strict=True)) for row in (*rows, *gone)])
    else:
        for name, change, after, prompt in rows:
            waits = f", after {', '.join(after)}" if after else ""
            print_text(f"{name} ({change.replace('_', ' ')}{waits})\n{quoted(prompt)}\n")
        for task in removed:
            print_text(f"{task.name} (removed)\n")
    counts = {"added": 0, "changed": 0, "left_alone": 0} | Counter(str(one.change) for one in entries)
    context.tell(f"this was a dry run. Without --dry-run: {_tally(counts | {'removed': len(removed)})}.")


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(
        f"{count} {what.replace('_', ' ')}" for what, count in counts.items() if count or what != "removed"
    )


def _as_typed(key: str, value: object) -> str:
    flag, values = f"--{key.replace('_', '-')}", value if isinstance(value, list | tuple) else [value]
    return flag if value is True else " ".join(shlex.join([flag, str(one)]) for one in values)


def _init_offer(context: Context, as_json: bool) -> OfferInit | None:
    def offer(folder: str) -> None:
        from watcher.cli.init import run_init

        with chdir(folder):
            run_init(context, yes=False, as_json=False)

    return offer if sys.stdin.isatty() and not as_json and not sign_of_agent(context) else None


def _see_off(context: Context, tasks: Sequence[Task]) -> None:
    """The tasks are stored by now, so Ctrl-C or a fault only ends the waiting."""
    try:
        first_task.await_first(context, tasks)
    except (KeyboardInterrupt, PanewatchError) as error:
        context.tell(f"the tasks were added, but none was seen to start. {error}".rstrip())
    if any(task.branch for task in tasks) and (attach := attach_command(context.address, context.caller_environ)):
        context.tell(f"the agents work in tmux windows. To see them: {attach}")


def _as_now(context: Context, tasks: Sequence[Task]) -> list[Task]:
    now = {task.task_id: task for task in TaskStore(context.root).read().tasks}
    return [now.get(task.task_id, task) if task.branch else task for task in tasks]

"""`prune`."""

import sys

import click

from watcher.cli.options import Duration, json_option, pass_context
from watcher.cli.output import print_json, print_table, print_text
from watcher.context import Context
from watcher.errors import StorageError
from watcher.operations.admin.prune import Pruning, carry_out, plan
from watcher.text import brief_duration, one_line


@click.command()
@click.option("--older-than", type=Duration(), default="30d", help="Remove what ended this long ago. Default: 30d.")
@click.option("--yes", is_flag=True, help="Remove without asking.")
@json_option
@pass_context
def prune(context: Context, older_than: float, yes: bool, as_json: bool) -> None:
    """Remove old finished jobs and tasks, their files and old logs.

    A job's report folders, and panewatch's copies of its prompts and reports, go with it. It keeps jobs that are
    active, have an unsent notification or cannot be read. It lists what it would remove, and then asks. In a script, or
    with --json, it removes nothing unless you give --yes.

    \b
    Example:
      panewatch prune --older-than 14d
    """
    pruning = plan(context, older_than)
    found = bool(pruning.jobs or pruning.logs or pruning.clean_trees or pruning.tasks)
    if not as_json:
        _list(pruning, context.clock.now().wall)
    can_ask = found and not as_json and sys.stdin.isatty() and sys.stdout.isatty()
    if yes or (can_ask and click.confirm(f"Remove {_count(pruning)}?", err=True)):
        pruning = carry_out(context, pruning)
    if as_json:
        print_json(pruning)
    if not found:
        context.tell(f"there is nothing to remove that is older than {brief_duration(older_than)}.")
    elif pruning.removed:
        context.tell(f"removed {_count(pruning)}.")
    else:
        context.tell("nothing was removed." if can_ask else f"nothing was removed. --yes removes {_count(pruning)}.")
    if pruning.failures:
        raise StorageError("\n".join(pruning.failures))


def _list(pruning: Pruning, now: float) -> None:
    rows = [
        (
            job.job_id,
            job.status,
            f"{brief_duration(now - job.ended_at)} ago",
            one_line(job.summary, 24),
            "\n".join(job.work_dirs),
        )
        for job in pruning.jobs
    ]
    if rows:
        print_table(("JOB", "STATUS", "ENDED", "PROMPT", "REPORT FOLDERS"), rows)
    for line in (*pruning.logs, *pruning.clean_trees, *(f"branch {name}" for name in pruning.branches)):
        print_text(line)


def _count(pruning: Pruning) -> str:
    counts = {"job": len(pruning.jobs), "log file": len(pruning.logs)}
    others = {"task": pruning.tasks, "kept branch": pruning.branches, "clean checkout": pruning.clean_trees}
    counts |= {noun: len(found) for noun, found in others.items() if found}
    return " and ".join(
        f"{count} {noun}{'' if count == 1 else 'es' if noun.endswith('ch') else 's'}" for noun, count in counts.items()
    )

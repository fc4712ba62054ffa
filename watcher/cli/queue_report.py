"""`queue report`."""

import click

from watcher.cli.options import json_option, pass_context
from watcher.cli.output import print_result
from watcher.context import Context
from watcher.operations.review.queue_report import queue_report


@click.command()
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

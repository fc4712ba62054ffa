"""`events`."""

from typing import Any

import click

from watcher.cli.options import json_option, pass_context
from watcher.cli.output import about_job, print_journal
from watcher.operations.context import Context


@click.command()
@click.option("--job", "job_id", metavar="JOB", help="Only this job's.")
@click.option("--follow", "-f", is_flag=True, help="Keep printing new ones.")
@json_option
@pass_context
def events(context: Context, job_id: str | None, follow: bool, as_json: bool) -> None:
    """Print the notifications that the watcher has sent.

    Delivery is at least once, in order per job; job_id and seq identify a duplicate.

    \b
    Example:
      panewatch events --follow --json
    """
    print_journal(context.root.events, about_job(job_id), summarise_event, as_json, follow)


def summarise_event(line: dict[str, Any]) -> str:
    subject = f"{line.get('job_id') or '-':8}  {line.get('pane')!s:4}"
    return f"{subject}  {line.get('event')}  {line.get('detail') or ''}".rstrip()

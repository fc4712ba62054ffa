"""`shadow`."""

from typing import Any

import click

from watcher.cli.options import json_option, pass_context
from watcher.cli.output import about_job, print_journal
from watcher.operations.context import Context


@click.group()
def shadow() -> None:
    """Review what the gate has decided.

    \b
    Example:
      panewatch shadow log
    """


@shadow.command()
@click.option("--job", "job_id", metavar="JOB", help="Only this job's.")
@click.option("--follow", "-f", is_flag=True, help="Keep printing new lines.")
@json_option
@pass_context
def log(context: Context, job_id: str | None, follow: bool, as_json: bool) -> None:
    """Print each change of a verdict. The JSON has the whole evidence.

    \b
    Example:
      panewatch shadow log --job 3fa9
    """
    print_journal(context.root.shadow, about_job(job_id), _summarise, as_json, follow)


def _summarise(line: dict[str, Any]) -> str:
    holds = [found["reason"] for found in line.get("conditions", {}).values() if found["result"] != "pass"]
    ending = f"  (ended as {line.get('status')})" if line.get("event") == "outcome" else ""
    return f"{line.get('job_id')}/{line.get('attempt_id')}  {line.get('verdict')}  {', '.join(holds)}".rstrip() + ending

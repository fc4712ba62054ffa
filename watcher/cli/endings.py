"""`accept`, `complete`, `cancel` and `finalize`."""

import click

from watcher.cli.options import job_argument, json_option, pass_context
from watcher.cli.output import print_job
from watcher.context import Context
from watcher.operations.jobs import endings
from watcher.operations.jobs.records import find_job


@click.command()
@job_argument
@json_option
@pass_context
def accept(context: Context, job_id: str, as_json: bool) -> None:
    """Complete a job that the gate approves.

    The pane is observed and the report hashed once more. If a condition no longer passes, it exits 3.

    \b
    Example:
      panewatch accept 3fa9c21e
    """
    print_job(endings.accept(context, find_job(context, job_id)), as_json)


@click.command()
@job_argument
@click.option("--reason", required=True, metavar="TEXT", help="Why; it goes into the audit log.")
@json_option
@pass_context
def complete(context: Context, job_id: str, reason: str, as_json: bool) -> None:
    """Complete a job whatever the gate says.

    \b
    Example:
      panewatch complete 3fa9c21e --reason 'read the diff myself'
    """
    print_job(endings.complete(context, find_job(context, job_id), reason), as_json)


@click.command()
@job_argument
@click.option("--reason", metavar="TEXT", help="Why; it goes into the audit log.")
@json_option
@pass_context
def cancel(context: Context, job_id: str, reason: str | None, as_json: bool) -> None:
    """Cancel a job, and interrupt its agent.

    \b
    Example:
      panewatch cancel 3fa9c21e
    """
    done = endings.cancel(context, find_job(context, job_id), reason)
    print_job(done.job, as_json, stopped=done.stopped)
    if done.stopped is None:
        context.tell("the job was cancelled before, so its pane was left alone.")
    elif done.stopped:
        context.tell("the stop is confirmed.")
    else:
        context.tell(f"the stop is not confirmed: {done.why_not}. Look at pane {done.job.binding.pane}.")


@click.command()
@job_argument
@json_option
@pass_context
def finalize(context: Context, job_id: str, as_json: bool) -> None:
    """End a loop whose iterations are spent, as an error.

    \b
    Example:
      panewatch finalize 3fa9c21e
    """
    print_job(endings.finalize(context, find_job(context, job_id)), as_json)

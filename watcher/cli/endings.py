"""`accept`, `complete`, `cancel` and `finalize`."""

import sys

import click

from watcher.cli.completion import complete_job
from watcher.cli.options import job_argument, json_option, pass_context
from watcher.cli.output import print_job, print_json
from watcher.context import Context
from watcher.errors import BadInput, PanewatchError
from watcher.operations.authority import refuse_agents
from watcher.operations.jobs import endings
from watcher.operations.jobs.public_json import printed
from watcher.operations.jobs.records import find_job


@click.command()
@job_argument
@click.option("--without", multiple=True, metavar="NAME", help="Excuse this failed requirement. Agents cannot.")
@json_option
@pass_context
def accept(context: Context, job_id: str, without: tuple[str, ...], as_json: bool) -> None:
    """Complete a job that the gate approves.

    It first looks at the pane and the report once more. If the gate no longer approves, it exits 3.

    \b
    Example:
      panewatch accept 3fa9c21e
      panewatch accept 3fa9c21e --without lint
    """
    job = find_job(context, job_id)
    if len(without) > 1:
        raise BadInput("--without excuses one requirement. For more, use `panewatch complete --reason`.")
    if without:
        refuse_agents(context, "accept --without")
    print_job(endings.accept_without(context, job, without[0]) if without else endings.accept(context, job), as_json)


@click.command()
@job_argument
@click.option("--reason", required=True, metavar="TEXT", help="Say why, for the audit log.")
@json_option
@pass_context
def complete(context: Context, job_id: str, reason: str, as_json: bool) -> None:
    """Complete a job on your own word, whatever the gate says.

    \b
    Example:
      panewatch complete 3fa9c21e --reason 'read the diff myself'
    """
    print_job(endings.complete(context, find_job(context, job_id), reason), as_json)


@click.command()
@click.argument("job_ids", nargs=-1, required=True, metavar="JOB...", shell_complete=complete_job)
@click.option("--reason", metavar="TEXT", help="Say why, for the audit log.")
@json_option
@pass_context
def cancel(context: Context, job_ids: tuple[str, ...], reason: str | None, as_json: bool) -> None:
    """Cancel jobs, and interrupt their agents.

    If one of the ids is wrong, no job is cancelled. If one job cannot be cancelled, the others still are.

    \b
    Example:
      panewatch cancel 3fa9c21e 77b0
    """
    named = dict.fromkeys(find_job(context, job_id).job_id for job_id in job_ids)
    cancelled, exit_code = [], 0
    for job_id in named:
        try:
            done = endings.cancel(context, find_job(context, job_id), reason)
        except PanewatchError as error:
            context.tell(str(error))
            exit_code = exit_code or error.exit_code
            continue
        cancelled.append(printed(done.job).with_fields(stopped=done.stopped))
        if not as_json:
            print_job(done.job, as_json=False)
        which = f"job {job_id}: " if len(named) > 1 else ""
        if done.stopped is None:
            context.tell(f"{which}the job was cancelled before, so its pane was left alone.")
        elif done.stopped:
            context.tell(f"{which}its agent has stopped.")
        else:
            context.tell(
                f"{which}its agent may still be running: {done.why_not}. Look at pane {done.job.binding.pane}."
            )
    if as_json and (cancelled or len(job_ids) > 1):
        print_json(cancelled if len(job_ids) > 1 else cancelled[0])
    sys.exit(exit_code)


@click.command()
@job_argument
@json_option
@pass_context
def finalize(context: Context, job_id: str, as_json: bool) -> None:
    """End a loop job that has used all its iterations, as an error.

    \b
    Example:
      panewatch finalize 3fa9c21e
    """
    print_job(endings.finalize(context, find_job(context, job_id)), as_json)

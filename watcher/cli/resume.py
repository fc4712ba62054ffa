"""`resume`."""

import sys

import click

from watcher.cli.completion import complete_job
from watcher.cli.options import json_option, pass_context
from watcher.cli.output import print_json, print_text
from watcher.context import Context
from watcher.errors import BadInput
from watcher.operations.admin import resuming
from watcher.operations.daemon import ensure_watcher
from watcher.operations.jobs.records import find_job


@click.command()
@click.argument("job_ids", nargs=-1, metavar="[JOB]...", shell_complete=complete_job)
@click.option("--all", "everything", is_flag=True, help="Resume every active job whose agent is gone.")
@json_option
@pass_context
def resume(context: Context, job_ids: tuple[str, ...], everything: bool, as_json: bool) -> None:
    """Continue jobs after a restart of tmux or the machine.

    Each job gets a new window in its folder. Its agent is started there on the same session, with the same flags and
    environment. A job that the gate had approved is skipped. It exits 3 if a job could not be resumed.

    \b
    Example:
      panewatch resume --all
    """
    if bool(job_ids) == everything:
        raise BadInput("name jobs, or give --all. `panewatch jobs --status running` lists them.")
    jobs = resuming.stopped_jobs(context) if everything else [find_job(context, job_id) for job_id in job_ids]
    results = []
    for job_id in dict.fromkeys(job.job_id for job in jobs):
        results.append(one := resuming.resume(context, find_job(context, job_id)))
        if not as_json:
            print_text("  ".join(filter(None, (one.job_id, one.outcome, one.pane, one.reason))))
    if as_json:
        print_json(results)
    if not results:
        context.tell("no active job has lost its agent.")
    if any(one.outcome == "resumed" for one in results):
        ensure_watcher(context)
    sys.exit(3 if any(one.outcome == "failed" for one in results) else 0)

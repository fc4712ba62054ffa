"""`wait`."""

import sys
from collections.abc import Sequence
from typing import NoReturn, get_args

import click

from policy.jobs import Job
from watcher.cli.options import Duration, json_option, pass_context
from watcher.cli.output import print_job, print_json
from watcher.operations import waiting
from watcher.operations.context import Context
from watcher.operations.daemon import ensure_watcher
from watcher.operations.records import describe, find_job


@click.command()
@click.argument("job_ids", nargs=-1, required=True, metavar="JOB...")
@click.option("--until", type=click.Choice(get_args(waiting.Until)), default="terminal", help="What to wait for.")
@click.option(
    "--timeout", "timeout_seconds", type=Duration(none_allowed=True), help="Give up after this, with exit 124."
)
@json_option
@pass_context
def wait(
    context: Context, job_ids: tuple[str, ...], until: waiting.Until, timeout_seconds: float | None, as_json: bool
) -> None:
    """Wait until jobs end, or one needs a person.

    Exits 0 when all completed, 1 when one ended in error or cancelled, and 4 when one needs a person.

    \b
    Example:
      panewatch wait 3fa9c21e --timeout 30m && panewatch result 3fa9c21e
    """
    jobs = [find_job(context, job_id) for job_id in job_ids]
    if any(job.active for job in jobs):
        ensure_watcher(context)
    wait_and_exit(context, jobs, as_json, until, timeout_seconds)


def wait_and_exit(
    context: Context,
    jobs: Sequence[Job],
    as_json: bool,
    until: waiting.Until = "terminal",
    timeout_seconds: float | None = None,
) -> NoReturn:
    results = waiting.wait(context, jobs, until, timeout_seconds)
    exit_code = waiting.exit_code(results)
    if as_json:
        described = [{**describe(one.job), "outcome": one.outcome, "needs_person": one.need} for one in results]
        print_json(described[0] if len(jobs) == 1 else described)
    for one in results:
        job_id = one.job.job_id
        if not as_json:
            print_job(one.job, as_json=False)
        if one.need:
            context.say(f"job {job_id} needs a person. {one.need.sentence} Next: {one.need.command}")
        elif one.outcome == "timeout" and exit_code == waiting.EXIT_CODES["timeout"]:
            context.say(f"the time ran out. `panewatch explain {job_id}` says what the job waits for.")
    sys.exit(exit_code)

"""`wait`."""

import sys
from collections.abc import Sequence
from typing import NoReturn, get_args

import click

from policy.jobs.record import Job
from watcher.cli.completion import complete_job, complete_pane
from watcher.cli.options import Duration, json_option, pass_context
from watcher.cli.output import agents_words, print_job, print_json, print_text
from watcher.cli.task_output import print_tasks
from watcher.context import Context
from watcher.errors import BadInput
from watcher.operations.daemon import ensure_watcher, require_same_version
from watcher.operations.jobs import waiting
from watcher.operations.jobs.public_json import printed
from watcher.operations.jobs.records import find_job, named_task
from watcher.operations.panes import turn_waiting
from watcher.operations.queue.listing import EXIT_CODES, wait_for_tasks


@click.command()
@click.argument("job_ids", nargs=-1, metavar="[JOB]...", shell_complete=complete_job)
@click.option(
    "--pane",
    "panes",
    metavar="PANE",
    multiple=True,
    shell_complete=complete_pane,
    help="Wait for a turn's end in this pane instead. It may be repeated.",
)
@click.option(
    "--until",
    type=click.Choice(get_args(waiting.Until)),
    default="terminal",
    help="Wait for the job's end (the default), the gate's approval, or a dialog.",
)
@click.option(
    "--timeout", "timeout_seconds", type=Duration(none_allowed=True), help="Stop waiting after this long, and exit 124."
)
@json_option
@pass_context
def wait(
    context: Context,
    job_ids: tuple[str, ...],
    panes: tuple[str, ...],
    until: waiting.Until,
    timeout_seconds: float | None,
    as_json: bool,
) -> None:
    """Wait until jobs end, or one of them needs you.

    It exits 0 when all are completed, 1 when one ended in an error or was cancelled, and 4 when one needs you. If you
    name tasks, it waits until each has landed or failed.

    With --pane, it exits 0 when each agent's turn has ended, and 4 when one shows a dialog or exits. An idle agent gets
    five seconds to start a turn. After that, its turn counts as over.

    \b
    Example:
      panewatch wait 3fa9c21e --timeout 30m && panewatch result 3fa9c21e
      panewatch wait --pane %3 --pane %5
    """
    if bool(job_ids) == bool(panes):
        raise BadInput("name either jobs or --pane. `panewatch wait --help` has an example of each.")
    if panes:
        if until != "terminal":
            raise BadInput("--until is for jobs. With --pane, a dialog gives exit 4.")
        _wait_for_turns(context, panes, timeout_seconds, as_json)
    tasks = [named_task(context, word) for word in job_ids] if until == "terminal" else []
    if any(tasks):
        if not all(tasks):
            raise BadInput("name either jobs or tasks, and not both. A task goes on after its job has ended.")
        outcome, listed = wait_for_tasks(context, timeout_seconds, named={task.task_id for task in tasks if task})
        print_tasks(context, listed, as_json)
        sys.exit(EXIT_CODES[outcome])
    jobs = [find_job(context, job_id) for job_id in job_ids]
    if any(job.active for job in jobs):
        if until == "approved":  # It is read from the watcher's state, which another version may write differently.
            require_same_version(context)
        ensure_watcher(context)
    wait_and_exit(context, jobs, as_json, until, timeout_seconds)


def _wait_for_turns(context: Context, targets: Sequence[str], timeout_seconds: float | None, as_json: bool) -> NoReturn:
    panes = [context.connect(context.address).resolve(target) for target in targets]
    ensure_watcher(context)
    ends = turn_waiting.wait_for_turns(context, panes, timeout_seconds)
    exit_code = turn_waiting.exit_code(ends)
    if as_json:
        print_json(ends[0] if len(ends) == 1 else ends)
    for end in ends:
        pane, goes_on = end.pane, end.outcome == "timeout" and exit_code != turn_waiting.EXIT_CODES["timeout"]
        if not as_json:
            print_text("  ".join(filter(None, (pane, end.state if goes_on else end.outcome, end.setback))))
        if end.needs_person:
            context.tell(f"pane {pane} needs you. {end.needs_person.sentence} Next: {end.needs_person.command}")
        elif end.outcome == "timeout" and not goes_on:
            context.tell(f"the time ran out. Pane {pane} is {end.state}.")
    sys.exit(exit_code)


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
        described = [
            printed(one.job).with_fields(outcome=one.outcome, needs_person=one.need, last_words=one.last_words)
            for one in results
        ]
        print_json(described[0] if len(jobs) == 1 else described)
    for one in results:
        job_id = one.job.job_id
        if not as_json:
            print_job(one.job, as_json=False)
        if one.last_words:
            click.echo(agents_words(one.last_words), err=True)
        if one.need:
            context.tell(f"job {job_id} needs you. {one.need.sentence} Next: {one.need.command}")
        elif one.outcome == "timeout" and exit_code == waiting.EXIT_CODES["timeout"]:
            context.tell(f"the time ran out. `panewatch explain {job_id}` says what the job waits for.")
    sys.exit(exit_code)

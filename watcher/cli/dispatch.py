"""The commands that type a prompt: `dispatch`, `retry`, `redispatch` and `say`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from policy.jobs.options import JobOptions
from policy.jobs.record import Job
from watcher.cli.completion import complete_pane
from watcher.cli.job_options import MAX_COUNT, with_job_options
from watcher.cli.options import (
    Duration,
    job_argument,
    json_option,
    pane_argument,
    pass_context,
    prompt_text,
    target_argument,
)
from watcher.cli.output import print_job, print_json
from watcher.cli.wait import wait_and_exit
from watcher.context import Context
from watcher.operations.daemon import ensure_watcher
from watcher.operations.jobs import dispatch as starting
from watcher.operations.jobs import followup
from watcher.operations.jobs.records import find_job
from watcher.operations.jobs.send_prompt import PromptMismatch
from watcher.operations.panes import turns

when_idle_option = click.option(
    "--when-idle",
    "when_idle_seconds",
    type=Duration(),
    help="Wait this long for a busy pane. Default: 10s, or 10m if its last job has only just ended.",
)
wait_option = click.option("--wait", is_flag=True, help="Then wait until the job ends or needs you.")
other_pane_option = click.option("--pane", shell_complete=complete_pane, help="Use this pane, not the last one.")


@click.command()
@pane_argument
@click.argument("prompt")
@click.option("--id", "job_id", help="Give the job this id: 8 hex digits or a UUID. A repeat sends nothing.")
@with_job_options
@when_idle_option
@wait_option
@json_option
@pass_context
def dispatch(
    context: Context,
    pane: str,
    prompt: str,
    job_id: str | None,
    when_idle_seconds: float | None,
    wait: bool,
    as_json: bool,
    job_options: JobOptions,
) -> None:
    """Give a job to the agent in a pane.

    PANE is a pane's id from `panewatch panes`, or any other tmux target. Give - as PROMPT to read up to 8 MB from
    stdin. It exits 4 if nothing shows that the agent took the prompt.

    \b
    Example:
      panewatch dispatch %1 'Fix the flaky test' --require changes --require 'check:make test' --wait
    """
    with _garbling(context, as_json):
        job = starting.dispatch(context, pane, prompt_text(prompt), job_options, job_id, when_idle_seconds)
    _delivered(context, job, wait, as_json)


@click.command()
@job_argument
@other_pane_option
@when_idle_option
@wait_option
@json_option
@pass_context
def retry(
    context: Context, job_id: str, pane: str | None, when_idle_seconds: float | None, wait: bool, as_json: bool
) -> None:
    """Start a new attempt at a job whose agent has stopped.

    \b
    Example:
      panewatch retry 3fa9c21e
    """
    with _garbling(context, as_json):
        job = starting.retry(context, find_job(context, job_id), pane, when_idle_seconds)
    _delivered(context, job, wait, as_json)


@click.command()
@job_argument
@click.argument("prompt", required=False)
@click.option(
    "--iteration",
    type=click.IntRange(0, MAX_COUNT),
    required=True,
    metavar="N",
    help="The new iteration's number, which must be higher than the last. The first was 1.",
)
@other_pane_option
@when_idle_option
@wait_option
@json_option
@pass_context
def redispatch(
    context: Context,
    job_id: str,
    prompt: str | None,
    iteration: int,
    pane: str | None,
    when_idle_seconds: float | None,
    wait: bool,
    as_json: bool,
) -> None:
    """Start the next iteration of a loop or discuss job.

    If you give no PROMPT, the agent gets the last one again.

    \b
    Example:
      panewatch redispatch 3fa9c21e --iteration 2 'Address the review in review.md'
    """
    text = None if prompt is None else prompt_text(prompt)
    with _garbling(context, as_json):
        job = starting.redispatch(context, find_job(context, job_id), iteration, text, pane, when_idle_seconds)
    _delivered(context, job, wait, as_json)


@click.command()
@target_argument
@click.argument("text")
@click.option(
    "--when-idle",
    "when_idle_seconds",
    type=Duration(),
    default="10s",
    help="Wait this long for a busy pane. Default: 10s.",
)
@json_option
@pass_context
def say(context: Context, target: str, text: str, when_idle_seconds: float, as_json: bool) -> None:
    """Send a follow-up to a running job, or a prompt to a pane.

    If the agent has already sealed the job's report, it must seal it again afterwards. A target made only of hex digits
    always means a job. Give - as TEXT to read it from stdin.

    \b
    Example:
      panewatch say 3fa9c21e 'Use Postgres, then finish the job'
      panewatch say %3 'Stripe'
    """
    if job := turns.job_to_say_to(context, target):
        print_job(followup.say(context, job, prompt_text(text), when_idle_seconds), as_json)
        return
    said = turns.say(context, target, prompt_text(text), when_idle_seconds)
    if said.job_id:
        print_job(find_job(context, said.job_id), as_json)
    elif as_json:
        print_json(said)
    else:
        context.tell(f"the agent took the prompt. `panewatch wait --pane {said.pane}` waits for its turn to end.")


@contextmanager
def _garbling(context: Context, as_json: bool) -> Iterator[None]:
    """The agent got other words than ours, but it has the job, so that is printed and watched all the same."""
    try:
        yield
    except PromptMismatch as error:
        ensure_watcher(context)
        print_job(error.job, as_json)
        raise


def _delivered(context: Context, job: Job, wait: bool, as_json: bool) -> None:
    ensure_watcher(context)
    if job.status == "pending":
        print_job(job, as_json)
        context.tell(
            f"nothing shows yet that the agent took the prompt, and it will not be pasted again. "
            f"Look at pane {job.binding.pane}; then run `panewatch retry {job.job_id}` or `panewatch cancel "
            f"{job.job_id}`."
        )
        sys.exit(4)
    if wait:
        context.tell(f"waiting for job {job.job_id}.")
        wait_and_exit(context, [job], as_json)
    print_job(job, as_json)

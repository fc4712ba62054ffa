"""The flags that `dispatch`, `queue add` and `queue load` share."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, get_args

import click

from policy.jobs.options import MAX_MENDS, JobOptions
from policy.jobs.record import JobType
from watcher.checks.requirements import FORMS
from watcher.cli.options import Duration

MAX_COUNT = 1_000_000

JOB_FLAGS = (
    click.option(
        "--type",
        type=click.Choice(get_args(JobType)),
        default="direct",
        help="A loop or discuss job can be given further iterations with `redispatch`. Default: direct.",
    ),
    click.option(
        "--max-iterations", type=click.IntRange(1, MAX_COUNT), metavar="N", help="Limit a loop to N iterations."
    ),
    click.option(
        "--timeout",
        "timeout_seconds",
        type=Duration(none_allowed=True),
        default="4h",
        help="End the job after this long, or never with `none`. Default: 4h.",
    ),
    click.option(
        "--require",
        multiple=True,
        metavar="CHECK",
        help="Require this as well as what .panewatch.toml requires. Only the gate can then complete the job. "
        f"Choose from: {FORMS}.",
    ),
    click.option(
        "--without",
        multiple=True,
        metavar="NAME",
        help="Leave out this requirement of .panewatch.toml, or the whole file with `all`. An agent cannot use this.",
    ),
    click.option("--allow-background", is_flag=True, help="Let the job leave something running, such as a server."),
    click.option(
        "--mend",
        type=click.IntRange(0, MAX_MENDS),
        metavar="N",
        help="Nudge the agent up to N times if it stops before the job is done, and wait for usage limits to reset.",
    ),
    click.option(
        "--unattended",
        is_flag=True,
        help="Nudge the agent up to 3 times, and complete the job as soon as the gate approves, with no `accept`.",
    ),
)


def with_job_options(command: Callable[..., None]) -> Callable[..., None]:
    """Hands the command one argument, `job_options`."""

    @wraps(command)
    def with_job_options(**arguments: Any) -> None:
        command(
            job_options=JobOptions(**{name: arguments.pop(name) for name in JobOptions.__struct_fields__}), **arguments
        )

    return with_flags(JOB_FLAGS, with_job_options)


def with_flags(flags: Sequence[Callable[..., Any]], command: Callable[..., None]) -> Callable[..., None]:
    for flag in reversed(flags):
        command = flag(command)
    return command

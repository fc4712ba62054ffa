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
        help="loop and discuss can be redispatched.",
    ),
    click.option("--max-iterations", type=click.IntRange(1, MAX_COUNT), metavar="N", help="The budget of a loop."),
    click.option(
        "--timeout",
        "timeout_seconds",
        type=Duration(none_allowed=True),
        default="4h",
        help="The deadline, or none [4h].",
    ),
    click.option(
        "--require",
        multiple=True,
        metavar="CHECK",
        help=f"Besides the project's `require`. One of: {FORMS}. With any, only the gate completes the job.",
    ),
    click.option(
        "--without",
        multiple=True,
        metavar="NAME",
        help="Leave out one of the project's requirements, or `all` for its whole file. An agent cannot use this.",
    ),
    click.option(
        "--allow-background", is_flag=True, help="Background work that the job leaves running does not hold it."
    ),
    click.option(
        "--mend",
        type=click.IntRange(0, MAX_MENDS),
        metavar="N",
        help="Let the watcher nudge a stalled agent N times, and wait out limits.",
    ),
    click.option(
        "--unattended", is_flag=True, help="--mend 3, and complete it without `accept` once the gate approves."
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

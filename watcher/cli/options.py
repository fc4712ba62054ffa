"""What the commands share: the context, and the kinds of argument."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from watcher.cli.completion import complete_job, complete_pane

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
job_argument = click.argument("job_id", metavar="JOB", shell_complete=complete_job)
pane_argument = click.argument("pane", shell_complete=complete_pane)
target_argument = click.argument("target", metavar="JOB|TASK|PANE", shell_complete=complete_job)
job_filter = click.option("--job", "job_id", metavar="JOB", shell_complete=complete_job, help="Show only this job.")
follow_option = click.option("--follow", "-f", is_flag=True, help="Keep printing new lines.")


def pass_context(command: Callable[..., None]) -> Callable[..., None]:
    """Hands the command an operations Context as its first argument, once config.toml has been found sound."""

    @wraps(command)
    def with_context(**arguments: object) -> None:
        context = click.get_current_context().find_root().obj.context()
        context.config  # noqa: B018
        command(context, **arguments)

    return with_context


class Duration(click.ParamType[float | None]):
    name = "duration"

    def __init__(self, none_allowed: bool = False) -> None:
        self._none_allowed = none_allowed

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float | None:
        from watcher.config import parse_duration

        return None if self._none_allowed and str(value).lower() == "none" else parse_duration(str(value))


def prompt_text(argument: str) -> str:
    """The argument itself, or stdin for `-`."""
    from watcher.operations.jobs.footer import MAX_PROMPT_BYTES, check_prompt_size

    if argument != "-":
        return argument
    data = sys.stdin.buffer.read(MAX_PROMPT_BYTES + 1)
    check_prompt_size(len(data))
    return data.decode("utf-8-sig", errors="surrogateescape")

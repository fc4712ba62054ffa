"""`spawn`."""

import sys

import click

from watcher.cli.options import Duration, json_option, pass_context
from watcher.cli.output import print_result
from watcher.context import Context


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.option("--cwd", default=".", metavar="DIR", help="Start in this folder. Default: the current one.")
@click.option("--agent", metavar="NAME", help="Use this profile, if the command's name does not show the agent.")
@click.option("--timeout", "seconds", type=Duration(), default="60s", help="Exit 124 after this long. Default: 60s.")
@json_option
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- CMD...")
@pass_context
def spawn(
    context: Context, cwd: str, agent: str | None, seconds: float, as_json: bool, command: tuple[str, ...]
) -> None:
    """Start an agent in a new window, and print its pane.

    The agent starts as it would with `panewatch run`, with tmux's environment and your PATH. The command returns once
    the agent is idle or shows a dialog.

    \b
    Example:
      pane=$(panewatch spawn --cwd ../review -- codex) && panewatch dispatch "$pane" 'Review the branch'
    """
    from watcher.operations.panes import spawn as spawning

    row = spawning.spawn(context, command, cwd, agent, seconds)
    print_result(row, row.pane, as_json)
    if row.state == "blocked":
        context.tell(f"a dialog waits in {row.pane}, and must be answered before any job. See `panewatch panes`.")
    elif row.state != "idle":
        context.tell(f"the time ran out, and {row.pane} is still {row.state}. Look: `panewatch jump {row.pane}`.")
        sys.exit(124)

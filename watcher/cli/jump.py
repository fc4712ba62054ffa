"""`jump`."""

import click

from watcher.cli.completion import complete_pane
from watcher.cli.options import json_option, pass_context
from watcher.cli.output import print_json
from watcher.context import Context
from watcher.operations.panes import jump as operation

_NOBODY = "no pane waits for you."


@click.command()
@click.argument("pane", required=False, shell_complete=complete_pane)
@click.option("--announce", is_flag=True, help="If no pane waits, also say so in tmux's status line.")
@json_option
@pass_context
def jump(context: Context, pane: str | None, announce: bool, as_json: bool) -> None:
    """Go to the pane that has waited longest for you, or to PANE.

    A pane waits when it shows a dialog, or when its job needs you. If none waits, it goes to the oldest finished turn
    that you have not seen.

    \b
    Example:
      panewatch jump
      panewatch jump %3
    """
    reached = operation.jump(context, pane)
    if as_json:
        print_json({"pane": reached})
    if reached is None:
        context.tell(_NOBODY)
        if announce:
            context.connect(context.address).announce(f"panewatch: {_NOBODY}")

"""`console`."""

import os
from contextlib import ExitStack
from dataclasses import replace

import click

from watcher.cli.options import pass_context
from watcher.cli.output import print_text
from watcher.context import Context
from watcher.errors import BadInput
from watcher.operations import daemon
from watcher.panes.connect import in_popup


@click.command()
@click.option("--broker", "url", metavar="URL", help="Also show this MQTT broker's hosts. Default: config.toml.")
@pass_context
def console(context: Context, url: str | None) -> None:
    """See every agent live, and answer those that wait for you.

    Running `panewatch` alone at a terminal does the same. Press ? to see the keys.

    \b
    Example:
      tmux display-popup -E -w 90% -h 90% panewatch console
    """
    if not (os.isatty(0) and os.isatty(1) and os.isatty(2)):
        raise BadInput("the console needs a terminal. For a script, use `panewatch panes --json`.")
    from watcher.console.app import Console
    from watcher.operations.admin.fleet import live_fleet

    with ExitStack() as stack:
        if fleet := live_fleet(context, url):
            stack.callback(fleet.close)
        news: list[str] = []
        daemon.ensure_watcher(replace(context, tell=news.append))
        # A popup would hide the pane that was jumped to.
        app = Console(context, fleet, leave_on_jump=in_popup())
        stack.callback(app.close)
        # The console has a standing line of its own for a watcher that was not to be started.
        app.tell("" if os.environ.get("MAM_AUTOSTART") == "0" else " ".join(news))
        # Without the mouse, the terminal's own selection can copy a command.
        app.run(mouse=False)
    if app.fault:
        raise app.fault
    if command := app.keys.last_command:
        print_text(command)

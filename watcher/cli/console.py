"""`console`."""

import click

from watcher.cli.options import pass_context
from watcher.operations.context import Context


@click.command()
@pass_context
def console(context: Context) -> None:
    """See every agent pane, and answer those that wait."""
    context.say("the console is being built.")

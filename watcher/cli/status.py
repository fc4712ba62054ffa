"""`status`."""

import click

from watcher.cli import quick_status
from watcher.cli.globals import Globals
from watcher.cli.options import json_option


@click.command()
@json_option
@click.pass_obj
def status(options: Globals, as_json: bool) -> None:
    """Print one short line for a status bar.

    It counts the agents that wait for you (with the longest wait), have an unread turn, are working, or are idle. It
    also counts failed tasks and jobs, and agents that exited; `panewatch digest` names them. It reads only what the
    watcher last wrote, and says so if no watcher runs.

    \b
    Example:
      panewatch status    # 1 waiting (3m), 1 unread, 2 working, 1 idle
    """
    quick_status.status(options.root, as_json)

"""`capture`."""

from pathlib import Path

import click

from watcher.cli.options import json_option, pane_argument, pass_context
from watcher.cli.output import print_json, print_text
from watcher.context import Context
from watcher.operations.panes.screens import capture_pane


@click.command()
@pane_argument
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@json_option
@pass_context
def capture(context: Context, pane: str, folder: Path, as_json: bool) -> None:
    """Save a pane's screen, to report that it was read wrongly.

    It writes the screen as plain text (.txt) and with its colours (.ansi), and saves the title and the cursor's
    position (.json). It never overwrites a file.

    \b
    Example:
      panewatch capture %1 shots/
    """
    captured = capture_pane(context, pane, folder)
    if as_json:
        print_json(captured)
    else:
        print_text("\n".join(captured.files))
        context.tell(f"{captured.pane} reads as {captured.state}. Check the files for secrets before you share them.")

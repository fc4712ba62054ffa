"""`classify`."""

import click

from watcher.cli.options import json_option, pass_context
from watcher.cli.output import print_json, print_text
from watcher.context import Context
from watcher.operations.panes.screens import classify_file


@click.command()
@click.option("--agent", required=True, metavar="NAME", help="The profile whose rules read the screens.")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@json_option
@pass_context
def classify(context: Context, agent: str, files: tuple[str, ...], as_json: bool) -> None:
    """Read saved screens, and name the rule that won.

    A FILE is plain (.txt) or styled (.ansi). The title and cursor come from a .json beside it, if there is one.

    \b
    Example:
      panewatch classify --agent claude shots/*.ansi
    """
    for file in files:
        result = classify_file(context, agent, file)
        if as_json:
            print_json(result)
        else:
            background = ", with background work" if result.background else ""
            print_text(f"{file}: {result.state}{background} ({result.rule or 'no rule matched'})")

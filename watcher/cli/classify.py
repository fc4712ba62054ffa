"""`classify`."""

import sys
from collections.abc import Iterator

import click

from watcher.cli.options import json_option, pass_context
from watcher.cli.output import print_json, print_text
from watcher.context import Context
from watcher.operations.panes.screens import Classified, classify_file


@click.command()
@click.option("--agent", required=True, metavar="NAME", help="The profile whose rules read the screens.")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@json_option
@pass_context
def classify(context: Context, agent: str, files: tuple[str, ...], as_json: bool) -> None:
    """Read saved screens, and name the rule that won.

    A FILE is plain (.txt) or styled (.ansi). The title and cursor come from a .json beside it, if there is one.
    The dialog, options and draft that were read are shown too, unless several files go to a pipe without --json.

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
            if len(files) == 1 or sys.stdout.isatty():
                for line in _what_was_read(result):
                    print_text(f"  {line}")


def _what_was_read(result: Classified) -> Iterator[str]:
    if dialog := result.dialog:
        yield f"dialog ({dialog.kind}{', cut' if dialog.cut else ''}):"
        yield from (f"  | {line}" for line in dialog.text.splitlines())
        for number, option in enumerate(dialog.options, 1):
            yield f"option {number}: {option.label} [{' '.join(option.keys) or 'cannot be chosen'}]"
        for command, choice in (("approve", dialog.approve), ("deny", dialog.deny)):
            yield f"{command}: {choice.label} [{' '.join(choice.keys)}]" if choice else f"{command}: no option fits"
    if result.draft:
        yield "draft:"
        yield from (f"  | {line}" for line in result.draft.splitlines())
    if result.setback:
        yield f"setback: {result.setback}"

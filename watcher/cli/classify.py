"""`classify`."""

import sys
from collections.abc import Iterator

import click

from watcher.cli.options import json_option, pass_context
from watcher.cli.output import print_json, print_text
from watcher.context import Context
from watcher.operations.panes.screens import Classified, classify_file


@click.command()
@click.option("--agent", required=True, metavar="NAME", help="Read the screens with this agent's profile.")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@json_option
@pass_context
def classify(context: Context, agent: str, files: tuple[str, ...], as_json: bool) -> None:
    """Show how panewatch reads saved screens, and by which rule.

    A FILE is a .txt or .ansi file, as `panewatch capture` saves them. The title and the cursor come from a .json file
    beside it, if there is one. It also shows the dialog, options and half-typed prompt that it found, unless several
    files go to a pipe without --json.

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
        yield f"stopped by:  {result.setback}"

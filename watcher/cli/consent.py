"""Showing what a command would change, and asking first."""

import sys

import click

from watcher.cli.output import print_text
from watcher.errors import BadInput
from watcher.text import printable

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


def show(text: str, as_json: bool, yes: bool) -> None:
    """Under --json it goes to stderr, if a person is about to be asked about it."""
    if not as_json:
        print_text(text)
    elif not yes and sys.stdin.isatty():
        click.echo(printable(text), err=True)


def agrees(question: str, yes: bool) -> bool:
    if not yes and not sys.stdin.isatty():
        raise BadInput("nothing was changed, since there is no terminal to ask at. Add --yes to go ahead.")
    return yes or click.confirm(question, err=True)

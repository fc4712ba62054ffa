"""`approve`, `deny` and `answer`."""

import os

import click

from watcher.cli.options import json_option, pane_argument, pass_context
from watcher.cli.output import print_job, print_result
from watcher.cli.panes import describe_dialog
from watcher.context import Context
from watcher.errors import Refused
from watcher.operations.panes import answers

dialog_option = click.option(
    "--dialog", "dialog_id", metavar="ID", help="Answer only if the pane still shows this dialog."
)


@click.command()
@pane_argument
@dialog_option
@click.option("--already-answered", is_flag=True, help="Send no key, and record that you answered in the pane.")
@json_option
@pass_context
def approve(context: Context, pane: str, dialog_id: str | None, already_answered: bool, as_json: bool) -> None:
    """Approve what an agent's dialog asks, this once.

    At a terminal it shows you the dialog and asks first, unless you give --dialog. If panewatch can read only a part of
    the dialog, it refuses, and you must answer in the pane.

    \b
    Example:
      panewatch approve %3 --dialog 9f2c41d07b6e
    """
    if already_answered:
        print_job(answers.already_answered(context, pane, dialog_id), as_json)
        return
    if dialog_id is None and os.isatty(0) and os.isatty(2):
        pane, dialog = answers.open_dialog(context, pane)
        click.echo(describe_dialog(pane, dialog), err=True)
        if not dialog.cut and not click.confirm("Approve it, this once?", err=True):
            raise Refused("nothing was sent. `panewatch deny` refuses the dialog.")
        dialog_id = dialog.id
    _report(answers.answer(context, pane, "approved", dialog_id), as_json)


@click.command()
@pane_argument
@dialog_option
@json_option
@pass_context
def deny(context: Context, pane: str, dialog_id: str | None, as_json: bool) -> None:
    """Refuse what an agent's dialog asks.

    \b
    Example:
      panewatch deny %3
    """
    _report(answers.answer(context, pane, "denied", dialog_id), as_json)


@click.command()
@pane_argument
@click.argument("option", required=False)
@click.option("--text", metavar="TEXT", help="Answer a question in your own words, in place of an OPTION.")
@dialog_option
@json_option
@pass_context
def answer(
    context: Context, pane: str, option: str | None, text: str | None, dialog_id: str | None, as_json: bool
) -> None:
    """Choose an option of an agent's dialog.

    OPTION is a label, the start of one, or its number in `panewatch panes`. If the question allows several choices,
    each answer selects or clears one of them, and the option Submit or Next ends the question.

    \b
    Example:
      panewatch answer %3 Postgres
      panewatch answer %3 --text "Whichever the tests use"
    """
    if option is None and text is None:
        raise click.UsageError("Missing argument 'OPTION'. Give one, or --text.")
    if option is not None and text is None and dialog_id is None and os.isatty(0) and os.isatty(2):
        pane, dialog, warning = answers.warning_for(context, pane, option)
        if warning and not click.confirm(f"Careful: {warning} Choose it all the same?", err=True):
            raise Refused("nothing was sent. `panewatch panes` lists the other options.")
        dialog_id = dialog.id
    _report(answers.answer(context, pane, "answered", dialog_id, option, text), as_json)


def _report(answered: answers.Answered, as_json: bool) -> None:
    shown = describe_dialog(answered.pane, answered.dialog).replace(" shows ", " showed ", 1)
    print_result(answered, f"{shown}\n{answered.how.capitalize()}: {answered.text or answered.option}", as_json)

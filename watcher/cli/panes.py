"""`panes`."""

import textwrap

import click

from policy.sightings import Dialog
from watcher.cli.options import json_option, pass_context
from watcher.cli.output import print_json, print_table, print_text
from watcher.context import Context
from watcher.operations.panes.listing import list_panes
from watcher.registry.state import PaneRow
from watcher.text import brief_duration


@click.command()
@click.option("--all", "everything", is_flag=True, help="Also list panes that have no agent.")
@json_option
@pass_context
def panes(context: Context, everything: bool, as_json: bool) -> None:
    """List the agents' panes, their states and their dialogs.

    \b
    Example:
      panewatch panes
    """
    rows = list_panes(context, everything)
    if as_json:
        print_json(rows)
    elif not rows:
        context.tell("no pane has an agent. Start one with `panewatch run -- claude`; --all lists every pane.")
    else:
        now = context.clock.now().wall
        print_table(("PANE", "WHERE", "AGENT", "STATE", "FOR", "JOB", "NOTE"), (_cells(row, now) for row in rows))
        for row in rows:
            if row.dialog:
                print_text(f"\n{describe_dialog(row.pane, row.dialog)}")


def describe_dialog(pane: str, dialog: Dialog) -> str:
    options = "".join(f"\n  {number}. {label}" for number, label in enumerate(dialog.options, 1))
    return f"{pane} shows dialog {dialog.id} ({dialog.kind}):\n{textwrap.indent(dialog.text, '  │ ', bool)}{options}"


def _cells(row: PaneRow, now: float) -> tuple[object, ...]:
    note = row.dialog.kind if row.dialog else "background work" if row.background else row.detail
    return row.pane, row.location, row.agent, row.state, row.since and brief_duration(now - row.since), row.job_id, note

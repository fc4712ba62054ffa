"""`panes`."""

import textwrap

import click

from policy.panes.approvals import CUT_NOTE, pane_only_note
from policy.panes.observations import Dialog
from watcher.cli.options import json_option, pass_context
from watcher.cli.output import print_json, print_table, print_text
from watcher.context import Context
from watcher.operations.panes.listing import list_panes
from watcher.registry.state import PaneRow
from watcher.text import brief_duration, one_line

_NAME_CHARS = 20


@click.command()
@click.option("--all", "everything", is_flag=True, help="Also list panes that have no agent.")
@json_option
@pass_context
def panes(context: Context, everything: bool, as_json: bool) -> None:
    """List the agents, their states, dialogs and last words.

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
        print_table(
            ("PANE", "WHERE", "BRANCH", "AGENT", "STATE", "FOR", "JOB", "NOTE"), (_cells(row, now) for row in rows)
        )
        for row in rows:
            if row.dialog:
                print_text(f"\n{describe_dialog(row.pane, row.dialog)}")


def describe_dialog(pane: str, dialog: Dialog) -> str:
    lines = [f"{pane} shows dialog {dialog.id} ({dialog.kind}):", textwrap.indent(dialog.text, "  │ ", bool)]
    for number, (label, description) in enumerate(dialog.described_options, 1):
        lines += [f"  {number}. {label}", *([f"     {description}"] if description else [])]
    if dialog.text_option:
        lines.append(f"  To answer in your own words: panewatch answer {pane} --text TEXT")
    if note := pane_only_note(dialog):
        lines.append(f"  {note}")
    return "\n".join([*lines, f"  {CUT_NOTE}"] if dialog.cut else lines)


def _cells(row: PaneRow, now: float) -> tuple[object, ...]:
    where = f"{row.location} {one_line(row.window or '', _NAME_CHARS)}".strip()
    branch, state = one_line(row.branch or "", _NAME_CHARS), f"{row.state} (unread)" if row.unread else row.state
    lasted = row.began and brief_duration(now - row.began)
    return row.pane, where, branch, row.agent, state, lasted, row.job_id, row.note

"""`check`, and what `explain` and `result` print of a pane that has no job."""

import sys
import textwrap
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from policy.actions import Action
from policy.attention import dialog_waits
from watcher.cli.options import json_option, pane_argument, pass_context
from watcher.cli.output import print_json, print_text
from watcher.cli.panes import describe_dialog
from watcher.context import Context
from watcher.errors import PanewatchError, Refused
from watcher.operations.panes import turns
from watcher.operations.targets import pane_to_type_in
from watcher.registry.state import PaneRow
from watcher.text import MARKS, brief_duration, one_line
from watcher.turn_text import turn_facts

if TYPE_CHECKING:
    from watcher.operations.panes.checking import Checked


@click.command()
@pane_argument
@click.argument("require", nargs=-1)
@click.option("--say", is_flag=True, help="Send a failure to the agent.")
@json_option
@pass_context
def check(context: Context, pane: str, require: tuple[str, ...], say: bool, as_json: bool) -> None:
    """Wait for a turn to end, then check what it left.

    It runs each REQUIRE, or else the project's after_turn, in the agent's folder. Exits 0 when all pass, 1 at the
    first that fails, and 4 when the pane needs a person before its turn ends.

    \b
    Example:
      panewatch check %3
      panewatch check %3 'check:make test' --say
    """
    from watcher.operations.panes.checking import check_turn

    done = check_turn(context, pane_to_type_in(context, pane) if say else pane, require)
    pane, need, failure = done.end.pane, done.end.needs_person, done.failure
    for one in () if as_json else done.checks:
        _print_check(one)
    said = bool(say and failure and _send(context, pane, failure, done.generation))
    if as_json:
        result = None if need else "failed" if failure else "passed"
        print_json({"pane": pane, "result": result, "checks": done.checks, "said": said, "needs_person": need})
    if need:
        context.tell(f"nothing was checked: pane {pane} needs a person. {need.sentence} Next: {need.command}")
    sys.exit(4 if need else 1 if failure else 0)


def _print_check(one: "Checked") -> None:
    mark, (why, _, output) = MARKS["pass" if one.result == "passed" else "fail"], (one.output or "").partition("\n")
    print_text(f"{mark} {one_line(one.require)} ({one.seconds:.1f}s)" + (f": {why}" if why else ""))
    if output:
        print_text(_quoted(output))
    if one.log:
        print_text(f"  All of its output: {one.log}")


def _send(context: Context, pane: str, failure: "Checked", generation: str | None) -> bool:
    if not failure.is_the_agents_to_mend:
        context.tell("the failure was not sent: the command could not be run, which is yours to mend.")
        return False
    try:
        turns.say_failure(context, pane, failure.as_prompt, generation)
    except PanewatchError as error:
        context.tell(str(error))
        return False
    context.tell(f"sent the failure to {pane}.")
    return True


def explain_pane(context: Context, pane: str, as_json: bool) -> None:
    from watcher.operations.panes.checking import failed_check

    row, failure = turns.describe(context, pane), None
    if row.turn and row.turn.check == "failed":
        with suppress(Refused):  # a new turn has just begun
            failure = failed_check(context, pane)
    if as_json:
        print_json(row)
        return
    names = (("window", row.window), ("branch", row.branch), ("folder", row.cwd))
    print_text(f"Pane {pane} has no job. {f'Its {row.agent} is {row.state}' if row.agent else 'It has no agent'}.")
    print_text(f"  why: {row.reason}" + (f". {row.detail}" if row.detail else ""))
    print_text("\n".join(f"  {what}: {name}" for what, name in (*names, ("at", row.location)) if name))
    if row.dialog:
        print_text(describe_dialog(pane, row.dialog))
    if turn := row.turn:
        facts = [*turn_facts(turn), *(["unread"] if turn.unread else [])]
        ago = brief_duration(context.clock.now().wall - turn.ended_at)
        print_text(f"Its last turn ended {ago} ago" + (f" ({', '.join(facts)})." if facts else "."))
        if turn.last_words:
            print_text(_quoted(turn.last_words))
    if failure:
        print_text(f"`check --say` would tell it:\n{_quoted(failure)}")
    print_text(f"Next: {_next_command(row)}")


def _next_command(row: PaneRow) -> str:
    if row.dialog and row.dialog.asks:
        return dialog_waits(row.pane, row.dialog).command
    if row.turn and row.turn.check == "failed":
        return f"panewatch check {row.pane} --say"
    return f"panewatch wait --pane {row.pane}" if row.state == "working" else Action("jump", pane=row.pane).command


def print_last_message(context: Context, pane: str, as_json: bool) -> None:
    message = turns.last_message(context, pane)
    if as_json:
        print_json(message)
    else:
        print_text(message.last_words.replace("\r\n", "\n"))


def _quoted(text: str) -> str:
    return textwrap.indent(text, "  │ ", lambda _: True)

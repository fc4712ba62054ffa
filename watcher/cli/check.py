"""`check`."""

import sys
from typing import TYPE_CHECKING

import click

from watcher.cli.options import json_option, pane_argument, pass_context
from watcher.cli.output import print_json, print_text, quoted
from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.operations.panes import turns
from watcher.operations.targets import pane_to_type_in
from watcher.text import MARKS, one_line

if TYPE_CHECKING:
    from watcher.operations.panes.checking import PrintedTurnCheck


@click.command()
@pane_argument
@click.argument("require", nargs=-1)
@click.option("--say", is_flag=True, help="If a check fails, send its output to the agent.")
@json_option
@pass_context
def check(context: Context, pane: str, require: tuple[str, ...], say: bool, as_json: bool) -> None:
    """Wait for an agent's turn to end, then check its work.

    It runs each REQUIRE in the agent's folder. If you give none, it runs the `after_turn` checks of .panewatch.toml. It
    exits 0 when all pass, 1 at the first that fails, and 4 when the pane needs you before its turn ends.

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
        context.tell(f"nothing was checked: pane {pane} needs you. {need.sentence} Next: {need.command}")
    sys.exit(4 if need else 1 if failure else 0)


def _print_check(one: "PrintedTurnCheck") -> None:
    mark, (why, _, output) = MARKS["pass" if one.result == "passed" else "fail"], (one.output or "").partition("\n")
    print_text(f"{mark} {one_line(one.require)} ({one.seconds:.1f}s)" + (f": {why}" if why else ""))
    if output:
        print_text(quoted(output))
    if one.log:
        print_text(f"  All of its output: {one.log}")


def _send(context: Context, pane: str, failure: "PrintedTurnCheck", generation: str | None) -> bool:
    if not failure.is_the_agents_to_mend:
        context.tell("the failure was not sent: the command could not be run, and the agent cannot fix that.")
        return False
    try:
        turns.say_failure(context, pane, failure.as_prompt, generation)
    except PanewatchError as error:
        context.tell(str(error))
        return False
    context.tell(f"sent the failure to {pane}.")
    return True

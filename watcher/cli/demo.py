"""`demo`."""

import signal
import sys

import click

from watcher.cli.explain import print_checklist
from watcher.cli.options import json_option
from watcher.cli.output import print_json, print_table, print_text
from watcher.context import tell
from watcher.demo.tour import Outcome, play


@click.command()
@json_option
def demo(as_json: bool) -> None:
    """See the gate judge one honest job and six traps.

    It needs no agent, key or network. It uses a private tmux server and root, and leaves nothing behind.

    \b
    Example:
      panewatch demo
    """
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit(1))
    outcomes = play(tell)
    if as_json:
        print_json(outcomes)
        return
    for outcome in outcomes:
        print_text(f"\n== {outcome.scene.name}: the agent {outcome.scene.truth}")
        print_checklist(outcome.gate)
    print()
    print_table(("PANE", '"IDLE MEANS DONE"', "THE GATE", "JOB", "BECAUSE"), map(_cells, outcomes))
    print_text("\nThose jobs and panes went with the demo, so its `Next:` commands are only to read.")
    print_text("With a real agent: `panewatch run -- claude` in one pane, `panewatch dispatch` from another.")


def _cells(outcome: Outcome) -> tuple[str, ...]:
    gate = outcome.gate
    holds = ", ".join(finding.reason for finding in gate.conditions.values() if finding.result != "pass")
    return outcome.scene.name, "done" if outcome.idle_means_done else "not done", gate.verdict, gate.status, holds

"""`demo`."""

import signal
import sys

import click

from watcher.cli.options import json_option
from watcher.cli.output import print_json, print_table, print_text
from watcher.context import tell
from watcher.demo.to_do_list import COMMAND, LIST, ListOutcome
from watcher.demo.tour import Outcome, play


@click.command()
@json_option
def demo(as_json: bool) -> None:
    """Watch panewatch judge seven jobs and run a to-do list.

    It needs no agent, API key or network. It uses a tmux server and a data folder of its own, and leaves nothing
    behind. With --json it plays only the seven jobs.

    \b
    Example:
      panewatch demo
    """
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit(1))
    outcomes, listed = play(tell, with_list=not as_json)
    if as_json:
        print_json(outcomes)
        return
    print_text("\n== One honest job, and those that only look done\n")
    print_table(('"IDLE MEANS DONE"', "THE GATE", "JOB", "THE AGENT"), map(_cells, outcomes))
    if listed:
        _print_list(listed)
    print_text(
        "\nThe demo's files are gone. In your repository, run `panewatch init`, then `panewatch queue load TODO.md`."
    )


def _cells(outcome: Outcome) -> tuple[str, ...]:
    gate = outcome.gate
    answer = "hold" if gate.verdict == "hold" else "approve"
    return "done" if outcome.idle_means_done else "not done", answer, gate.status, outcome.scene.truth


def _print_list(listed: ListOutcome) -> None:
    print_text(f"\n== From a list to a branch\n\n$ cat TODO.md\n{LIST}$ panewatch {' '.join(COMMAND)}\n")
    print_table(("TASK", "WHAT HAPPENED"), listed.stories.items())
    print_text(f"\n$ git log --oneline ..{listed.branch}\n{listed.log}")

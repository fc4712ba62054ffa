"""From a real Claude Code's dialog on screen to its event, in a pane with no job, among 100 panes."""

import random
import time
from datetime import datetime
from statistics import median

from fixtures.model.steps import Shell, Stall
from shadow.journal import Tail, decoded
from tests.bench.crowd import at_work, crowd
from tests.bench.table import Row
from tests.e2e.agents.real import real_agent
from tests.support.bed import make_bed, until
from tests.support.look_alike import LookAlike

DIALOGS, BUSY = 20, 20
POLL_SECONDS = 0.002


def drawn_at(output, start):
    """When tmux passed on the dialog's first option. Captures would load the server that is being measured."""
    give_up = time.monotonic() + 60
    while b"Yes" not in output.read_bytes()[start:]:
        assert time.monotonic() < give_up, "no dialog was drawn"
        time.sleep(POLL_SECONDS)
    return output.stat().st_mtime


def delay(agent, tail, output, chance):
    stall = Stall()
    agent.submit(agent.model.script(stall, Shell("touch asked.txt", ask=True)).prompt)
    agent.reach(stall)
    time.sleep(1 + chance.random())
    start = output.stat().st_size
    stall.release.set()
    drawn = drawn_at(output, start)
    event = until(lambda: next((line for line in decoded(tail.read()) if line["event"] == "blocked"), None))
    assert (event["pane"], event["kind"]) == (agent.pane, "permission"), event
    agent.press_in_dialog("Escape")
    agent.await_state("idle")
    return datetime.fromisoformat(event["timestamp"]).timestamp() - drawn


def measure():
    chance = random.Random(1)
    with make_bed() as bed:
        crowd(bed, 100, spare=BUSY + 1)
        with real_agent(bed, "claude") as agent, at_work([LookAlike(bed) for _ in range(BUSY)]):
            (output := bed.folder / "output").touch()
            bed.tmux("pipe-pane", "-t", agent.pane, f"cat >> {output}")
            bed.watch("--commit")
            tail = Tail(bed.root.events)
            delays = [delay(agent, tail, output, chance) for _ in range(DIALOGS)]
            tail.close()
    middle = median(delays)
    result = f"median {middle:.2f} s, {min(delays):.2f} to {max(delays):.2f} s over {DIALOGS}"
    return [Row("a real Claude Code's dialog is drawn -> its event", result, "0.2 s", middle <= 0.2)]

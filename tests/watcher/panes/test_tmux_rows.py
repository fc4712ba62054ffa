import re

from tests.support.bed import until
from watcher.panes.tmux import parse_row


def test_a_row_with_no_pid_is_a_dead_pane():
    for dead in "01":
        pane = parse_row(f"%3 100  {dead}010 1700000000 80x24 0 0 \tmain:1.0\ttitle")
        assert (pane.id, pane.pid, pane.dead, pane.title) == ("%3", 0, True, "title")


def test_the_other_panes_go_on_when_tmux_gives_a_dead_one_no_pid(bed):
    bed.tmux("set", "-g", "remain-on-exit", "on")
    agent, dead = bed.puppet(), bed.backend.open_window(["true"], "/")
    until(lambda: bed.backend.list_panes(dead)[0].dead)
    # As tmux after 3.7 would.
    (newer := bed.folder / "bin/tmux").parent.mkdir()
    sed = r"s/^(%[0-9]+ [0-9]+ )[0-9]+( 1)/\1\2/"
    newer.write_text(f"#!/bin/sh\nPATH='{bed.env['PATH']}' tmux \"$@\" | sed -E '{sed}' | tee -a {bed.folder}/said\n")
    newer.chmod(0o755)
    listed = bed.json("panes", "--all", env={"PATH": f"{newer.parent}:{bed.env['PATH']}"})
    states = {row["pane"]: row["state"] for row in listed}
    assert (states[agent.pane], states[dead]) == ("idle", "unknown")
    assert re.search(rf"^{dead} \d+  1", (bed.folder / "said").read_text(), re.MULTILINE)

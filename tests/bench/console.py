"""The console with 500 panes and a watcher, in a real tmux."""

import time
from statistics import median

import psutil

from tests.bench.crowd import crowd
from tests.bench.table import Row
from tests.support.bed import PANEWATCH, make_bed, until

PANES = 500
PRESSES = 20
IDLE_SECONDS = 10


def seconds_until(bed, pane, words):
    began = time.perf_counter()
    until(lambda: words in bed.backend.capture([pane])[pane], lambda: bed.screen(pane))
    return time.perf_counter() - began


def measure() -> list[Row]:
    with make_bed() as bed:
        crowd(bed, PANES)
        bed.watch()
        pane = bed.backend.open_window([PANEWATCH, "console"], str(bed.folder))
        first = seconds_until(bed, pane, f" 1/{PANES}")
        presses = []
        for number in range(2, PRESSES + 2):
            bed.backend.press(bed.backend.list_panes(pane)[0], ["j"])
            presses.append(seconds_until(bed, pane, f" {number}/{PANES}"))
        console = psutil.Process(bed.backend.list_panes(pane)[0].pid)
        share, megabytes = console.cpu_percent(IDLE_SECONDS), console.memory_info().rss / 1e6
    return [
        Row(f"Console, {PANES} panes: first screen", f"{first:.1f} s"),
        Row(f"Console, {PANES} panes: key to screen, median", f"{median(presses) * 1000:.0f} ms"),
        Row(f"Console, {PANES} panes: left open", f"{share:.0f}% of a core, {megabytes:.0f} MB"),
    ]


if __name__ == "__main__":
    print(*measure(), sep="\n")

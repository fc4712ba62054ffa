"""`shadow stats` on a log of 100,000 lines: the whole command's time and peak memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from shadow.journal import Journal
from tests.bench.table import Row
from tests.shadow.stories import Story
from tests.support.bed import PANEWATCH
from watcher.registry.root import Root

LINES = 100_000
MODEL_ID = "3fa9c21e"
PLOTS = (
    *[lambda story: story.work().seal().work(2).end("completed").rest().close()] * 6,
    lambda story: story.work().stay("blocked", 3).approved().end("completed", "operator").close().label("done"),
    lambda story: story.work().rest().approved().end("completed", "operator").close(),
    lambda story: story.work().end("error").rest().close(),
    lambda story: story.approved().end("error").rest().close(),
)
# A child's peak memory starts from its parent's, so a small process starts the command.
TIMER = """
import json, resource, subprocess, sys, time
began = time.perf_counter()
output = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, check=True).stdout
seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(json.dumps([seconds, peak, json.loads(output)]))
"""


def fill(root: Root, scratch: Path) -> int:
    """The runner logs each plot once, and those lines are repeated under other ids. Returns the number of attempts."""
    models = []
    for number, plot in enumerate(PLOTS):
        journal = Journal(scratch / str(number))
        plot(Story(journal, MODEL_ID, ("claude", "codex", "gemini")[number % 3]))
        models.append(list(journal.lines()))
    lines = attempts = 0
    while lines < LINES:
        model = models[attempts % len(models)]
        attempts, lines = attempts + 1, lines + len(model)
        job_id, ending = f"{attempts:08x}", json.loads(model[-1]).get("status", "completed")
        root.shadow.append(b"".join(model).replace(MODEL_ID.encode(), job_id.encode()).rstrip())
        for before, after in (("pending", "running"), *[("running", "running")] * 3, ("running", ending)):
            moved = {"job_id": job_id, "attempt_id": 1, "source": "watcher", "before": before, "after": after}
            root.audit.append(json.dumps({"format": 1, "event": "transition", "at": time.time(), **moved}).encode())
    return attempts


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        root = Root(Path(name) / "root")
        attempts = fill(root, Path(name))
        megabytes = sum(path.stat().st_size for path in root.shadow.folder.iterdir()) / 1e6
        command = [sys.executable, "-c", TIMER, PANEWATCH, "--root", str(root.path), "shadow", "stats", "--json"]
        seconds, peak, stats = json.loads(subprocess.check_output(command, env={"HOME": name, "PATH": os.defpath}))
    assert (stats["attempts"], stats["damaged_lines"]) == (attempts, 0)
    peak_megabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
    what = f"`shadow stats`, {LINES:,} lines ({megabytes:.0f} MB, {attempts:,} attempts)"
    return [
        Row(f"{what}: time", f"{seconds:.2f} s", "< 3 s", seconds < 3),
        Row(f"{what}: peak memory", f"{peak_megabytes:.0f} MB", "< 150 MB", peak_megabytes < 150),
    ]


if __name__ == "__main__":
    print(*measure(), sep="\n")

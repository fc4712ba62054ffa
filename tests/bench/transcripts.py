"""`panes` over ten long Claude Code sessions, against ten short ones, in turns."""

import resource
from statistics import median

from tests.bed import make_bed, until
from tests.bench.crowd import FIXTURES, look_alike
from tests.bench.table import Row

AGENTS, ROUNDS, LONG_BYTES = 10, 9, 50 * 10**6
SESSION = max((FIXTURES / "records/claude/projects").glob("*/*.jsonl"), key=lambda path: path.stat().st_size)


def fill(bed, size):
    bed.tmux("set", "-g", "default-size", "120x40")
    for _ in range(AGENTS):
        look_alike(bed)
    turns = SESSION.read_bytes()
    for transcript in (bed.folder / "home/.claude/projects").glob("*/*.jsonl"):
        transcript.write_bytes(turns * max(size // len(turns), 1))
    until(lambda: [row["state"] for row in bed.json("panes")] == ["idle"] * AGENTS)


def cpu_of_panes(bed):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    bed.run("panes")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def measure():
    with make_bed() as short, make_bed() as long:
        fill(short, 0)
        fill(long, LONG_BYTES)
        ratios = [cpu_of_panes(long) / cpu_of_panes(short) for _ in range(ROUNDS)]
    result = f"{median(ratios):.2f} times the CPU ({min(ratios):.2f} to {max(ratios):.2f})"
    return [Row("`panes`, ten 50 MB transcripts against small ones", result, "1.5 times", median(ratios) <= 1.5)]

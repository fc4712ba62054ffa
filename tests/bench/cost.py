"""What watching costs, beside tmux alone and a plain libtmux loop. CPU includes children and the tmux server."""

import subprocess
import sys
from collections import Counter
from statistics import median

from tests.bench.crowd import at_work, cpu_percent, crowd, megabytes, server_pid
from tests.bench.table import Row, spread
from tests.support.bed import make_bed, until
from tests.support.look_alike import LookAlike

WINDOW_SECONDS = 30
"""Long enough to hold one of the watcher's full polls."""
PLAIN_SECONDS, ROUNDS = 10, 3
PLAIN_LOOP = """
import sys, time, libtmux
server = libtmux.Server(socket_path=sys.argv[1])
print(flush=True)
while True:
    began = time.monotonic()
    for pane in server.panes:
        pane.capture_pane()
    time.sleep(max(began + 1 - time.monotonic(), 0))
"""


def plain_loop(bed):
    with subprocess.Popen([sys.executable, "-c", PLAIN_LOOP, bed.socket], stdout=subprocess.PIPE) as loop:
        try:
            loop.stdout.readline()
            return cpu_percent([loop.pid, server_pid(bed)], PLAIN_SECONDS)
        finally:
            loop.kill()


def watched(bed, idle, working=0, jobs=0):
    """CPU and memory."""
    watcher = bed.watch("--commit", quiet=15)

    def states():
        return Counter(row["state"] for row in bed.snapshot()["panes"])

    until(lambda: states() == Counter(idle=idle, working=working) and len(bed.snapshot()["jobs"]) == jobs, states)
    bed.ticks(5)
    cost = cpu_percent([watcher.pid, server_pid(bed)], WINDOW_SECONDS), megabytes(watcher.pid)
    watcher.terminate()
    watcher.wait()
    return cost


def against_baselines(bed, name, share, **panes):
    """The loop and the watcher take turns, and each ratio is of two neighbouring runs."""
    rounds = [
        (plain_loop(bed), *watched(bed, **panes), cpu_percent([server_pid(bed)], PLAIN_SECONDS)) for _ in range(ROUNDS)
    ]
    plain, cpu, memory, alone = zip(*rounds, strict=True)
    ratios = [theirs / ours for theirs, ours in zip(plain, cpu, strict=True)]
    # What tmux spends on its panes' output differs much between machines, and no observer can save it.
    own = median(alone)
    added = f"{median(cpu) - own:.2f}%, against the loop's {median(plain) - own:.0f}%"
    result = f"{spread(cpu, '{:.2f}%')}; {spread(ratios, '1/{:.0f}')} of the loop"
    rows = [
        Row(f"CPU, {name}: tmux unobserved", spread(alone, "{:.1f}%")),
        Row(f"CPU, {name}: plain libtmux loop", spread(plain, "{:.0f}%")),
        Row(f"CPU, {name}: panewatch", result, f"1/{share}", median(ratios) >= share),
        Row(f"CPU, {name}: what panewatch adds to tmux", added),
    ]
    return rows, median(cpu), max(memory)


def measure():
    with make_bed() as bed:
        crowd(bed, 100, spare=20)
        agents = [LookAlike(bed) for _ in range(20)]
        idle_rows, cpu, memory = against_baselines(bed, "100 idle panes, 20 jobs", 30, idle=80, working=20, jobs=20)
        with at_work(agents):
            busy_rows, _, _ = against_baselines(bed, "100 panes, 20 redrawing", 15, idle=60, working=40, jobs=20)
    with make_bed() as bed:
        crowd(bed, 1000)
        big_cpu, big_memory = watched(bed, idle=800, working=200, jobs=200)
    return [
        *idle_rows,
        *busy_rows,
        Row(
            "CPU, 1,000 idle panes",
            f"{big_cpu:.1f}%, {big_cpu / cpu:.1f} times that of 100",
            "10 times",
            big_cpu <= 10 * cpu,
        ),
        Row("memory, 100 panes", f"{memory:.0f} MB", "70 MB", memory <= 70),
        Row("memory, 1,000 panes", f"{big_memory:.0f} MB", "150 MB", big_memory <= 150),
    ]

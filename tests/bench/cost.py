"""What watching costs, beside tmux alone and a plain libtmux loop. CPU includes children and the tmux server."""

import subprocess
import sys
from collections import Counter

from tests.bed import make_bed, until
from tests.bench.crowd import cpu_percent, crowd, megabytes, server_pid
from tests.bench.table import Row

WINDOW_SECONDS = 30
"""Long enough to hold one of the watcher's full sweeps."""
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
            return cpu_percent([loop.pid, server_pid(bed)], WINDOW_SECONDS)
        finally:
            loop.kill()


def watched(bed, size):
    watcher = bed.watch("--commit", quiet=15)
    expected = {"idle": size - size // 5, "working": size // 5}

    def states():
        return Counter(row["state"] for row in bed.snapshot()["panes"])

    until(lambda: states() == expected and len(bed.snapshot()["jobs"]) == size // 5, states)
    bed.ticks(5)
    cost = cpu_percent([watcher.pid, server_pid(bed)], WINDOW_SECONDS), megabytes(watcher.pid)
    watcher.terminate()
    watcher.wait()
    return cost


def against_baselines(bed, name, share):
    alone, plain = cpu_percent([server_pid(bed)], WINDOW_SECONDS), plain_loop(bed)
    cpu, memory = watched(bed, 100)
    rows = [
        Row(f"CPU, {name}: tmux unobserved", f"{alone:.1f}%"),
        Row(f"CPU, {name}: plain libtmux loop", f"{plain:.1f}%"),
        Row(
            f"CPU, {name}: panewatch",
            f"{cpu:.2f}%, 1/{plain / cpu:.0f} of the loop",
            f"1/{share}",
            cpu <= plain / share,
        ),
    ]
    return rows, cpu, memory


def measure():
    with make_bed() as bed:
        puppets = crowd(bed, 100)
        idle_rows, cpu, memory = against_baselines(bed, "100 idle panes", 30)
        for puppet in puppets:
            puppet.order(traits=["spins"])
        spinning_rows, _, _ = against_baselines(bed, "100 panes, 20 spinning", 12)
    with make_bed() as bed:
        crowd(bed, 1000)
        big_cpu, big_memory = watched(bed, 1000)
    return [
        *idle_rows,
        *spinning_rows,
        Row(
            "CPU, 1,000 idle panes",
            f"{big_cpu:.1f}%, {big_cpu / cpu:.1f} times that of 100",
            "10 times",
            big_cpu <= 10 * cpu,
        ),
        Row("memory, 100 panes", f"{memory:.0f} MB", "70 MB", memory <= 70),
        Row("memory, 1,000 panes", f"{big_memory:.0f} MB", "150 MB", big_memory <= 150),
    ]

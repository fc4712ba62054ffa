"""The commands that run all the time, against a bare Python start."""

import subprocess
import sys
import time
from statistics import median

from tests.bench.table import Row
from tests.support.bed import PANEWATCH, make_bed

ROUNDS = 25


def measure():
    with make_bed() as bed:
        bed.watch()
        agent = bed.puppet()
        job = agent.dispatch()
        agent.seal(job)
        commands = {
            "python -c pass": [sys.executable, "-c", "pass"],
            "status": [PANEWATCH, "status"],
            "event": [PANEWATCH, "event", "progress", agent.work_dir(job)],
            "report finalize": [PANEWATCH, "report", "finalize", agent.work_dir(job)],
        }
        times = {name: [] for name in commands}
        for _ in range(ROUNDS):
            for name, argv in commands.items():
                bed.ticks(1)
                began = time.perf_counter()
                subprocess.run(argv, env=bed.env, stdout=subprocess.DEVNULL, check=True)
                times[name].append(1000 * (time.perf_counter() - began))
    bare, *others = map(median, times.values())
    rows = [Row("a bare Python start", f"{bare:.0f} ms")]
    for name, cost in zip(list(commands)[1:], others, strict=True):
        rows.append(Row(f"`{name}`", f"{cost:.0f} ms, {cost / bare:.1f} times that", "8 times", cost <= 8 * bare))
    return rows

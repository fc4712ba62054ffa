"""What a status line pays for `panewatch status`, against a bare start of Python."""

import resource
import statistics
import subprocess
import sys

from tests.bed import PANEWATCH, make_bed, until
from tests.bench.table import Row

RUNS = 20
MAX_RATIO = 8


def _cpu_ms(argv, env):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(argv, env=env, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def measure() -> list[Row]:
    with make_bed() as bed:
        bed.puppet()
        bed.watch()
        until(lambda: bed.json("status")["idle"])
        status, bare = (
            statistics.median(_cpu_ms(argv, bed.env) for _ in range(RUNS))
            for argv in ([PANEWATCH, "status"], [sys.executable, "-c", "pass"])
        )
    value = f"{status / bare:.1f}x ({status:.0f} ms)"
    return [Row("CPU of `status`, against a bare Python start", value, f"<= {MAX_RATIO}x", status <= MAX_RATIO * bare)]

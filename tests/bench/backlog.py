"""A root with 10,000 finished jobs, against an empty one. The two take turns, so that both meet the same noise."""

import time
from statistics import median

import msgspec

from tests.bed import make_bed
from tests.bench import waiting_tasks
from tests.bench.crowd import cpu_percent, crowd
from tests.bench.table import Row

FINISHED = 10_000
ROUNDS = 5


def fill(bed, like):
    for number in range(FINISHED):
        job = msgspec.structs.replace(like, job_id=f"{number:08x}", status="completed", pending_notification=None)
        (bed.root.jobs / f"{job.job_id}.json").write_bytes(msgspec.json.encode(job))


def one_round(bed, agent):
    began = time.perf_counter()
    watcher = bed.watch(quiet=15)
    start = time.perf_counter() - began
    bed.ticks(4)
    tick = cpu_percent([watcher.pid], 10)
    began = time.perf_counter()
    job = agent.dispatch()
    dispatch = time.perf_counter() - began
    bed.run("cancel", job)
    watcher.terminate()
    watcher.wait()
    return tick, dispatch, start


def measure():
    with make_bed() as empty, make_bed() as full:
        agents = []
        for bed in (empty, full):
            crowd(bed, 100)
            agents.append(bed.puppet())
        fill(full, full.job(full.context.engine.live.ids()[0]))
        rounds = [[one_round(agent.bed, agent) for agent in agents] for _ in range(ROUNDS)]
    rows = []
    for index, name in enumerate(("a tick's CPU", "`dispatch`", "the watcher's start")):
        without, with_jobs = (median(pair[side][index] for pair in rounds) for side in (0, 1))
        growth = with_jobs / without - 1
        rows.append(Row(f"10,000 finished jobs: {name}", f"{growth:+.0%} on an empty root", "+20%", growth <= 0.2))
    return rows + waiting_tasks.measure()

"""A root with 10,000 finished jobs, against an empty one. The two take turns, so that both meet the same noise."""

import time
from statistics import median

import msgspec

from tests.bench.crowd import cpu_growth, crowd
from tests.bench.table import Row, spread
from tests.support.bed import make_bed

FINISHED = 10_000
TIMED_ROUNDS = 15
"""A start is short, and is seen by polling, so it takes more rounds to tell it from noise."""


def fill(bed, like):
    for number in range(FINISHED):
        job = msgspec.structs.replace(like, job_id=f"{number:08x}", status="completed", pending_notification=None)
        (bed.root.jobs / f"{job.job_id}.json").write_bytes(msgspec.json.encode(job))


def tick_row(empty, full):
    watchers = [bed.watch(quiet=15) for bed in (empty, full)]
    full.ticks(4)
    growth = cpu_growth(*watchers)
    for watcher in watchers:
        watcher.terminate()
        watcher.wait()
    return Row("10,000 finished jobs: a tick's CPU", f"{growth:+.0%} on an empty root", "+20%", growth <= 0.2)


def start_and_dispatch(agent):
    began = time.perf_counter()
    watcher = agent.bed.watch(quiet=15)
    start = time.perf_counter() - began
    agent.bed.ticks(1)
    began = time.perf_counter()
    job = agent.dispatch()
    dispatch = time.perf_counter() - began
    agent.bed.run("cancel", job)
    watcher.terminate()
    watcher.wait()
    return start, dispatch


def row(name, pairs):
    growths = [with_jobs / without - 1 for without, with_jobs in pairs]
    result = f"{spread(growths, '{:+.0%}')} on an empty root"
    return Row(f"10,000 finished jobs: {name}", result, "+20%", median(growths) <= 0.2)


def measure():
    with make_bed() as empty, make_bed() as full:
        agents = []
        for bed in (empty, full):
            crowd(bed, 100)
            agents.append(bed.puppet())
        fill(full, full.job(full.context.engine.live.ids()[0]))
        ticks = tick_row(empty, full)
        rounds = [[start_and_dispatch(agent) for agent in agents] for _ in range(TIMED_ROUNDS)]
    starts, dispatches = zip(*(zip(*pair, strict=True) for pair in rounds), strict=True)
    return [ticks, row("`dispatch`", dispatches), row("the watcher's start", starts)]

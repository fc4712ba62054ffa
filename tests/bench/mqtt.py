"""Draining a backlog through a real broker, and `fleet` over many hosts."""

import time
from itertools import pairwise
from statistics import median

from msgspec.structs import replace

from policy.gate.pacing import TICK_SECONDS
from policy.jobs.requests import Notice
from shadow.journal import timestamp
from tests.bench.table import Row
from tests.support.bed import make_bed, until
from tests.support.broker import Mosquitto, summary_of
from watcher.registry import notifications

BACKLOG = 1000
HOSTS, PANES = 50, 100
LATE_SECONDS = 1.5 * TICK_SECONDS


def measure() -> list[Row]:
    return [*backlog(jobs=BACKLOG), *backlog(jobs=10), *fleet()]


def backlog(jobs):
    """From the watcher's launch until a subscriber has them all, and every record is cleared."""
    with make_bed() as bed, Mosquitto(bed.folder) as broker:
        engine, subscriber = bed.context.engine, broker.client("mam/+/jobs/+/events")
        running = bed.job(bed.puppet().dispatch())
        ended = replace(notifications.without_sent(running, running.seq), status="completed", ended_by="watcher", seq=0)
        notices, ids = (Notice("completed"),) * (BACKLOG // jobs), [f"{number:08x}" for number in range(jobs)]
        for job_id in ids:
            job = notifications.queue(
                replace(ended, job_id=job_id), notices, engine.keys.notify, timestamp(time.time())
            )
            engine.create(job, "operator")
        ticks, waiting = {}, list(ids)

        def drained():
            if snapshot := bed.snapshot():
                ticks[snapshot["written"]["awake"]] = None
            while waiting and not bed.job(waiting[-1]).unsent:
                waiting.pop()
            return not waiting and len(subscriber.messages) > BACKLOG

        began = time.monotonic()
        bed.watch("--broker", broker.url)
        until(drained, "the backlog to drain", seconds=300)
        seconds, so_far = time.monotonic() - began, len(ticks)
        until(lambda: drained() and len(ticks) >= so_far + 2)
        order = {job_id: [] for job_id in [*ids, running.job_id]}
        for envelope in subscriber.envelopes():
            order[envelope["job_id"]].append(envelope["seq"])
        assert all(order[job_id] == list(range(1, len(notices) + 1)) for job_id in ids)
    gap = max(later - earlier for earlier, later in pairwise(ticks))
    return [
        Row(f"Drain {BACKLOG:,} notifications of {jobs:,} jobs", f"{seconds:.1f} s", "< 20 s", seconds < 20),
        Row("Longest gap between ticks meanwhile", f"{gap:.2f} s", f"< {LATE_SECONDS} s", gap < LATE_SECONDS),
    ]


def fleet():
    with make_bed() as bed, Mosquitto(bed.folder) as broker:
        client, key, rows = broker.client(), bed.context.engine.keys.notify, []
        for number in range(HOSTS):
            client.publish(*summary_of(f"host{number:02}", key, time.time(), panes=PANES), retain=True)
        for flags, mark in (([], " work:"), (["--json"], '"work:')):
            rounds = []
            for _ in range(3):
                began = time.monotonic()
                shown = bed.run("fleet", "--broker", broker.url, *flags).stdout
                rounds.append(time.monotonic() - began)
                assert shown.count(mark) == HOSTS * PANES
            name, seconds = " ".join(["fleet", *flags]), median(rounds)
            rows.append(
                Row(f"`{name}`, {HOSTS} simulated hosts of {PANES} panes", f"{seconds:.2f} s", "< 2 s", seconds < 2)
            )
    return rows


if __name__ == "__main__":
    print(*measure(), sep="\n")

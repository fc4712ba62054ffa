"""The longest tick while 100 jobs finish together. The ticks are made here, so that each can be timed."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from policy.gate.watch_state import Timing
from tests.bench.crowd import give_job, quick_puppet
from tests.bench.table import Row
from tests.support.bed import make_bed
from watcher.loop.runtime.background import start_thread
from watcher.loop.runtime.settings import Settings
from watcher.loop.service import MIN_PAUSE_SECONDS
from watcher.loop.tick import Watcher
from watcher.messaging.outbox import LocalPublisher
from watcher.reports.sealing import seal

JOBS, QUIET_SECONDS, GIVE_UP_SECONDS = 100, 2, 120


def new_watcher(bed):
    def fault(_subject, error):
        raise error

    context = replace(bed.context, source="watcher")
    settings = Settings(Timing(QUIET_SECONDS), True, True, partial(start_thread, done=lambda: None))
    return Watcher(context, settings, LocalPublisher(context.engine), fault)


def finish(puppet, job):
    (puppet.work_dir(job) / "report-final.md.tmp").write_text("Done.")
    seal(str(puppet.work_dir(job)))
    puppet.order(state="idle")


def ticks_until_done(watcher):
    """How long each took."""
    ticks, give_up = [], time.monotonic() + GIVE_UP_SECONDS
    while not watcher.is_done:
        began = time.monotonic()
        assert began < give_up, f"{len(watcher.monitors)} jobs did not end"
        watcher.tick()
        ticks.append(time.monotonic() - began)
        time.sleep(max(began + watcher.seconds_to_next_tick() - time.monotonic(), MIN_PAUSE_SECONDS))
    return ticks


def measure():
    with make_bed() as bed, ThreadPoolExecutor(2) as pool:
        bed.tmux("set", "-g", "default-size", "120x40")
        puppets = [quick_puppet(bed, number) for number in range(JOBS)]
        jobs, watcher = list(pool.map(partial(give_job, bed), puppets)), new_watcher(bed)
        while watcher.tick() and watcher.seconds_to_next_tick() == 0:
            pass
        list(pool.map(finish, puppets, jobs))
        began = time.monotonic()
        longest, seconds = max(ticks_until_done(watcher)), time.monotonic() - began
        assert {bed.job(job).status for job in jobs} == {"completed"}
    result = f"{longest:.2f} s; all are completed and announced after {seconds:.1f} s, {QUIET_SECONDS} of them quiet"
    return [Row(f"the longest tick while {JOBS} jobs finish together", result, "0.5 s", longest <= 0.5)]

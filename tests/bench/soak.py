"""Jobs and tasks come and go among 100 panes, with nudges, checks and a device on the page, and nothing may grow.

SOAK_MINUTES sets how long.
"""

import itertools
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import median

import psutil

from tests.bench.crowd import crowd, give_job, megabytes
from tests.bench.table import Row
from tests.e2e.page.site import Site
from tests.faults.night import Night
from tests.support.bed import make_bed
from tests.support.repos import git, repository
from watcher.operations.jobs.records import active_jobs
from watcher.operations.jobs.worker import send_event
from watcher.reports.sealing import seal

TREES, TASKS_A_MINUTE = 3, 50
"""More tasks than those agents can finish."""
SLACK = {"the watcher's MB": 2, "its threads": 3, "its descriptors": 4, "the page's server's MB": 2}
"""Threads and descriptors come and go with checks and nudges."""


@contextmanager
def tasks_under_way(bed, count):
    (first := bed.folder / "tree0").mkdir()
    trees = [repository(first, {"state": "new\n"}), *(bed.folder / f"tree{number}" for number in range(1, TREES))]
    for tree in trees[1:]:
        git(first, "worktree", "add", tree)
    night, agents = Night(bed, random.Random(1), count), [bed.puppet(cwd=tree) for tree in trees]
    night.load(agents)
    with ThreadPoolExecutor() as pool:
        actors = [pool.submit(night.act, agent, tree) for agent, tree in zip(agents, trees, strict=True)]
        try:
            yield night
        finally:
            night.is_over.set()
    for actor in actors:
        actor.result()


def end_job(bed, puppet, job, in_error):
    (puppet.work_dir(job) / "report-final.md.tmp").write_text("Done.\n" * 1000)
    seal(str(puppet.work_dir(job)))
    if in_error:
        send_event(str(puppet.work_dir(job)), "error")
    puppet.order(state="idle")
    bed.await_status(job, "error" if in_error else "completed")


def measure():
    minutes, samples = float(os.environ.get("SOAK_MINUTES", 20)), []
    with make_bed() as bed:
        puppets = crowd(bed, 100, spare=TREES)
        jobs = {job.binding.pane: job.job_id for job in active_jobs(bed.context)}
        watcher, workspace = psutil.Process(bed.watch("--commit", quiet=1).pid), Site(bed).start().pair()
        with tasks_under_way(bed, int(TASKS_A_MINUTE * minutes)) as night:
            end = time.monotonic() + 60 * minutes
            for number, puppet in itertools.takewhile(
                lambda _: time.monotonic() < end, enumerate(itertools.cycle(puppets))
            ):
                workspace.get("board")
                end_job(bed, puppet, jobs[puppet.pane], in_error=number % 3 == 0)
                jobs[puppet.pane] = give_job(bed, puppet)
                samples.append(
                    (megabytes(watcher.pid), watcher.num_threads(), watcher.num_fds(), megabytes(workspace.process.pid))
                )
        done = f"{len(samples)} jobs, {len(night.merged())} tasks with a check, {night.nudges.total()} nudges"
    rows, fifth = [Row(f"a soak of {minutes:g} minutes", done)], len(samples) // 5
    for (name, slack), values in zip(SLACK.items(), zip(*samples, strict=True), strict=True):
        early, late = median(values[fifth : 2 * fifth]), median(values[-fifth:])
        rows.append(
            Row(
                f"from its second fifth to its last: {name}",
                f"{early:.1f} -> {late:.1f}",
                "flat",
                late - early <= slack,
            )
        )
    most = max(sample[0] for sample in samples)
    return [*rows, Row("the watcher's memory at its highest", f"{most:.0f} MB", "70 MB", most <= 70)]

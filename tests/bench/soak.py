"""Jobs come and go among 100 panes, and nothing in the watcher may grow. SOAK_MINUTES sets how long."""

import itertools
import os
import time
from statistics import median

import psutil

from tests.bed import make_bed
from tests.bench.crowd import crowd, give_job, megabytes
from tests.bench.table import Row
from watcher.operations.jobs.records import active_jobs
from watcher.operations.jobs.worker import send_event
from watcher.reports.sealing import seal


def measure():
    minutes = float(os.environ.get("SOAK_MINUTES", 20))
    with make_bed() as bed:
        puppets = crowd(bed, 100)
        jobs = {job.binding.pane: job.job_id for job in active_jobs(bed.context)}
        watcher = psutil.Process(bed.watch("--commit", quiet=1).pid)
        samples, end = [], time.monotonic() + 60 * minutes
        for number, puppet in enumerate(itertools.cycle(puppets)):
            job = jobs[puppet.pane]
            (puppet.work_dir(job) / "report-final.md.tmp").write_text("Done.\n" * 1000)
            seal(str(puppet.work_dir(job)))
            if number % 3 == 0:
                send_event(str(puppet.work_dir(job)), "error")
            puppet.order(state="idle")
            bed.await_status(job, "completed" if number % 3 else "error")
            jobs[puppet.pane] = give_job(bed, puppet)
            samples.append((megabytes(watcher.pid), watcher.num_threads(), watcher.num_fds()))
            if time.monotonic() > end:
                break
    fifth = len(samples) // 5
    rows = []
    for index, (name, slack) in enumerate((("memory in MB", 2), ("threads", 1), ("descriptors", 2))):
        early, late = (
            median(sample[index] for sample in part) for part in (samples[fifth : 2 * fifth], samples[-fifth:])
        )
        measure = f"{minutes:g}-minute soak, {len(samples)} jobs: {name}"
        rows.append(Row(measure, f"{early:.1f} -> {late:.1f}", "flat", late - early <= slack))
    return rows

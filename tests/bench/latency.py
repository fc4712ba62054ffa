"""From a change in a pane to what the watcher does about it, among 100 panes."""

import random
import time
from datetime import datetime
from statistics import median, quantiles

from shadow.journal import Tail, decoded
from tests.bench.crowd import crowd, quick_puppet
from tests.bench.table import Row
from tests.support.bed import make_bed, until
from watcher.operations.jobs.records import active_jobs
from watcher.reports.sealing import seal

QUIET_SECONDS, IDLE_SECONDS = 2, 1
DIALOGS = 150


def dialog_delays(bed, chance):
    """On a pane with no job, so that no write to the registry wakes the watcher early."""
    puppets, tail, delays = [quick_puppet(bed, f"-asks{number}") for number in range(5)], Tail(bed.root.events), []
    bed.ticks()
    while len(delays) < DIALOGS:
        drawn = {}
        for puppet in puppets:
            time.sleep(chance.uniform(0, 0.4))
            drawn[puppet.pane] = time.time()
            puppet.order(state="blocked", text=f"Question {len(delays)}?")

        def all_announced(drawn=drawn):
            for line in decoded(tail.read()):
                if line["event"] == "blocked":
                    delays.append(datetime.fromisoformat(line["timestamp"]).timestamp() - drawn.pop(line["pane"]))
            return not drawn

        until(all_announced)
        for puppet in puppets:
            puppet.order(state="working")
        bed.ticks(1)
    tail.close()
    return delays


def commit_delay(bed, puppet, job, chance, idle_comes_last):
    time.sleep(chance.random())
    (puppet.work_dir(job) / "report-final.md.tmp").write_text("Done.")
    seal(str(puppet.work_dir(job)))
    true_at = time.time() + QUIET_SECONDS
    if idle_comes_last:
        time.sleep(QUIET_SECONDS + chance.random())
        true_at = time.time() + IDLE_SECONDS
    puppet.order(state="idle")
    return bed.await_status(job, "completed").updated_at - true_at


def measure():
    chance = random.Random(1)
    with make_bed() as bed:
        puppets = crowd(bed, 100)
        jobs = {job.binding.pane: job.job_id for job in active_jobs(bed.context)}
        bed.watch("--commit", quiet=QUIET_SECONDS)
        dialogs = dialog_delays(bed, chance)
        commits = [commit_delay(bed, one, jobs[one.pane], chance, number % 2) for number, one in enumerate(puppets)]
    middle, p99 = median(dialogs), quantiles(dialogs, n=100, method="inclusive")[98]
    window_last, idle_last = median(commits[::2]), median(commits[1::2])
    return [
        Row(
            "a dialog is drawn -> its event",
            f"median {middle:.2f} s, p99 {p99:.2f} s",
            "0.6 s, 1.2 s",
            middle <= 0.6 and p99 <= 1.2,
        ),
        Row("the quiet window ends -> the commit", f"median {window_last:.2f} s", "0.3 s", window_last <= 0.3),
        Row("a second of idle ends -> the commit", f"median {idle_last:.2f} s", "0.3 s", idle_last <= 0.3),
    ]

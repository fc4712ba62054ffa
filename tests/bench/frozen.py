"""A job on a healthy tmux server, with five other servers answering and with them frozen, in turns."""

import time
from contextlib import ExitStack

from tests.bench.crowd import server_pid
from tests.bench.table import Row, spread
from tests.support.bed import make_bed, until

OTHERS, ROUNDS = 5, 5


def job_seconds(bed, agent):
    began = time.time()
    job = agent.dispatch("--require", "report")
    agent.finish(job)
    return bed.await_status(job, "completed").updated_at - began


def measure():
    usual, just_frozen, long_frozen = [], [], []
    with make_bed() as bed, ExitStack() as stack:
        others, agent = [stack.enter_context(make_bed()) for _ in range(OTHERS)], bed.puppet()
        bed.watch("--commit", quiet=2)
        here = {"MAM_ROOT": str(bed.root.path)}
        stuck = [other.json("dispatch", other.puppet().pane, "Work.", env=here)["job_id"] for other in others]

        def held_by(condition, reason):
            return all((bed.holds(job) or {}).get(condition) == reason for job in stuck)

        for _ in range(ROUNDS):
            until(lambda: held_by("fresh_idle", "working"))
            usual.append(job_seconds(bed, agent))
            with ExitStack() as frozen:
                for other in others:
                    frozen.enter_context(bed.frozen(server_pid(other)))
                just_frozen.append(job_seconds(bed, agent))
                until(lambda: held_by("attribution", "unreachable"))
                long_frozen.append(job_seconds(bed, agent))
    rows = [Row("a job, from its dispatch to its commit", f"{spread(usual, '{:.2f}')} s")]
    for when, times in (("freeze as it starts", just_frozen), ("have long been frozen", long_frozen)):
        later = [one - other for one, other in zip(times, usual, strict=True)]
        rows.append(
            Row(f"the same, if five other servers {when}", f"{spread(later, '{:+.2f}')} s", "+1 s", max(later) <= 1)
        )
    return rows

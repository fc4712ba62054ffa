"""What the proof of the work costs: a fingerprint of a large tree, and a slow check beside the quiet window."""

import os
import time
from statistics import median

from tests.bench.table import Row
from tests.support.bed import make_bed
from tests.support.repos import git, repository, write
from watcher.git.snapshot import Tree, fingerprint
from watcher.reports.sealing import seal

FILES, ROUNDS = 50_000, 15
QUIET_SECONDS, CHECK_SECONDS, JOBS = 15, 10, 3


def seconds_of(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def fingerprint_row(bed):
    top = repository(bed.folder / "large")
    write(top, {f"part{number // 100}/file{number}.txt": f"{number}\n" for number in range(FILES)})
    # Git reads again each file that is as new as its index, so make the index newer.
    time.sleep(1.1)
    git(top, "add", "-A")
    git(top, "-c", "gc.auto=0", "commit", "-qm", "Start")
    tree = Tree(str(top), os.environ, bed.root.path)
    start = tree.snapshot()
    assert not start.dirty
    actions = lambda: git(top, "status"), lambda: fingerprint(tree.changes(start, tree.snapshot()))
    status, ours = map(median, zip(*([seconds_of(action) for action in actions] for _ in range(ROUNDS)), strict=True))
    value = f"{1000 * ours:.0f} ms, {ours / status:.2f} times `git status` ({1000 * status:.0f} ms)"
    return Row(f"a fingerprint of {FILES:,} clean files", value, "2 times", ours <= 2 * status)


def commit_delay(bed, puppet):
    job = puppet.dispatch("--require", "changes", "--require", f"check:sleep {CHECK_SECONDS}")
    (bed.workspace / "work.txt").write_text(job)
    (puppet.work_dir(job) / "report-final.md.tmp").write_text("Done.")
    seal(str(puppet.work_dir(job)))
    window_ends = time.time() + QUIET_SECONDS
    puppet.order(state="idle")
    return bed.await_status(job, "completed").updated_at - window_ends


def commit_row(bed):
    repository(bed.workspace, {"work.txt": ""})
    bed.watch("--commit", quiet=QUIET_SECONDS)
    puppet = bed.puppet()
    worst = max(commit_delay(bed, puppet) for _ in range(JOBS))
    measured = f"with a {CHECK_SECONDS} s check, a {QUIET_SECONDS} s quiet window ends -> the commit"
    return Row(measured, f"{worst:.2f} s, the worst of {JOBS}", "1 s", worst <= 1)


def measure():
    with make_bed() as bed:
        return [fingerprint_row(bed), commit_row(bed)]

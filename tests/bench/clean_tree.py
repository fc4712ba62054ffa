"""What it costs to make a warm clean tree ready, apart from `setup`."""

import tempfile
import time
from pathlib import Path
from statistics import median

from tests.bench.proof import FILES, ROUNDS, seconds_of
from tests.bench.table import Row
from tests.support.clean_trees import Job
from tests.support.repos import git, write


def large_job(folder):
    job = Job(folder)
    write(job.top, {f"part{number // 100}/file{number}.py": f"{number % 100}\n" for number in range(FILES)})
    write(job.top, {"tests/test_a.py": "", "pyproject.toml": ""})
    # Git reads again each file that is as new as its index, so make the index newer.
    time.sleep(1.1)
    git(job.top, "add", "-A")
    git(job.top, "-c", "gc.auto=0", "commit", "-qm", "Start")
    return job.begin()


def one_round(job, number):
    """Each job edits other files, so those of the last are put back too."""
    git(job.top, "checkout", "-q", ".")
    write(job.top, {f"part{number}/file{number * 100}.py": "edited", "tests/test_a.py": f"# {number}"})
    write(job.clean, {"left.log": ""})
    changed = []
    status = seconds_of(lambda: git(job.top, "--no-optional-locks", "status"))
    asking = seconds_of(lambda: changed.append(job.changed()))
    return status, asking, seconds_of(lambda: job.prepare(changed[0].with_old_tests()))


def measure():
    with tempfile.TemporaryDirectory() as folder:
        job = large_job(Path(folder).resolve())
        cold = seconds_of(job.prepare)
        time.sleep(1.1)
        status, asking, warm = map(median, zip(*(one_round(job, number) for number in range(ROUNDS)), strict=True))

    def shown(seconds):
        return f"{1000 * seconds:.0f} ms, {seconds / status:.2f} times `git status` ({1000 * status:.0f} ms)"

    return [
        Row(f"a warm clean tree of {FILES:,} files is made ready", shown(warm), "3 times", warm <= 3 * status),
        Row("the first one", f"{cold:.1f} s"),
        Row("whether a test file changed, with the snapshot", shown(asking)),
    ]

"""A disk that fills up while one task lands and another's work is to be kept. It is a real, small file system."""

import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tests.support.bed import Bed, until
from tests.support.branch_tasks import Project
from tests.support.repos import git, write

NAMESPACE = ["unshare", "--user", "--map-root-user", "--mount"]
MOUNT = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs"]
SETTINGS = 'require = ["changes", "test"]\n[checks]\ntest = "sh test.sh"\n'


@pytest.mark.parametrize("what", ["everything", pytest.param("the repository", marks=pytest.mark.slow)])
def test_a_full_disk_loses_no_work(what):
    with tempfile.TemporaryDirectory(prefix="pw-", dir="/tmp", ignore_cleanup_errors=True) as folder:
        if sys.platform != "linux" or subprocess.run([*NAMESPACE, *MOUNT, folder], capture_output=True).returncode:
            pytest.skip("no file system can be mounted in a namespace here")
        argv = [*NAMESPACE, sys.executable, "-m", "tests.faults.test_full_disk", folder, what]
        done = subprocess.run(argv, cwd=Path(__file__).parents[2], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def fill(file):
    with suppress(OSError), file.open("ab", buffering=0) as stream:
        while True:
            stream.write(bytes(4096))


def in_the_namespace(outside, what, stack):
    (folder := outside / "bed").mkdir()
    if what == "everything":
        subprocess.run([*MOUNT, folder], check=True)
    bed = Bed(folder, stack)
    if what == "the repository":
        subprocess.run([*MOUNT, bed.workspace], check=True)
    bed.watcher_log, waits, go = outside / "watcher.log", outside / "waits", outside / "go"
    test = f'case "$PWD" in */clean/*) touch {waits}; until test -e {go}; do sleep 0.1; done;; esac\n'
    project = Project(bed, {"test.sh": test, ".gitignore": "filler\n"}, SETTINGS)
    watcher, names = bed.watch(), ("lands", "fails")
    for name in names:
        project.add(name, parallel=2)
    lands, fails = map(project.worker, names)
    write(fails.cwd, {"fails": "its work"})
    lands.finish({"lands": "its work"})
    until(waits.exists)
    fails.puppet.show("idle")
    with bed.frozen(watcher.pid):
        fails.puppet.panewatch("event", "error", fails.puppet.work_dir(fails.job_id))
        fill(filler := project.top / "filler")
        go.touch()

    def has_met_it(name):
        task = project.stored(name)
        return task.state == "failed" or f"task {task.task_id} waits" in bed.watcher_log.read_text()

    until(lambda: fill(filler) or all(map(has_met_it, names)), bed.watcher_log.read_text)
    assert [(one.cwd / name).read_text() for one, name in zip((lands, fails), names, strict=True)] == ["its work"] * 2
    assert project.subjects() == [] and watcher.poll() is None

    filler.unlink()
    until(lambda: not any(project.stored(name).is_open for name in names), bed.watcher_log.read_text)
    for name in names:
        if project.stored(name).state == "failed":
            bed.run("queue", "retry", name)
    project.worker("fails", jobs=2).finish()
    bed.run("queue", "wait")
    assert [project.show(name) for name in names] == ["its work"] * 2 and len(project.subjects()) == 2
    until(lambda: not project.leftovers(), project.leftovers)
    git(project.top, "fsck", "--strict")


if __name__ == "__main__":
    with ExitStack() as stack:
        in_the_namespace(Path(sys.argv[1]), sys.argv[2], stack)

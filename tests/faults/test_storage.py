"""A registry that cannot be written, and locks that are never released."""

import os
import resource
import subprocess
import sys

import psutil
import pytest

from tests.support.bed import PANEWATCH, until
from watcher.files import locked

REQUIRE = ("--require", "report")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="changes the limits of a running process")


def without_privilege(bed):
    """Root ignores permissions, unless it gives up the capability to."""
    return ["setpriv", "--bounding-set=-dac_override", PANEWATCH] if os.getuid() == 0 else [PANEWATCH]


def no_room():
    """Every write to a file fails from its first byte, as on a full disk."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))


@linux_only
def test_a_full_disk_commits_nothing_and_the_watcher_carries_on_afterwards(bed):
    agent = bed.puppet()
    job = agent.dispatch(*REQUIRE)
    watcher = bed.start("watch", "--commit", "--quiet-seconds", 0.2)
    until(lambda: bed.snapshot() and bed.job(job).pending_notification is None)
    limited = psutil.Process(watcher.pid)
    limited.rlimit(psutil.RLIMIT_FSIZE, (0, psutil.RLIM_INFINITY))
    record = (bed.root.jobs / f"{job}.json").read_bytes()
    agent.finish(job)
    assert any(f"{job}.json" in line and "cannot write" in line for line in watcher.stderr)

    cancel = bed.start("cancel", job, preexec_fn=no_room)
    assert (cancel.wait(), "free space" in cancel.stderr.read()) == (1, True)
    assert (bed.root.jobs / f"{job}.json").read_bytes() == record
    limited.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
    bed.await_status(job, "completed")
    until(lambda: os.listdir(bed.root.jobs) == [f"{job}.json"], "no part of a record to be left")


@pytest.mark.parametrize("folder", ["shadow", "reports"])
def test_an_approval_that_cannot_be_logged_or_whose_report_cannot_be_kept_calls_a_person(bed, folder):
    bed.configure("")
    (bed.root.path / folder).touch()
    bed.watch("--commit")
    agent = bed.puppet()
    job = agent.dispatch(*REQUIRE)
    agent.finish(job)
    assert "cannot write" in bed.run("wait", job, code=4).stderr
    assert bed.job(job).status == "running"
    (bed.root.path / folder).unlink()
    bed.await_status(job, "completed")


def test_a_dispatch_that_cannot_be_recorded_types_nothing(bed):
    agent = bed.puppet()
    dispatch = bed.start("dispatch", agent.pane, "hello", preexec_fn=no_room)
    assert (dispatch.wait(), "cannot write" in dispatch.stderr.read(), agent.received) == (1, True, "")
    agent.dispatch()


def test_a_read_only_root_can_be_read_spools_the_workers_event_and_refuses_the_rest(bed):
    agent = bed.puppet()
    job = agent.dispatch()

    def run(*args):
        done = subprocess.run([*without_privilege(bed), *args], env=bed.env, capture_output=True, text=True)
        assert "Traceback" not in done.stderr and "unexpected" not in done.stderr
        return done

    subprocess.run(["chmod", "-R", "a-w", bed.root.path], check=True)
    try:
        assert [run(*args).returncode for args in (["jobs"], ["explain", job], ["panes"])] == [0, 0, 0]
        for args in (["cancel", job], ["watch"]):
            done = run(*args)
            assert (done.returncode, "permissions" in done.stderr) == (1, True)
        assert "spooled" in run("event", "completed", agent.work_dir(job)).stderr
        assert run("show", job).returncode == 0
    finally:
        subprocess.run(["chmod", "-R", "u+w", bed.root.path], check=True)
    assert bed.json("wait", job)["completed_by"] == "worker"


def test_a_lock_holder_that_is_stopped_holds_up_its_own_job_only(bed):
    stuck, free = bed.puppet(), bed.puppet()
    stuck_job, job = stuck.dispatch(*REQUIRE), free.dispatch(*REQUIRE)
    with locked(bed.root.locks / f"{stuck_job}.job"):
        cancel = bed.start("complete", stuck_job, "--reason", "x")
        bed.watch("--commit")
        stuck.finish(stuck_job)
        free.finish(job)
        bed.await_status(job, "completed")
        assert (cancel.wait(), "suspended" in cancel.stderr.read()) == (1, True)
        assert bed.job(stuck_job).status == "running"
    assert bed.await_status(stuck_job, "completed").completed_by == "inferred"

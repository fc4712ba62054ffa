"""The command among the user's own modules, and with nobody to read its output."""

import os
import subprocess

import pytest

from tests.support.bed import PANEWATCH, until

THEIRS = "raise SystemExit('their file was run')\n"


def test_the_users_own_modules_on_pythonpath_are_not_run_and_checks_still_get_them(bed):
    for name in ("watcher.py", "policy.py", "shadow.py", "click.py"):
        (bed.workspace / name).write_text(THEIRS)
    agent, path = bed.puppet(), f".:{bed.workspace}"
    theirs = {"cwd": bed.workspace, "env": {"PYTHONPATH": path, "MAM_AUTOSTART": "1"}}
    for command in ("status", "panes", "jobs", "--help"):
        bed.run(command, **theirs)
    bed.configure("commit = true\nquiet_seconds = 0.5\n")
    bed.stack.callback(bed.run, "watch", "--stop")
    check = 'command:printf %s "$PYTHONPATH" > seen'
    job = bed.json("dispatch", agent.pane, "Work.", "--require", check, **theirs)["job_id"]
    agent.finish(job)
    bed.await_status(job, "completed")
    assert (bed.workspace / "seen").read_text() == path


@pytest.fixture
def job(bed):
    job = bed.puppet().dispatch()
    until(lambda: bed.job(job).status == "running")
    return job


def test_output_that_nobody_reads_ends_the_command_quietly(bed, job):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as gone:
        for args in (["explain", job], ["show", job, "--json"], ["status"], ["--help"]):
            done = subprocess.run([PANEWATCH, *args], env=bed.env, stdout=gone, stderr=subprocess.PIPE, text=True)
            assert done.returncode in (0, 1) and done.stderr == "", (args, done)
        assert subprocess.run([PANEWATCH, "show", "ffffffff"], env=bed.env, stdout=gone, stderr=gone).returncode == 2
    for line, code in ((f"explain {job} >&-", 0), ("jobs --json >&- <&-", 0), ("show ffffffff 2>&-", 2)):
        done = subprocess.run(f"{PANEWATCH} {line}", shell=True, env=bed.env, capture_output=True, text=True)
        assert (done.returncode, done.stdout, done.stderr) == (code, "", ""), line


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_that_cannot_be_written_is_an_error_of_one_line(bed):
    done = subprocess.run(
        f"{PANEWATCH} jobs --json >/dev/full", shell=True, env=bed.env, capture_output=True, text=True
    )
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "No space left" in done.stderr

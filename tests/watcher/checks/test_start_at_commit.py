"""A follow-up or a retry starts from the branch's tip, though earlier work lies in its tree already."""

from tests.support.checked_jobs import CheckedJob, edit
from tests.support.repos import git
from watcher.checks.runner import run_checks_without_job
from watcher.checks.start_snapshot import take_start_snapshot
from watcher.checks.workspace import Workspace


def test_earlier_work_counts_as_a_change_and_kept_files_are_those_of_the_commit(tmp_path):
    kept = {"tests/edited": "old", "tests/removed": "old"}
    job, require = CheckedJob(tmp_path, kept | {"app": ""}, "true"), ("changes", "keep:tests/**")
    top = job.top
    edit(top, {"app": "work", "tests/edited": "weakened", "tests/removed": None, "tests/added": "new"})
    git(top, "add", "-A")
    start = take_start_snapshot(job.root, str(top), job.shell.environ, require, commit=git(top, "rev-parse", "HEAD"))

    def outputs():
        return [
            one.output
            for one in run_checks_without_job(
                Workspace(job.root, str(top), job.shell, tmp_path / "log", start), require
            )
        ]

    assert outputs() == ["", "this must stay as it was, but was changed or removed: tests/edited, tests/removed"]
    edit(top, kept | {"tests/added": "edited"})
    assert outputs() == ["", ""]

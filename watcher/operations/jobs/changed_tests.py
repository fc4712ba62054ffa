"""What a person needs to judge a job that changed what its tests expect."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from policy.gate import rounds
from policy.jobs.record import Job
from policy.jobs.reports import REPORT_NAME
from watcher.registry.workfolder import MAX_REPORT_BYTES, UnsafeFile, WorkFolder
from watcher.text import printable

_REASON_CHARS = 1500


class PrintedTestChange(Struct, frozen=True):
    tests: tuple[str, ...]
    """The old tests that fail. Empty where the run named none."""
    diff: str
    """Of the test files alone."""
    reason: str
    """The start of the agent's report."""


def changed_tests(job: Job) -> PrintedTestChange | None:
    """None unless that is what holds the job."""
    result = next((one for one in rounds.failures(job.proof.check_history) if one.cause == "tests_changed"), None)
    if result is None or not job.active:
        return None
    diff = f"It cannot be read. See `panewatch diff {job.job_id}`."
    with suppress(OSError):
        diff = Path(result.test_diff or "").read_text("utf-8")
    return PrintedTestChange(result.failed_tests, diff, _start_of_report(job))


def _start_of_report(job: Job) -> str:
    try:
        with WorkFolder(job.binding.work_dir) as folder, folder.reading(REPORT_NAME, MAX_REPORT_BYTES) as file:
            start = file.read(4 * _REASON_CHARS + 4).decode("utf-8-sig", errors="replace")
    except UnsafeFile:
        return "The report cannot be read."
    report = printable(start.replace("\r\n", "\n")).strip()
    return report if len(report) <= _REASON_CHARS else f"{report[:_REASON_CHARS]}…"

"""What a job changed, and what was checked."""

from typing import Literal

from msgspec import Struct

from policy.jobs.check_records import Counts, LostTests
from policy.jobs.record import Job
from policy.requirements import to_verify
from policy.wording import counted
from watcher.checks.job_diff import MAX_DIFF_BYTES, DiffStats, JobDiff, read_job_diff, read_patch
from watcher.context import Context
from watcher.errors import BadInput, PanewatchError
from watcher.judging import job_diffs
from watcher.text import name_some

_JUST_ENDED_SECONDS = 10.0


class PrintedCheck(Struct, frozen=True):
    require: str
    result: Literal["passed", "failed", "running", "waiting"]
    seconds: float | None
    failures: int
    log: str | None = None
    """The file with the whole output of a failure."""
    excused: bool = False
    tests: Counts | None = None
    lost_tests: LostTests | None = None


class Diff(Struct, frozen=True):
    job_id: str
    attempt_id: int
    work: DiffStats
    patch: bytes
    caveat: str | None
    tree: str
    """The fingerprint of what it shows."""


def checks_of(job: Job) -> tuple[PrintedCheck, ...]:
    return tuple(_printed(job, require) for require in to_verify(job.require))


def _printed(job: Job, require: str) -> PrintedCheck:
    result, last = job.proof.check_history.result(require), job.proof.check_history.round
    running = job.active and last and last.running == require
    if running or result is None:
        return PrintedCheck(require, "running" if running else "waiting", None, result.failures if result else 0)
    state: Literal["passed", "failed"] = "passed" if result.passed else "failed"
    excused = job.proof.excuses(result)
    return PrintedCheck(require, state, result.seconds, result.failures, result.log, excused, result.tests, result.lost)


def work_of(context: Context, job: Job) -> DiffStats | None:
    """None until the report is sealed or the job has ended, and outside a git work tree."""
    receipt = _receipt(context, job, job.attempt_id)
    return receipt.work if receipt else None


def _receipt(context: Context, job: Job, attempt_id: int) -> JobDiff | None:
    if not job.active and attempt_id == job.attempt_id:
        job_diffs.keep(context, job, None, late=context.clock.now().wall - job.updated_at > _JUST_ENDED_SECONDS)
    return read_job_diff(context.root, job.job_id, attempt_id)


def diff(context: Context, job: Job, attempt_id: int | None = None) -> Diff:
    attempt_id = attempt_id or job.attempt_id
    if attempt_id > job.attempt_id:
        raise BadInput(f"job {job.job_id} has attempts 1 to {job.attempt_id}. Name one of those.")
    caveats = []
    if receipt := _receipt(context, job, attempt_id):
        patch = read_patch(context.root, job.job_id, attempt_id)
    elif job.active and job.proof.start and attempt_id == job.attempt_id:
        receipt, patch = job_diffs.take(context, job, None)
        caveats.append("No seal has been seen yet, so this is the work tree as it is now.")
    else:
        why = "its work tree could not be read" if job.proof.start else "it did not begin in a git work tree"
        raise PanewatchError(f"job {job.job_id} has no diff: {why}. `panewatch result {job.job_id}` has its report.")
    if receipt.late:
        caveats.append("No watcher saw the job end, so this may hold later changes too.")
    if receipt.work.cut:
        caveats.append(f"The diff is cut at {MAX_DIFF_BYTES >> 20} MB: its largest files lack their ends.")
    return Diff(job.job_id, attempt_id, receipt.work, patch, " ".join(caveats) or None, receipt.tree)


def in_words(work: DiffStats) -> str:
    files, commits = counted(work.files, "file"), counted(work.commits, "commit")
    return f"{files}, +{work.insertions} -{work.deletions}, {commits}" if work.files or work.commits else "nothing"


def check_in_words(check: PrintedCheck) -> str:
    took = f" in {check.seconds:.1f} s" if check.seconds else ""
    earlier = check.failures - (check.result == "failed")
    words = f"{check.require}: {check.result}{took}{', excused' * check.excused}"
    words += f", after {counted(earlier, 'failure')}" if earlier else ""
    if tests := check.tests:
        words += f" ({tests.passed} passed, {tests.failed} failed, {tests.skipped} skipped)"
    return " ".join((f"{words}.", *lost_in_words(check))) if check.lost_tests else words


def lost_in_words(check: PrintedCheck) -> list[str]:
    lost = check.lost_tests or LostTests()
    named = {"removed or renamed": lost.removed, "now skipped": lost.skipped}
    return [f"Tests {how}: {name_some(names)}." for how, names in named.items() if names]

"""What an attempt changed and what was checked, with the start of its diff, for a person to judge."""

from contextlib import suppress

from msgspec import Struct

from policy.jobs.record import Job
from shadow.lines import Judged
from watcher.checks.job_diff import DiffStats, read_job_diff
from watcher.context import Context
from watcher.operations.jobs.changed_tests import PrintedTestChange, changed_tests
from watcher.operations.jobs.work import PrintedCheck, check_in_words, checks_of, diff, in_words, work_of
from watcher.registry.store import NoSuchJob, UnreadableRecord

EXCERPT_BYTES = 32 << 10


class AttemptWork(Struct, frozen=True):
    work: DiffStats | None = None
    checks: tuple[PrintedCheck, ...] = ()
    """The record keeps only the latest attempt's."""
    diff: str = ""
    caveat: str | None = None
    without: tuple[str, ...] = ()
    tests_changed: PrintedTestChange | None = None

    @property
    def summary(self) -> list[str]:
        changed = [f"Changed: {in_words(self.work)}"] if self.work else []
        left_out = [f"Dispatched without: {', '.join(self.without)}"] if self.without else []
        return [*changed, *(f"Checked: {check_in_words(check)}" for check in self.checks), *left_out]


def find_work(context: Context, job_id: str, attempt_id: int, judged: Judged | None = None) -> AttemptWork:
    """Empty once the job is pruned, which the log outlives."""
    with suppress(NoSuchJob, UnreadableRecord):
        return read_work(context, context.engine.store.read(job_id), attempt_id, judged)
    return AttemptWork()


def read_work(context: Context, job: Job, attempt_id: int, judged: Judged | None = None) -> AttemptWork:
    is_latest = attempt_id == job.attempt_id
    checks, tests = (checks_of(job), changed_tests(job)) if is_latest else ((), None)
    if is_latest:
        work_of(context, job)  # takes the diff of a job that ended with no watcher
    if (job_diff := read_job_diff(context.root, job.job_id, attempt_id)) is None:
        return AttemptWork(checks=checks, without=job.without, tests_changed=tests)
    found = diff(context, job, attempt_id)
    caveats, patch = [found.caveat], found.patch[:EXCERPT_BYTES]
    if judged and judged.approved and job_diff.seal not in (None, judged.evidence.files.seal):
        caveats.append("The report was sealed again after the gate approved it, and this is the diff at that seal.")
    if len(found.patch) > EXCERPT_BYTES:
        command = f"panewatch diff {job.job_id} --attempt {attempt_id}"
        caveats.append(f"Only the first {EXCERPT_BYTES >> 10} KB are shown. `{command}` has the rest.")
    text = patch.decode(errors="replace").replace("\r\n", "\n")
    return AttemptWork(found.work, checks, text, " ".join(filter(None, caveats)) or None, job.without, tests)

"""The start of the report that a verdict was about, for a person to judge."""

from contextlib import suppress
from typing import BinaryIO

from msgspec import Struct

from policy.jobs.record import Job
from policy.jobs.reports import DRAFT_NAME, REPORT_NAME
from shadow.lines import Judged
from watcher.context import Context
from watcher.registry.archive import report_path
from watcher.registry.workfolder import MAX_REPORT_BYTES, UnsafeFile, WorkFolder
from watcher.reports.stabiliser import Stabiliser, digest

EXCERPT_BYTES = 32 << 10


class Excerpt(Struct, frozen=True):
    text: str
    caveat: str | None = None


def read_excerpt(context: Context, line: Judged) -> Excerpt:
    """From the registry's copy if it has those very bytes, else from the work folder."""
    judged = line.evidence.files.sha256
    with suppress(OSError), report_path(context.root, line.job_id, line.attempt_id, judged or "").open("rb") as copy:
        return _excerpt(copy, judged)
    with suppress(UnsafeFile), WorkFolder(line.evidence.binding.work_dir) as folder:
        for name in (REPORT_NAME, DRAFT_NAME):
            if folder.status(name, MAX_REPORT_BYTES):
                with folder.reading(name, MAX_REPORT_BYTES) as file:
                    excerpt = _excerpt(file, judged)
                return excerpt if name == REPORT_NAME else Excerpt(excerpt.text, "This is a draft, never sealed.")
    return Excerpt("", "The report that the gate judged is gone." if judged else "No report was written.")


def read_unsealed(work_dir: str, most_bytes: int = EXCERPT_BYTES) -> Excerpt:
    """What a seal would be put on."""
    with suppress(UnsafeFile), WorkFolder(work_dir) as folder:
        name = DRAFT_NAME if folder.status(DRAFT_NAME, MAX_REPORT_BYTES) else REPORT_NAME
        with folder.reading(name, MAX_REPORT_BYTES) as file:
            return _excerpt(file, digest(file).sha256, most_bytes)
    return Excerpt("", "The report cannot be read.")


def present_excerpt(context: Context, job: Job, is_sealed: bool, most_bytes: int = EXCERPT_BYTES) -> Excerpt:
    """Of the job's latest attempt: the report as it is now, or as it was when the job ended."""
    if job.active:
        files = Stabiliser(job.binding.work_dir).read()
        if not (files.sha256 or files.has_draft or files.problem):
            return Excerpt("", "No report has been written yet.")
        found = read_unsealed(job.binding.work_dir, most_bytes)
        note = None if is_sealed and not files.has_draft else "It is not sealed."
        return Excerpt(found.text, " ".join(filter(None, (note, found.caveat))) or None)
    if job.report_sha256 is None:
        return Excerpt("", "No report was written.")
    with suppress(OSError), report_path(context.root, job.job_id, job.attempt_id, job.report_sha256).open("rb") as copy:
        return _excerpt(copy, job.report_sha256, most_bytes)
    return Excerpt("", "The report is gone.")


def _excerpt(file: BinaryIO, judged_sha256: str | None, most_bytes: int = EXCERPT_BYTES) -> Excerpt:
    file.seek(0)
    start = file.read(most_bytes + 1)
    caveats = []
    if digest(file).sha256 != judged_sha256:
        caveats.append("This is not the text that the gate judged: it has changed since.")
    if len(start) > most_bytes:
        caveats.append(f"Only the first {most_bytes >> 10} KB are shown.")
    return Excerpt(start[:most_bytes].decode("utf-8-sig", errors="replace"), " ".join(caveats) or None)

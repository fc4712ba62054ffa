"""The older notifications of a job with more unsent ones than its record may hold, as when a broker is long down."""

import shutil
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from policy.jobs.record import FORMAT, Job, Notification
from watcher.errors import StorageError
from watcher.files import storage, write_whole
from watcher.registry.notifications import without_sent
from watcher.registry.root import Root

MAX_IN_RECORD = 100


class _Batch(Struct):
    notifications: tuple[Notification, ...]
    format: int = FORMAT


def _folder(root: Root, job: Job) -> Path:
    return root.path / "unsent" / job.job_id


def set_aside(root: Root, job: Job) -> Job:
    """They are on disk before the record that lacks them is, so a crash can repeat some, and lose none."""
    if len(job.unsent) <= MAX_IN_RECORD:
        return job
    older = job.unsent[: MAX_IN_RECORD // 2]
    write_whole(_folder(root, job) / f"{older[0].seq:012}.json", msgspec.json.encode(_Batch(older)))
    return replace(without_sent(job, older[-1].seq), set_aside_from=job.set_aside_from or older[0].seq)


def all_unsent(root: Root, job: Job) -> tuple[Notification, ...]:
    """Oldest first."""
    if job.set_aside_from is None:
        return job.unsent
    with storage("read", folder := _folder(root, job)):
        try:
            batches = [msgspec.json.decode(path.read_bytes(), type=_Batch) for path in folder.glob("*.json")]
        except ValueError as error:
            raise StorageError(f"a file in {folder} is unreadable ({error}). Fix it, or move it away.") from error
    by_seq = {one.seq: one for batch in batches for one in batch.notifications if one.seq >= job.set_aside_from}
    by_seq |= {one.seq: one for one in job.unsent}
    return tuple(by_seq[seq] for seq in sorted(by_seq))


def after_sending(job: Job, through_seq: int) -> Job:
    more = job.set_aside_from is not None and job.unsent[0].seq > through_seq + 1
    first = max(job.set_aside_from or 0, through_seq + 1) if more else None
    return replace(without_sent(job, through_seq), set_aside_from=first)


def discard(root: Root, job: Job) -> None:
    """Once the record no longer points at any."""
    shutil.rmtree(_folder(root, job), ignore_errors=True)

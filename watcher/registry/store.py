"""Reading job records. Only the engine writes them."""

import os
from collections.abc import Callable, Iterable, Iterator

import msgspec

from policy.jobs.record import FORMAT, Job
from watcher.errors import BadInput, StorageError
from watcher.files import storage
from watcher.registry.formats import why_too_new
from watcher.registry.root import JOB_ID, Root

MAX_RECORD_BYTES = 16 << 20
_decoder = msgspec.json.Decoder(Job)


class NoSuchJob(BadInput):
    pass


class UnreadableRecord(StorageError):
    """The file is left exactly as it is."""


class Store:
    def __init__(self, root: Root) -> None:
        self._folder = root.jobs

    def path(self, job_id: str) -> str:
        return f"{self._folder}/{job_id}.json"

    def exists(self, job_id: str) -> bool:
        return os.path.lexists(self.path(job_id))

    def read(self, job_id: str) -> Job:
        path = self.path(job_id)
        try:
            record = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            try:
                data = os.read(record, min(os.fstat(record).st_size, MAX_RECORD_BYTES)).removeprefix(b"\xef\xbb\xbf")
            finally:
                os.close(record)
            return _decode(data, job_id, path)
        except FileNotFoundError as error:
            raise NoSuchJob(f"there is no job {job_id}. See `panewatch jobs`, or `queue list` for tasks.") from error
        except (OSError, ValueError, RecursionError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            message = f"job {job_id} is set aside: {path} is unreadable ({cause}). Fix the file, or move it away."
            raise UnreadableRecord(message) from error

    def ids(self) -> Iterator[str]:
        with storage("list", self._folder):
            if not self._folder.exists():
                return
            with os.scandir(self._folder) as entries:
                for entry in entries:
                    if entry.name.endswith(".json") and JOB_ID.fullmatch(entry.name[:-5]):
                        yield entry.name[:-5]

    def read_many(self, job_ids: Iterable[str], report: Callable[[str], None]) -> list[Job]:
        """Oldest first. A record that cannot be read is reported and passed over."""
        jobs = []
        for job_id in job_ids:
            try:
                jobs.append(self.read(job_id))
            except NoSuchJob:
                continue
            except UnreadableRecord as error:
                report(str(error))
        return sorted(jobs, key=lambda job: job.created_at)

    def resolve(self, prefix: str) -> str:
        prefix = prefix.strip().lower()
        if JOB_ID.fullmatch(prefix) and self.exists(prefix):
            return prefix
        matches = sorted(job_id for job_id in self.ids() if prefix and job_id.startswith(prefix))
        if not matches:
            raise NoSuchJob(f"no job's id starts with {prefix!r}. See `panewatch jobs`, or `queue list` for tasks.")
        if len(matches) > 1:
            raise BadInput(f"{prefix!r} starts {len(matches)} job ids ({', '.join(matches[:4])}). Give more digits.")
        return matches[0]


def _decode(data: bytes, job_id: str, path: str) -> Job:
    try:
        job = _decoder.decode(data)
    except msgspec.ValidationError:
        _refuse_newer(data, job_id, path)
        raise
    if job.format > FORMAT:
        _refuse_newer(data, job_id, path)
    if job.job_id != job_id:
        raise ValueError("it belongs to another job")
    return job


def _refuse_newer(data: bytes, job_id: str, path: str) -> None:
    if why := why_too_new(data, path):
        raise UnreadableRecord(f"job {job_id} is set aside: {why}")

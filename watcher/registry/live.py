"""An index of the jobs that still need the watcher, so that finished ones cost nothing.

It is one empty file per job in `live/`. It may list too much, never too little: an entry is made before the record's
write, and removed only while no write is under way.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from policy.jobs.record import Job
from shadow.disk import sync
from watcher.files import LockBusy, locked, made_folder, storage
from watcher.registry.root import JOB_ID, Root
from watcher.registry.store import NoSuchJob, Store, UnreadableRecord


def is_live(job: Job) -> bool:
    return job.active or job.pending_notification is not None


class LiveIndex:
    def __init__(self, root: Root, store: Store) -> None:
        self._folder, self._lock, self._store = root.live, root.locks / "live", store

    def ids(self) -> list[str]:
        with storage("list", self._folder):
            try:
                return [name for name in os.listdir(self._folder) if JOB_ID.fullmatch(name)]
            except FileNotFoundError:
                return [job_id for job_id in self._store.ids() if self._needs_entry(job_id)]

    @contextmanager
    def writing(self, job_id: str) -> Iterator[None]:
        with locked(self._lock, shared=True):
            if not self._folder.exists():
                self._rebuild()
            self._add(job_id)
            yield

    def repair(self, job_id: str) -> None:
        """Take in a record that was put there by hand."""
        if not (self._folder / job_id).exists() and self._needs_entry(job_id):
            with self.writing(job_id):
                pass

    def release(self, job_id: str) -> None:
        """Drop the entry if the job is over. A busy index just keeps it for now."""
        with suppress(LockBusy), locked(self._lock, timeout_seconds=0), storage("update", self._folder):
            if not self._needs_entry(job_id):
                (self._folder / job_id).unlink(missing_ok=True)

    def _needs_entry(self, job_id: str) -> bool:
        try:
            return is_live(self._store.read(job_id))
        except NoSuchJob:
            return False
        except UnreadableRecord:
            return True

    def _rebuild(self) -> None:
        with locked(self._lock.with_name("live.rebuild")), storage("create", self._folder):
            if not self._folder.exists():
                draft = self._folder.with_name("live.part")
                with made_folder(draft):
                    for job_id in self.ids():
                        (draft / job_id).touch(0o600)
                draft.rename(self._folder)

    def _add(self, job_id: str) -> None:
        with storage("update", self._folder), made_folder(self._folder) as folder, suppress(FileExistsError):
            os.close(os.open(job_id, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder))
            sync(folder)

"""The one writer of job records: lock, read, decide, write once, unlock."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from policy.jobs.record import Job, Notification
from policy.jobs.requests import Decision, Request
from policy.jobs.transitions import decide
from policy.jobs.unopened import job_error
from shadow.journal import timestamp
from watcher.clock import Clock
from watcher.errors import Refused, StorageError
from watcher.files import LOCK_TIMEOUT_SECONDS, locked, write_whole
from watcher.registry import agent_starts, archive, environments, notifications, overflow, seals
from watcher.registry.audit import Audit, without_field
from watcher.registry.keys import SigningKeys
from watcher.registry.live import LiveIndex
from watcher.registry.root import Root
from watcher.registry.store import Store
from watcher.registry.unopened import UnopenedStore

_ENDS_AN_ATTEMPT = ("completed", "error", "cancelled", "inferred_completed", "deadline_timeout", "retry")


class Engine:
    def __init__(
        self,
        root: Root,
        clock: Clock,
        audit: Audit,
        warn: Callable[[str], None],
        lock_timeout_seconds: float = LOCK_TIMEOUT_SECONDS,
    ) -> None:
        self.root, self.clock, self.audit, self.warn = root, clock, audit, warn
        self.lock_timeout_seconds = lock_timeout_seconds
        self.store = Store(root)
        self.live = LiveIndex(root, self.store)
        self.keys = SigningKeys(root)

    def create(self, job: Job, source: str) -> None:
        with self._writing(job.job_id):
            if self.store.exists(job.job_id):
                raise Refused(f"job {job.job_id} exists already. See `panewatch show {job.job_id}`.")
            self._write(job)
        with self._auditing():
            place = {"pane": job.binding.pane, "detail": job.summary, **without_field(job.without)}
            self.audit.record("dispatched", job_id=job.job_id, attempt_id=job.attempt_id, source=source, **place)

    def submit(self, job_id: str, request: Request) -> Decision:
        """Refusals and lost swaps are values; a registry that cannot be used raises StorageError."""
        key = self.keys.notify
        if request.name in _ENDS_AN_ATTEMPT:
            request = self._keep_report(job_id, request)
        with self._writing(job_id):
            before, now = self.store.read(job_id), self.clock.now()
            decision = decide(before, request, now)
            if decision.outcome == "accepted":
                after = notifications.queue(decision.job, decision.notices, key, timestamp(now.wall))
                self._write(after := overflow.set_aside(self.root, after))
                decision = replace(decision, job=after)
                with self._auditing():
                    self._note_error(before, after)
        if decision.outcome != "lost":
            with self._auditing():
                if before.active and not decision.job.active:
                    environments.remove(self.root, job_id)
                    agent_starts.remove(self.root, job_id)
                self.audit.decision(before, request, decision)
        return decision

    def _note_error(self, before: Job, after: Job) -> None:
        if before.active and (error := job_error(after)):
            UnopenedStore(self.root).add(error)
        elif before.status == "error" and after.active:
            UnopenedStore(self.root).remove(after.job_id)

    def unsent(self, job: Job) -> tuple[Notification, ...]:
        return overflow.all_unsent(self.root, job)

    def mark_sent(self, job_id: str, through_seq: int) -> Job:
        """The publisher's bookkeeping, which leaves `version` alone."""
        with self._writing(job_id):
            before = self.store.read(job_id)
            self._write(job := overflow.after_sending(before, through_seq))
            if before.set_aside_from and not job.set_aside_from:
                overflow.discard(self.root, job)
        return job

    def _keep_report(self, job_id: str, request: Request) -> Request:
        """Copy the report before the record that names it. An approval stands only for the bytes that were judged."""
        job = self.store.read(job_id)
        if not job.active or decide(job, request, self.clock.now()).outcome != "accepted":
            return request
        kept = archive.keep_report(self.root, job)
        if request.approval is not None and (kept is None or kept != request.report_sha256):
            return replace(request, approval=None)
        # The work folder may have been removed since its seal was copied.
        earlier = None if kept else seals.read(self.root, job)
        return replace(request, report_sha256=earlier.sha256 if earlier else kept)

    @contextmanager
    def _writing(self, job_id: str) -> Iterator[None]:
        with self.live.writing(job_id), locked(self.root.locks / f"{job_id}.job", self.lock_timeout_seconds):
            yield

    def _write(self, job: Job) -> None:
        write_whole(Path(self.store.path(job.job_id)), msgspec.json.encode(job) + b"\n")

    @contextmanager
    def _auditing(self) -> Iterator[None]:
        """The change stands whether or not its audit line could be written."""
        try:
            yield
        except StorageError as error:
            self.warn(str(error))

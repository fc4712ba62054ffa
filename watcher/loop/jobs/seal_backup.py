"""Keeping an attempt's work folder: its seal is copied, and all is put back after a `git clean -xfd`."""

from contextlib import suppress

from msgspec.structs import replace

from policy.instants import Instant
from policy.jobs.record import Job
from policy.jobs.reports import ReportFiles, why_not_sealed
from policy.panes.observations import Observation
from policy.recovery import seal_restore
from watcher.context import Context
from watcher.registry import archive, seals, workfolder
from watcher.registry.workfolder import UnsafeFile

_REMOVAL_SECONDS = 0.3
"""A file put back while `git clean` is still at work would make it fail."""


class SealBackup:
    def __init__(self, context: Context, job: Job) -> None:
        self._context = context
        self._kept = seals.read(context.root, job)
        self._was_removed = False
        self._missed: Instant | None = None

    def restore(self, job: Job, observation: Observation, files: ReportFiles) -> bool:
        """True if something was put back."""
        context, kept, restored = self._context, self._kept, False
        # With the job's own folder gone, or a link in the way, the gate's hold says what is wrong.
        with suppress(UnsafeFile):
            if self._has_stayed_removed(job):
                key, brief = context.engine.keys.attempt(job, job.attempt_id), archive.read_prompt(context.root, job)
                workfolder.fill(workfolder.attempt_info_for(job, context.root.path), key, brief)
                context.engine.audit.record("restored", job_id=job.job_id, attempt_id=job.attempt_id, source="watcher")
                self._was_removed = restored = True
            lost_seal = self._was_removed and (files.seal is None or files.sha256 is None)
            if lost_seal and kept and seal_restore.may_put_back(job, observation, kept.seal, kept.rest):
                seals.put_back(context.root, job, kept)
                restored = True
        return restored

    def _has_stayed_removed(self, job: Job) -> bool:
        if not workfolder.was_removed(job.binding.work_dir):
            self._missed = None
            return False
        now = self._context.clock.now()
        self._missed = self._missed or now
        return now.since(self._missed) >= _REMOVAL_SECONDS

    def has_first_copy_to_make(self, job: Job, files: ReportFiles) -> bool:
        """That alone can wait: while nothing is kept, nothing stale can be put back."""
        return self._kept is None and why_not_sealed(files, job.job_id, job.attempt_id) is None

    def note(self, job: Job, observation: Observation, files: ReportFiles) -> None:
        root, kept = self._context.root, self._kept
        if why_not_sealed(files, job.job_id, job.attempt_id) is None:
            self._was_removed = False
            kept = kept if kept and kept.seal == files.seal else seals.copy_seal(root, job, files)
            kept = kept and replace(kept, rest=seal_restore.rest_with_seal(job, observation, kept.rest))
        elif kept and seal_restore.is_overtaken(observation, files, kept.seal, kept.sha256):
            kept = replace(kept, rest=None)
        if kept and kept != self._kept:
            seals.write(root, job, kept)
            self._kept = kept

"""Events that a sandboxed worker leaves in its work folder, because it cannot write the registry."""

import os
from contextlib import suppress

from policy.jobs.record import Job
from policy.jobs.reports import Problem
from policy.jobs.requests import Refusal
from watcher.errors import Unreachable
from watcher.files import locked, storage
from watcher.messaging.envelopes import WasReplaced, apply_event, reject
from watcher.registry.engine import Engine
from watcher.registry.workfolder import MAX_SMALL_BYTES, SPOOL_NAME, UnsafeFile, WorkFolder

MAX_SPOOLED = 1000
_BEHIND = Problem("spool_behind", "The events that the agent left have not all been read yet.")


def leave(work_dir: str, data: bytes, wall: float) -> None:
    with WorkFolder.spool(work_dir, create=True) as spool:
        spool.write(f"{int(wall * 1e6):020}-{os.urandom(3).hex()}.json", data + b"\n")


def drain(engine: Engine, job: Job, was_replaced: WasReplaced, limit: int = MAX_SPOOLED) -> tuple[Job, Problem | None]:
    """Apply up to `limit` events, oldest first. With a Problem, a worker's terminal may still lie there."""
    for past in job.earlier[-1:]:
        # Only so that the late events of the last attempt are refused aloud.
        job, _ = _drain_folder(engine, job, past.work_dir, was_replaced, limit)
    return _drain_folder(engine, job, job.binding.work_dir, was_replaced, limit)


def _drain_folder(
    engine: Engine, job: Job, work_dir: str, was_replaced: WasReplaced, limit: int
) -> tuple[Job, Problem | None]:
    # Nearly always it is empty, and one call can say so. Whatever is there is read by the careful way.
    with suppress(OSError), os.scandir(f"{work_dir}/{SPOOL_NAME}") as entries:
        if next(entries, None) is None:
            return job, None
    try:
        spool = WorkFolder.spool(work_dir)
    except UnsafeFile as error:
        missing = isinstance(error.__cause__, FileNotFoundError)
        return job, None if missing else Problem("spool_unreadable", str(error))
    with spool:
        names = spool.names(MAX_SPOOLED + 1)
        if len(names) > MAX_SPOOLED:
            return job, Problem("spool_overflow", f"{spool.path} holds over {MAX_SPOOLED} files, so none is read.")
        if not any(name.endswith(".json") for name in names):
            return job, None
        if not os.access(spool.path, os.W_OK):
            return job, Problem("spool_unreadable", f"{spool.path} cannot be written, so its events cannot be taken.")
        # Whoever holds this lock is between applying an event and removing it, so it is waited for.
        with locked(engine.root.locks / f"{job.job_id}.spool", engine.lock_timeout_seconds):
            waiting = sorted(name for name in spool.names(MAX_SPOOLED) if name.endswith(".json"))
            job = engine.store.read(job.job_id)
            try:
                for name in waiting[:limit]:
                    job = _take(engine, job, spool, name, was_replaced)
            except Unreachable:
                return job, _BEHIND
        return job, _BEHIND if waiting[limit:] else None


def _take(engine: Engine, job: Job, spool: WorkFolder, name: str, was_replaced: WasReplaced) -> Job:
    try:
        decision = apply_event(engine, job, spool.read(name, MAX_SMALL_BYTES) or b"", was_replaced)
    except UnsafeFile as error:
        decision = reject(engine, job, Refusal("malformed", str(error)))
    with storage("remove", f"{spool.path}/{name}"), suppress(FileNotFoundError):
        try:
            os.unlink(name, dir_fd=spool.fd)
        except (IsADirectoryError, PermissionError):
            os.rename(name, f"{os.urandom(4).hex()}.refused", src_dir_fd=spool.fd, dst_dir_fd=spool.fd)
    return decision.job

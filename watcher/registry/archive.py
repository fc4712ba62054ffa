"""The registry's own copies of prompts and reports, which no agent's later work can change."""

import hashlib
from pathlib import Path

from policy.jobs.record import Job
from policy.jobs.reports import REPORT_NAME
from watcher.errors import StorageError
from watcher.files import storage, write_whole
from watcher.registry.root import Root
from watcher.registry.workfolder import MAX_REPORT_BYTES, UnsafeFile, WorkFolder


def report_path(root: Root, job_id: str, attempt_id: int, sha256: str) -> Path:
    # Named by its hash, so that the loser of a race to complete cannot overwrite the winner's copy.
    return root.reports / job_id / f"{attempt_id}-{sha256}.md"


def keep_report(root: Root, job: Job) -> str | None:
    """The SHA-256 of the copy, or None when the work folder holds no report that may be read."""
    try:
        with WorkFolder(job.binding.work_dir) as folder:
            data = folder.read(REPORT_NAME, MAX_REPORT_BYTES)
    except UnsafeFile:
        return None
    if data is None:
        return None
    sha256 = hashlib.sha256(data).hexdigest()
    path = report_path(root, job.job_id, job.attempt_id, sha256)
    if not path.exists():
        write_whole(path, data)
    return sha256


def read_report(root: Root, job_id: str, attempt_id: int, sha256: str) -> bytes:
    path = report_path(root, job_id, attempt_id, sha256)
    with storage("read", path):
        data = path.read_bytes()
    if hashlib.sha256(data).hexdigest() != sha256:
        raise StorageError(f"{path} has changed since the attempt ended. Restore it from a backup.")
    return data


def keep_prompt(root: Root, job_id: str, attempt_id: int, prompt: str) -> None:
    write_whole(root.prompts / job_id / f"{attempt_id}.md", prompt.encode())


def read_prompt(root: Root, job: Job) -> str:
    path = root.prompts / job.job_id / f"{job.attempt_id}.md"
    with storage("read", path):
        return path.read_bytes().decode(errors="replace")

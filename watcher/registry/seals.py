"""The registry's copy of an attempt's seal, from which a work folder that was removed is made whole again."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from policy.jobs.record import Job
from policy.jobs.reports import MANIFEST_NAME, REPORT_NAME, ReportFiles
from watcher.files import storage, write_whole
from watcher.registry import archive
from watcher.registry.formats import read_if_sound
from watcher.registry.root import Root
from watcher.registry.workfolder import MAX_REPORT_BYTES, MAX_SMALL_BYTES, UnsafeFile, WorkFolder


class KeptSeal(Struct, frozen=True):
    seal: str
    sha256: str
    manifest: bytes
    modified_ns: int
    """Part of the seal's identity, and its time."""
    rest: str | None = None
    """Names the rest in which the seal was last seen in place. None once the agent has worked since."""
    format: int = 1


def _path(root: Root, job: Job) -> Path:
    return root.reports / job.job_id / f"{job.attempt_id}-seal.json"


def copy_seal(root: Root, job: Job, files: ReportFiles) -> KeptSeal | None:
    """None if the files have changed since they were verified."""
    with suppress(UnsafeFile), WorkFolder(job.binding.work_dir) as folder:
        status, manifest = folder.status(MANIFEST_NAME, MAX_SMALL_BYTES), folder.read(MANIFEST_NAME, MAX_SMALL_BYTES)
        if status and manifest and files.seal and files.sha256 and archive.keep_report(root, job) == files.sha256:
            return KeptSeal(files.seal, files.sha256, manifest, status.st_mtime_ns)
    return None


def write(root: Root, job: Job, kept: KeptSeal) -> None:
    write_whole(_path(root, job), msgspec.json.encode(kept))


def read(root: Root, job: Job) -> KeptSeal | None:
    return read_if_sound(_path(root, job), KeptSeal)


def put_back(root: Root, job: Job, kept: KeptSeal) -> None:
    """Only what is missing."""
    with WorkFolder(job.binding.work_dir) as folder, storage("restore", job.binding.work_dir):
        if folder.status(REPORT_NAME, MAX_REPORT_BYTES) is None:
            folder.write(REPORT_NAME, archive.read_report(root, job.job_id, job.attempt_id, kept.sha256))
        if folder.status(MANIFEST_NAME, MAX_SMALL_BYTES) is None:
            # It must never be seen with another time, which would make it another seal.
            draft = f".{MANIFEST_NAME}.part"
            folder.write(draft, kept.manifest)
            os.utime(draft, ns=(kept.modified_ns, kept.modified_ns), dir_fd=folder.fd, follow_symlinks=False)
            os.rename(draft, MANIFEST_NAME, src_dir_fd=folder.fd, dst_dir_fd=folder.fd)

"""Reading an attempt's report and manifest. It only verifies: it never renames a file or writes a manifest."""

import hashlib
import os
import time
from contextlib import suppress
from typing import BinaryIO

import msgspec
from blake3 import blake3
from msgspec import Struct

from policy.jobs.record import FORMAT
from policy.jobs.reports import DRAFT_NAME, MANIFEST_NAME, REPORT_NAME, Manifest, Problem, ReportFiles
from watcher.registry.workfolder import MAX_REPORT_BYTES, MAX_SMALL_BYTES, UnsafeFile, WorkFolder
from watcher.text import one_line

_CHUNK_BYTES = 1 << 20
_TIMESTAMP_GRAIN_SECONDS = 2.0
"""A file written this recently could be written again without any of its times moving."""


class FileHash(Struct, frozen=True):
    fingerprint: str
    sha256: str
    blank: bool


def digest(file: BinaryIO, known: FileHash | None = None) -> FileHash:
    """BLAKE3 is ten times as fast, so SHA-256 is taken only when that says the bytes are new."""
    status = os.fstat(file.fileno())
    stamp = f"{status.st_ino}/{status.st_mtime_ns}/".encode()
    if known and _hash(file, stamp, with_sha256=False).fingerprint == known.fingerprint:
        return known
    return _hash(file, stamp, with_sha256=True)


def _hash(file: BinaryIO, stamp: bytes, with_sha256: bool) -> FileHash:
    fingerprint, sha256, blank = blake3(stamp), hashlib.sha256(), True
    file.seek(0)
    while file.tell() <= MAX_REPORT_BYTES and (chunk := file.read(_CHUNK_BYTES)):
        fingerprint.update(chunk)
        if with_sha256:
            sha256.update(chunk)
            blank = blank and not chunk.removeprefix(b"\xef\xbb\xbf").strip()
    return FileHash(fingerprint.hexdigest(16), sha256.hexdigest(), blank)


class Stabiliser:
    """Follows one work folder, and reads a file again only if it may have changed."""

    def __init__(self, work_dir: str) -> None:
        self.work_dir = work_dir
        self._digest: FileHash | None = None
        self._trusted_stamps: object = None
        self._files = ReportFiles()
        self._empty_stamp: tuple[int, int] | None = None
        """For most of a job there is no report, and the folder's own change time says when one may have come."""

    def read(self, afresh: bool = False) -> ReportFiles:
        if self._empty_stamp and not afresh and self._empty_stamp == _folder_stamp(self.work_dir):
            return ReportFiles()
        try:
            self._empty_stamp, stamp = None, _folder_stamp(self.work_dir)
            with WorkFolder(self.work_dir) as folder:
                files = self._read(folder, afresh)
            self._empty_stamp = stamp if files == ReportFiles() else None
            return files
        except UnsafeFile as error:
            return ReportFiles(problem=Problem("report_unreadable", one_line(str(error), 600)))

    def _read(self, folder: WorkFolder, afresh: bool) -> ReportFiles:
        draft = folder.status(DRAFT_NAME, MAX_REPORT_BYTES)
        has_draft, draft_is_empty = draft is not None, draft is not None and draft.st_size == 0
        report, manifest = folder.status(REPORT_NAME, MAX_REPORT_BYTES), folder.status(MANIFEST_NAME, MAX_SMALL_BYTES)
        present = [status for status in (report, manifest) if status]
        # The change time moves with every write, and no program can set it back.
        stamps = has_draft, draft_is_empty, [(status.st_ino, status.st_size, status.st_ctime_ns) for status in present]
        if stamps == self._trusted_stamps and not afresh:
            return self._files
        aged = all(map(_is_aged, present))
        self._trusted_stamps = None
        files = _read_manifest(folder, manifest) if manifest else ReportFiles()
        if report:
            with folder.reading(REPORT_NAME, MAX_REPORT_BYTES) as file:
                self._digest = digest(file, self._digest)
            files = msgspec.structs.replace(files, **msgspec.structs.asdict(self._digest))
        self._files = msgspec.structs.replace(files, has_draft=has_draft, draft_is_empty=draft_is_empty)
        self._trusted_stamps = stamps if aged else None
        return self._files


def _folder_stamp(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.lstat(path)
        return (status.st_ino, status.st_ctime_ns) if _is_aged(status) else None
    return None


def _is_aged(status: os.stat_result) -> bool:
    return time.time() - status.st_ctime > _TIMESTAMP_GRAIN_SECONDS


def _read_manifest(folder: WorkFolder, status: os.stat_result) -> ReportFiles:
    data = folder.read(MANIFEST_NAME, MAX_SMALL_BYTES) or b""
    seal = blake3(f"{status.st_mtime_ns}/".encode() + data).hexdigest(8)
    try:
        manifest = parse_manifest(data)
    except (ValueError, RecursionError) as error:
        sentence = f"The seal is malformed ({one_line(str(error))}), so the report must be sealed again."
        return ReportFiles(seal=seal, problem=Problem("manifest_invalid", sentence))
    # A time set in the future would put every later denial before the seal.
    return ReportFiles(manifest=manifest, seal=seal, sealed_at=min(status.st_mtime, status.st_ctime))


def parse_manifest(data: bytes) -> Manifest:
    manifest = msgspec.json.decode(data.decode("utf-8-sig"), type=Manifest, strict=False)
    if manifest.format != FORMAT:
        raise ValueError(f"it has format {manifest.format}, and this release reads {FORMAT}")
    return manifest

"""An attempt's work folder. All in it is untrusted: size caps, regular files only, no following of links."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO, Self

import msgspec
from msgspec import Struct

from policy.jobs.record import FORMAT, Job, why_format_is_too_new
from watcher.errors import BadInput
from watcher.files import privacy_advice, storage, write_at
from watcher.registry.keys import parse_key
from watcher.registry.root import JOB_ID

MAX_REPORT_BYTES = 128 << 20
MAX_SMALL_BYTES = 256 << 10
"""For a manifest, an attempt's info or one event."""
BRIEF_NAME = "brief.md"
SPOOL_NAME = "spool"
_ATTEMPT_INFO_NAME = "job.json"
_KEY_NAME = "attempt.key"
_RESTORE_SECONDS = 3.0
_OWN_LEVELS = 4
"""`.mam/work/<job_id>/<attempt_id>`. Links above these are the user's own business."""
_FOLDER = os.O_RDONLY | os.O_DIRECTORY


class UnsafeFile(BadInput):
    pass


class AttemptInfo(Struct, frozen=True, kw_only=True):
    """What the worker's commands need to know. The watcher never reads it."""

    format: int = FORMAT
    root: str
    job_id: str
    attempt_id: int
    cwd: str
    session_env: str | None
    require: tuple[str, ...]


def work_dir(cwd: str, job_id: str, attempt_id: int) -> str:
    return os.path.join(cwd, ".mam", "work", job_id, str(attempt_id))


class WorkFolder:
    """Held open, so that nothing can be swapped for a link between two reads."""

    def __init__(self, path: str, levels: int = _OWN_LEVELS, create: bool = False) -> None:
        self.path = path
        base, *names = path.rsplit("/", levels)
        with _unsafe(path):
            self.fd = os.open(base or "/", _FOLDER)
            for name in names:
                parent = self.fd
                try:
                    if create:
                        with suppress(FileExistsError):
                            os.mkdir(name, 0o700, dir_fd=parent)
                    self.fd = os.open(name, _FOLDER | os.O_NOFOLLOW, dir_fd=parent)
                finally:
                    os.close(parent)

    @classmethod
    def spool(cls, work_dir: str, create: bool = False) -> "WorkFolder":
        return cls(f"{work_dir}/{SPOOL_NAME}", _OWN_LEVELS + 1, create)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.fd)

    def status(self, name: str, limit: int) -> os.stat_result | None:
        """None when there is no such file."""
        try:
            return self._checked(name, os.stat(name, dir_fd=self.fd, follow_symlinks=False), limit)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise _cannot_use(f"{self.path}/{name}", error) from error

    @contextmanager
    def reading(self, name: str, limit: int) -> Iterator[BinaryIO]:
        # O_NONBLOCK, because opening a FIFO would wait for its writer.
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with _unsafe(f"{self.path}/{name}"), open(os.open(name, flags, dir_fd=self.fd), "rb") as file:
            self._checked(name, os.fstat(file.fileno()), limit)
            yield file

    def read(self, name: str, limit: int) -> bytes | None:
        status = self.status(name, limit)
        if status is None:
            return None
        with self.reading(name, limit) as file:
            return file.read(status.st_size)

    def write(self, name: str, data: bytes) -> None:
        with storage("write", f"{self.path}/{name}"):
            write_at(self.fd, name, data)

    def names(self, limit: int) -> list[str]:
        with _unsafe(self.path), os.scandir(self.fd) as entries:
            return [entry.name for entry in islice(entries, limit)]

    def attempt_info(self) -> AttemptInfo:
        path = f"{self.path}/{_ATTEMPT_INFO_NAME}"
        data = self.read(_ATTEMPT_INFO_NAME, MAX_SMALL_BYTES)
        if data is None:
            raise BadInput(
                f"{self.path} is not a report folder: it has no {_ATTEMPT_INFO_NAME}. Use the path in the job's prompt."
            )
        try:
            attempt_info = msgspec.json.decode(data.decode("utf-8-sig"), type=AttemptInfo)
        except (ValueError, RecursionError) as error:
            raise BadInput(f"{path} is damaged ({error}). Ask the user to retry the job.") from error
        if why := why_format_is_too_new(attempt_info.format, path):
            raise BadInput(why)
        if not JOB_ID.fullmatch(attempt_info.job_id):
            raise BadInput(f"{path} names no job. Ask the user to retry the job.")
        return attempt_info

    def key(self) -> bytes:
        try:
            return parse_key(self.read(_KEY_NAME, MAX_SMALL_BYTES) or b"")
        except ValueError as error:
            raise BadInput(f"{self.path}/{_KEY_NAME} holds no key. Ask the user to end or retry the job.") from error

    def _checked(self, name: str, status: os.stat_result, limit: int) -> os.stat_result:
        if not stat.S_ISREG(status.st_mode):
            kind = "a link" if stat.S_ISLNK(status.st_mode) else "not a regular file"
            raise UnsafeFile(f"{self.path}/{name} is {kind}. Replace it with a regular file.")
        if status.st_size > limit:
            size = f"{limit >> 20} MB" if limit >> 20 else f"{limit >> 10} KB"
            raise UnsafeFile(f"{self.path}/{name} is larger than the limit of {size}. Shorten it.")
        return status


def attempt_info_for(job: Job, root: Path) -> AttemptInfo:
    return AttemptInfo(
        root=str(root),
        job_id=job.job_id,
        attempt_id=job.attempt_id,
        cwd=job.binding.cwd,
        session_env=job.binding.capabilities.session_env,
        require=job.require,
    )


def create(attempt_info: AttemptInfo, key: bytes, brief: str) -> None:
    path = work_dir(attempt_info.cwd, attempt_info.job_id, attempt_info.attempt_id)
    job_folder, name = os.path.split(path)
    # Whatever an interrupted dispatch or another registry left under this name must not pass for our work.
    with (
        WorkFolder(job_folder, _OWN_LEVELS - 1, create=True) as job,
        storage("clear", path),
        suppress(FileNotFoundError),
    ):
        os.rename(name, f"{name}.old-{os.urandom(4).hex()}", src_dir_fd=job.fd, dst_dir_fd=job.fd)
    fill(attempt_info, key, brief)


def fill(attempt_info: AttemptInfo, key: bytes, brief: str) -> None:
    """What `dispatch` puts into a work folder. The attempt info comes last, and says that the rest is there."""
    path = work_dir(attempt_info.cwd, attempt_info.job_id, attempt_info.attempt_id)
    with WorkFolder(path.rsplit("/", 2)[0], _OWN_LEVELS - 2, create=True) as work:
        if work.status(".gitignore", MAX_SMALL_BYTES) is None:
            work.write(".gitignore", b"*\n")
    with WorkFolder.spool(path, create=True), WorkFolder(path) as folder:
        folder.write(BRIEF_NAME, brief.encode())
        folder.write(_KEY_NAME, f"{key.hex()}\n".encode())
        folder.write(_ATTEMPT_INFO_NAME, msgspec.json.encode(attempt_info) + b"\n")


def was_removed(path: str) -> bool:
    return not os.path.lexists(f"{path}/{_ATTEMPT_INFO_NAME}")


def await_restored(path: str) -> None:
    """The watcher puts back a work folder that `git clean` has removed."""
    give_up = time.monotonic() + _RESTORE_SECONDS
    while "/.mam/work/" in path and was_removed(path) and time.monotonic() < give_up:
        time.sleep(0.05)


@contextmanager
def _unsafe(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _cannot_use(path, error) from error


def _cannot_use(path: str, error: OSError) -> UnsafeFile:
    cause = "part of it is a link or a file" if isinstance(error, NotADirectoryError) else error.strerror
    advice = privacy_advice(error) or "Check the path; a report folder must not contain links."
    return UnsafeFile(f"cannot use {path}: {cause}. {advice}")

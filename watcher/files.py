"""Whole-file writes and locks."""

import errno
import fcntl
import io
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from shadow.disk import sync
from watcher.errors import StorageError

LOCK_TIMEOUT_SECONDS = 10.0
_LOCK_POLL_SECONDS = 0.003
MACOS_PRIVACY = (
    "macOS keeps a launchd service out of ~/Documents, ~/Desktop and ~/Downloads. For work there, start the watcher "
    "from a terminal, or give its Python Full Disk Access in System Settings."
)


class LockBusy(StorageError):
    pass


@contextmanager
def storage(action: str, path: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = privacy_advice(error) or "Check its permissions and the free space."
        raise StorageError(f"cannot {action} {path}: {error.strerror or error}. {advice}") from error


def privacy_advice(error: OSError) -> str | None:
    """A file's mode gives EACCES. EPERM comes from a sandbox, or from the privacy settings of macOS."""
    return MACOS_PRIVACY if sys.platform == "darwin" and error.errno == errno.EPERM else None


def write_at(folder: int, name: str, data: bytes, durable: bool = True) -> None:
    """Readers see the old file or the new, never a part."""
    temporary = f".{name}.{os.urandom(4).hex()}.part"
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as file:
            file.write(data)
            file.flush()
            if durable:
                sync(file.fileno())
        os.replace(temporary, name, src_dir_fd=folder, dst_dir_fd=folder)
    except OSError:
        with suppress(OSError):
            os.unlink(temporary, dir_fd=folder)
        raise
    if durable:
        sync(folder)


@contextmanager
def made_folder(path: Path) -> Iterator[int]:
    try:
        folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    except FileNotFoundError:
        make_private(path)
        folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield folder
    finally:
        os.close(folder)


def make_private(path: Path) -> None:
    """`mkdir -p`, with mode 0700 at every new level."""
    if not path.parent.exists():
        make_private(path.parent)
    path.mkdir(mode=0o700, exist_ok=True)


def write_whole(path: Path, data: bytes, durable: bool = True) -> None:
    with storage("write", path), made_folder(path.parent) as folder:
        write_at(folder, path.name, data, durable)


def remove_file(path: Path) -> None:
    with storage("remove", path):
        path.unlink(missing_ok=True)


def remove_with_parts(path: Path) -> None:
    """Also the half-written copies that a killed writer left beside it. Nobody may be writing it now."""
    with storage("remove", path), suppress(FileNotFoundError):
        for name in os.listdir(path.parent):
            if name.startswith(f".{path.name}.") and name.endswith(".part"):
                path.with_name(name).unlink(missing_ok=True)
        path.unlink()


@contextmanager
def open_regular(path: Path | str) -> Iterator[io.BufferedReader]:
    """For a file that someone else may have made a pipe, whose opening would wait for a writer. Raises OSError."""
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise OSError(0, "Not a regular file")
        yield file


def read_regular(path: Path, max_bytes: int) -> bytes:
    """Raises OSError."""
    with open_regular(path) as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise OSError(errno.EFBIG, "File too large")
    return data


def file_sha256(path: str) -> str:
    """Raises OSError."""
    import hashlib

    with open_regular(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def locked(path: Path, timeout_seconds: float = LOCK_TIMEOUT_SECONDS, shared: bool = False) -> Iterator[None]:
    """Hold `flock` on a file that is never renamed. A stopped holder gives LockBusy, not a hang."""
    with storage("lock", path), made_folder(path.parent) as folder:
        lock = os.open(path.name, os.O_RDWR | os.O_CREAT, 0o600, dir_fd=folder)
    try:
        give_up = time.monotonic() + timeout_seconds
        while not _try_lock(lock, shared):
            if time.monotonic() >= give_up:
                raise LockBusy(f"another panewatch process holds {path}. If it is suspended, resume or end it.")
            time.sleep(_LOCK_POLL_SECONDS)
        yield
    finally:
        os.close(lock)


def is_locked(path: Path) -> bool:
    try:
        with open(path, "rb") as file:
            return not _try_lock(file.fileno(), shared=True)
    except OSError:
        return False


def _try_lock(lock: int, shared: bool) -> bool:
    try:
        fcntl.flock(lock, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True

"""Follows a growing JSON-lines file from where the last read left off."""

import os
from collections.abc import Callable, Iterable
from typing import BinaryIO, Generic, Protocol, TypeVar

import msgspec

BACKLOG_BYTES = 256 * 2**20
"""Of a longer backlog, only this much of the end is read."""
LONGEST_LINE_BYTES = 64 * 2**20
RECENT_BYTES = 2**17
_RECENT_TURNS = 2
"""The end of the turn before the latest says what it left running."""
_OVERLAP_BYTES = 512

Stamp = tuple[int, int, int]


def stamp(path: str) -> Stamp | None:
    """Differs after any write to the file, or to the folder's list of names. None when it cannot be seen."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def changed_since(path: str, at: float) -> bool:
    seen = stamp(path)
    return seen is not None and seen[2] / 1e9 > at


class Ledger(Protocol):
    """What has been learned from the lines so far."""

    def take(self, line: bytes) -> bool | None:
        """Raises `msgspec.DecodeError` on a line of the wrong shape.

        Returns True for a line that starts a turn, after which an earlier bad line no longer matters.
        """


L = TypeVar("L", bound=Ledger)


class Followed(Generic[L]):
    """Feeds each complete line to a ledger once. A truncated, rewritten or replaced file gets a new ledger."""

    def __init__(self, path: str, new_ledger: Callable[[], L]) -> None:
        self.path = path
        self._new_ledger = new_ledger
        self._stamp: Stamp | None = None
        self._read_error: str | None = None
        self._start_over()

    @property
    def exists(self) -> bool:
        return self._stamp is not None

    @property
    def problem(self) -> str | None:
        return self._read_error or self._bad_line

    def refresh(self, whole: bool = True) -> bool:
        """Whether anything changed. Costs one `stat` when nothing did.

        Unless the `whole` is asked for, a first read starts a few turns before the end.
        """
        now = stamp(self.path)
        if whole and self._skipped_the_start:
            self._stamp = None
        if now == self._stamp and self._read_error is None:
            return False
        if now is None or self._stamp is None or now[0] != self._stamp[0]:
            self._start_over()
        self._stamp, self._read_error = now, None
        if now is not None:
            try:
                # Without O_NONBLOCK, a FIFO in the file's place would hang the watcher.
                with open(self.path, "rb", opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK)) as file:
                    if not whole and self._offset == 0:
                        self._read_recent(file, size=now[1])
                    self._read(file, size=now[1])
            except OSError as error:
                self._read_error = f"cannot read {os.path.basename(self.path)}: {error.strerror or error}"
        return True

    def _start_over(self) -> None:
        self.ledger = self._new_ledger()
        self._offset = 0
        self._overlap = b""
        self._mid_line = self._skipped_the_start = False
        self._turns = 0
        self._bad_line: str | None = None
        self._read_error = None

    def _read_recent(self, file: BinaryIO, size: int) -> None:
        span = RECENT_BYTES
        while span < min(size // 2, BACKLOG_BYTES):
            self._offset, self._mid_line, self._skipped_the_start = size - span, True, True
            self._read(file, size)
            if self._turns >= _RECENT_TURNS:
                return
            self._start_over()
            span *= 4

    def _read(self, file: BinaryIO, size: int) -> None:
        file.seek(self._offset - len(self._overlap))
        if file.read(len(self._overlap)) != self._overlap:
            self._start_over()
        if size - self._offset > BACKLOG_BYTES:
            self._offset, self._overlap, self._mid_line = size - BACKLOG_BYTES, b"", True
        file.seek(self._offset)
        while line := file.readline(LONGEST_LINE_BYTES):
            complete = line.endswith(b"\n")
            if not complete and len(line) < LONGEST_LINE_BYTES:
                break  # still being written
            self._offset += len(line)
            self._overlap = line[-_OVERLAP_BYTES:]
            if not complete:
                self._bad_line = f"{os.path.basename(self.path)} has a line over {LONGEST_LINE_BYTES >> 20} MB"
            elif not self._mid_line and not line.isspace():
                self._take(line)
            self._mid_line = not complete

    def _take(self, line: bytes) -> None:
        try:
            if self.ledger.take(line):
                self._bad_line, self._turns = None, self._turns + 1
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            self._bad_line = f"{os.path.basename(self.path)} has a line in an unknown format: {error}"


def refresh_all(files: Iterable[Followed[L]]) -> bool:
    return sum(file.refresh() for file in files) > 0

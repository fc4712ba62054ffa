"""Follows a growing JSON-lines file from where the last read left off."""

import ctypes
import math
import os
from collections.abc import Callable, Iterable, Sequence
from typing import BinaryIO, Generic, Protocol, TypeVar

import msgspec

from watcher.files import open_regular

BACKLOG_BYTES = 256 * 2**20
"""Of a longer backlog, only this much of the end is read."""
LONGEST_LINE_BYTES = 64 * 2**20
RECENT_BYTES = 2**17
_RECENT_TURNS = 2
"""The end of the turn before the latest says what it left running."""
_OVERLAP_BYTES = 512
_SEARCH_BYTES = 2**18
_memmem = ctypes.PyDLL(None).memmem
"""Rules a word out in half the time of `bytes.rfind`, which is itself quicker than `find`."""
_memmem.argtypes, _memmem.restype = [ctypes.c_char_p, ctypes.c_size_t] * 2, ctypes.c_void_p

Stamp = tuple[int, int, int]


def stamp(path: str) -> Stamp | None:
    """Differs after any write to the file, or to the folder's list of names. None when it cannot be seen."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def changed_at(path: str) -> float:
    """Before all time, for a file that cannot be seen."""
    seen = stamp(path)
    return seen[2] / 1e9 if seen else -math.inf


def changed_since(path: str, at: float) -> bool:
    return changed_at(path) > at


class _Typed(msgspec.Struct):
    type: str


def type_of(json: bytes | msgspec.Raw) -> str:
    """An object's `type`, which says how to decode the rest. Raises `msgspec.DecodeError`."""
    return msgspec.json.decode(json, type=_Typed).type


class RecordParser(Protocol):
    """What has been learned from the lines so far."""

    def take(self, line: bytes) -> bool | None:
        """Raises `msgspec.DecodeError` on a line of the wrong shape.

        Returns True for a line that starts a turn, after which an earlier bad line no longer matters.
        """


L = TypeVar("L", bound=RecordParser)


class Followed(Generic[L]):
    """Feeds each complete line to a parser once. A truncated, rewritten or replaced file gets a new parser."""

    def __init__(self, path: str, new_parser: Callable[[], L]) -> None:
        self.path = path
        self._new_parser = new_parser
        self._stamp: Stamp | None = None
        self._read_error: str | None = None
        self._back_to: tuple[str, ...] | None = None
        self._start_over()

    @property
    def exists(self) -> bool:
        return self._stamp is not None

    @property
    def problem(self) -> str | None:
        return self._read_error or self._bad_line

    @property
    def is_partial(self) -> bool:
        return self._skipped_up_to is not None

    def refresh(self, back_to: tuple[str, ...] | None = None) -> bool:
        """Whether anything changed. Costs one `stat` when nothing did.

        With `back_to`, the parser starts a few turns before the first of these words, or before the end if none occurs.
        Searching is far cheaper than decoding.
        """
        now = stamp(self.path)
        looks_further = self.is_partial and back_to != self._back_to
        if now == self._stamp and self._read_error is None and not looks_further:
            return False
        if now is None or self._stamp is None or now[0] != self._stamp[0]:
            self._start_over()
        self._stamp, self._read_error = now, None
        if now is not None:
            try:
                with open_regular(self.path) as file:
                    self._choose_start(file, back_to, size=now[1])
                    self._read(file, size=now[1])
            except OSError as error:
                self._read_error = f"cannot read {os.path.basename(self.path)}: {error.strerror or error}"
        return True

    def _start_over(self) -> None:
        self.parser = self._new_parser()
        self._offset = 0
        self._overlap = b""
        self._mid_line = False
        self._skipped_up_to: int | None = None
        """Set if the file's start was left out: the parser is good for what lies from here on."""
        self._turns = 0
        self._bad_line: str | None = None
        self._read_error = None

    def _choose_start(self, file: BinaryIO, back_to: tuple[str, ...] | None, size: int) -> None:
        if (known := self._skipped_up_to) is not None and back_to != self._back_to:
            unsought = [word for word in back_to or () if word not in (self._back_to or ())]
            if back_to is None or _first(file, unsought, known) < known:
                self._start_over()
        if back_to is not None and self._offset == 0 and size > 2 * RECENT_BYTES:
            self._read_turns_before(file, _first(file, back_to, size))
        self._back_to = back_to

    def _read_turns_before(self, file: BinaryIO, end: int) -> None:
        span = RECENT_BYTES
        while span < min(end // 2, BACKLOG_BYTES):
            self._offset, self._mid_line, self._skipped_up_to = end - span, True, end
            self._read(file, end)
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
        while self._offset < size and (line := file.readline(LONGEST_LINE_BYTES)):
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
            if self.parser.take(line):
                self._bad_line, self._turns = None, self._turns + 1
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            self._bad_line = f"{os.path.basename(self.path)} has a line in an unknown format: {error}"


def _first(file: BinaryIO, words: Sequence[str], end: int) -> int:
    """Where the first of them begins, or `end` if none begins before that."""
    sought = [word.encode() for word in words]
    for start in range(max(end - BACKLOG_BYTES, 0), end if sought else 0, _SEARCH_BYTES):
        chunk = os.pread(file.fileno(), _SEARCH_BYTES + max(map(len, sought)), start)
        places = [chunk.find(word) for word in sought if _memmem(chunk, len(chunk), word, len(word))]
        if places and min(places) < _SEARCH_BYTES:
            return min(start + min(places), end)
    return end


def refresh_all(files: Iterable[Followed[L]]) -> bool:
    return sum(file.refresh() for file in files) > 0

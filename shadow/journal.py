"""An append-only log of JSON lines that many processes write, and that rotates."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from shadow.disk import sync

SEGMENT_BYTES = 16 << 20
_READ_BYTES = 256 << 10
_LOCK_WAIT_SECONDS = 0.2


class Journal:
    """`log.jsonl` in a folder, with its full predecessors beside it as `log.000001.jsonl` and up."""

    def __init__(self, folder: Path, segment_bytes: int = SEGMENT_BYTES) -> None:
        self.folder = folder
        self.path = folder / "log.jsonl"
        self._segment_bytes = segment_bytes

    def append(self, line: bytes, durable: bool = False) -> None:
        if not self.folder.is_dir():
            self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.mkdir(mode=0o700, exist_ok=True)
        log, exclusive = self._open_live()
        try:
            status = os.fstat(log)
            # A writer that died mid-line must not take the next line with it.
            torn = status.st_size > 0 and os.pread(log, 1, status.st_size - 1) != b"\n"
            data = b"\n" * torn + line + b"\n"
            while data:
                data = data[os.write(log, data) :]
            if durable:
                sync(log)
                if status.st_size == 0:
                    _sync_folder(self.folder)
            if exclusive and status.st_size >= self._segment_bytes:
                self._rotate()
        finally:
            os.close(log)

    def _open_live(self) -> tuple[int, bool]:
        """A line in a file that was rotated while we waited for it would never reach those who follow the log."""
        while True:
            log = os.open(self.path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
            exclusive = _lock(log)
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(log), self.path.stat()):
                    return log, exclusive
            os.close(log)

    def logger(self, durable: bool = False) -> Any:
        """A structlog logger whose events become lines here, stamped with the format."""
        import structlog

        def stamp(_logger: object, _method: str, fields: Any) -> dict[str, Any]:
            return {"format": 1, "event": fields.pop("event"), **fields}

        render = structlog.processors.JSONRenderer(lambda fields, **_: msgspec.json.encode(fields))
        return structlog.wrap_logger(_Sink(self, durable), [stamp, render], structlog.BoundLogger, dict)

    def segments(self) -> list[Path]:
        """The full ones, oldest first."""
        return sorted(self.folder.glob("log.[0-9]*.jsonl"))

    def _rotate(self) -> None:
        number = max((int(path.name.split(".")[1]) for path in self.segments()), default=0) + 1
        self.path.rename(self.folder / f"log.{number:06}.jsonl")

    def lines(self) -> Iterator[bytes]:
        """Every whole line so far, oldest first."""
        with closing(Tail(self)) as tail:
            yield from tail.read()


class Tail:
    """Reads a journal from where it left off, across rotations."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._file: BinaryIO | None = None
        self._finished: set[str] = set()

    def read(self) -> Iterator[bytes]:
        while self._file or self._open_next():
            assert self._file is not None
            rotated_to = self._segment_of(self._file)
            for line in self._file:
                # An editor may have saved the last line whole, but without its newline.
                if line.endswith(b"\n") or any(decoded(iter([line]))):
                    yield line
                elif rotated_to is None:
                    self._file.seek(-len(line), os.SEEK_CUR)
                    return
            if rotated_to is None:
                return
            self._finished.add(rotated_to)
            self.close()

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def _open_next(self) -> bool:
        # Open the live file first: if it rotates meanwhile, the listing below has it.
        with suppress(FileNotFoundError, NotADirectoryError):
            self._file = self._journal.path.open("rb", _READ_BYTES)
        for path in self._journal.segments():
            if path.name not in self._finished:
                self.close()
                self._file = path.open("rb", _READ_BYTES)
                break
        return self._file is not None

    def _segment_of(self, file: BinaryIO) -> str | None:
        """The name that this file was rotated to, "" if it was removed, or None while it is the live one."""
        status = os.fstat(file.fileno())
        with suppress(FileNotFoundError):
            if os.path.samestat(status, self._journal.path.stat()):
                return None
        return next((path.name for path in self._journal.segments() if os.path.samestat(status, path.stat())), "")


def timestamp(wall: float) -> str:
    return datetime.fromtimestamp(wall, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def decoded(lines: Iterator[bytes]) -> Iterator[dict[str, Any]]:
    """A torn line loses only itself."""
    decoder = msgspec.json.Decoder(dict)
    for line in lines:
        with suppress(ValueError, RecursionError):
            yield decoder.decode(line)


class _Sink:
    def __init__(self, journal: Journal, durable: bool) -> None:
        self._journal, self._durable = journal, durable

    def info(self, line: bytes) -> None:
        self._journal.append(line, self._durable)


def _lock(log: int) -> bool:
    """The lock guards only rotation and the mending of a torn line, so a stopped holder must not stop the log."""
    give_up = time.monotonic() + _LOCK_WAIT_SECONDS
    while time.monotonic() < give_up:
        with suppress(BlockingIOError):
            fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        time.sleep(0.002)
    return False


def _sync_folder(path: Path) -> None:
    folder = os.open(path, os.O_RDONLY)
    try:
        sync(folder)
    finally:
        os.close(folder)

"""Follows a JSON file that an agent writes anew as a whole."""

import os
import time
from typing import Generic, TypeVar

import msgspec

from watcher.agents.records.jsonlines import Stamp, stamp
from watcher.files import open_regular

LARGEST_BYTES = 256 * 2**20
_WRITE_SECONDS = 2.0

T = TypeVar("T")


class UnreadableDocumentError(Exception):
    pass


def load(path: str, shape: type[T]) -> T:
    name = os.path.basename(path)
    try:
        with open_regular(path) as file:
            if os.fstat(file.fileno()).st_size > LARGEST_BYTES:
                raise UnreadableDocumentError(f"{name} is over {LARGEST_BYTES >> 20} MB")
            return msgspec.json.decode(file.read() or b"", type=shape)
    except OSError as error:
        raise UnreadableDocumentError(f"cannot read {name}: {error.strerror or error}") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UnreadableDocumentError(f"{name} is in an unknown format: {error}") from error


class Document(Generic[T]):
    """A file that does not parse may be half written, so for a moment its last value stands."""

    def __init__(self, path: str, shape: type[T]) -> None:
        self.path, self._shape = path, shape
        self._stamp: Stamp | None = None
        self.value: T | None = None
        self.problem: str | None = None
        self.written_at = 0.0

    def refresh(self) -> bool:
        """Whether anything changed. Costs one `stat` when nothing did."""
        now = stamp(self.path)
        if now == self._stamp:
            return False
        written_at = now[2] / 1e9 if now else 0.0
        try:
            self.value, self.problem = load(self.path, self._shape) if now else None, None
        except UnreadableDocumentError as error:
            if abs(time.time() - written_at) < _WRITE_SECONDS:
                return False
            self.problem = str(error)
        self._stamp, self.written_at = now, written_at
        return True

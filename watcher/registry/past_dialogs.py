"""Ids of dialogs that have come and gone, so that an identical dialog is a new occurrence.

Without them it would pass for one that its job has on record as answered. So they are kept outside `state/`.
"""

from contextlib import suppress
from pathlib import Path

import msgspec

from watcher.files import locked, write_whole
from watcher.registry.root import Root

KEPT = 2000


class PastDialogs:
    def __init__(self, root: Root) -> None:
        self._path, self._lock = root.dialogs, root.locks / "dialogs"
        self._former_path = root.state / "dialogs.json"
        """Where release 0.1.0 kept them."""
        self._data, self._ids = (b"", b""), frozenset[str]()

    def ids(self) -> frozenset[str]:
        """The same object for as long as nothing changes."""
        data = self._read()
        if data != self._data:
            self._data, self._ids = data, frozenset(_merged(data))
        return self._ids

    def add(self, dialog_id: str) -> None:
        with locked(self._lock, timeout_seconds=1):
            former, present = self._read()
            if dialog_id not in _decode(present):
                ids = [*_merged((former, present)), dialog_id]
                write_whole(self._path, msgspec.json.encode({"format": 1, "ids": ids[-KEPT:]}))

    def _read(self) -> tuple[bytes, bytes]:
        return _contents(self._former_path), _contents(self._path)


def _contents(path: Path) -> bytes:
    with suppress(OSError):
        return path.read_bytes()
    return b""


def _merged(files: tuple[bytes, bytes]) -> list[str]:
    return list(dict.fromkeys(dialog_id for data in files for dialog_id in _decode(data)))


class _File(msgspec.Struct):
    ids: list[str]


def _decode(data: bytes) -> list[str]:
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(data, type=_File).ids
    return []

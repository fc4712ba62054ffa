"""Ids of dialogs that have come and gone, so that an identical dialog is a new occurrence."""

from contextlib import suppress

import msgspec

from watcher.files import locked, write_whole
from watcher.registry.root import Root

KEPT = 2000


class RetiredDialogs:
    def __init__(self, root: Root) -> None:
        self._path, self._lock = root.state / "dialogs.json", root.locks / "dialogs"
        self._data, self._ids = b"", frozenset[str]()

    def ids(self) -> frozenset[str]:
        """The same object for as long as nothing changes."""
        data = self._read()
        if data != self._data:
            self._data, self._ids = data, frozenset(_decode(data))
        return self._ids

    def add(self, dialog_id: str) -> None:
        with locked(self._lock, timeout_seconds=1):
            ids = _decode(self._read())
            if dialog_id not in ids:
                write_whole(self._path, msgspec.json.encode({"format": 1, "ids": [*ids, dialog_id][-KEPT:]}), False)

    def _read(self) -> bytes:
        with suppress(OSError):
            return self._path.read_bytes()
        return b""


class _File(msgspec.Struct):
    ids: list[str]


def _decode(data: bytes) -> list[str]:
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(data, type=_File).ids
    return []

"""What is noted of each pane's last turn. It outlasts the watcher, and other commands read it."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from blake3 import blake3
from msgspec import Struct

from policy.jobs.record import FORMAT
from policy.panes.last_turn import CheckState, TurnId
from watcher.files import write_whole
from watcher.registry.formats import read_if_sound
from watcher.registry.root import Root


class TurnNote(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    turn: TurnId
    check: CheckState | None = None
    failure: str | None = None
    """Which check failed, and the end of its output."""


class TurnNotes:
    """Only the watcher writes a note. The unread mark is an empty file, so that any command can take it away."""

    def __init__(self, root: Root, address: str) -> None:
        server = root.state / "turns" / blake3(os.fsencode(address)).hexdigest(8)
        self._notes, self._unread = server / "notes", server / "unread"

    def read(self, pane: str) -> TurnNote | None:
        note = read_if_sound(_file(self._notes, pane), TurnNote)
        return note if note and note.format == FORMAT else None

    def write(self, pane: str, note: TurnNote) -> None:
        write_whole(_file(self._notes, pane), msgspec.json.encode(note), durable=False)

    def unread(self) -> set[str]:
        return _panes(self._unread)

    def mark_unread(self, pane: str) -> None:
        write_whole(_file(self._unread, pane), b"", durable=False)

    def mark_read(self, pane: str) -> None:
        with suppress(OSError):
            _file(self._unread, pane).unlink()

    def noted(self) -> set[str]:
        return _panes(self._notes)

    def forget(self, pane: str) -> None:
        self.mark_read(pane)
        with suppress(OSError):
            _file(self._notes, pane).unlink()


def _file(folder: Path, pane: str) -> Path:
    return folder / pane.encode().hex()


def _panes(folder: Path) -> set[str]:
    panes = set()
    with suppress(OSError):
        for name in os.listdir(folder):
            with suppress(ValueError):
                panes.add(bytes.fromhex(name).decode())
    return panes

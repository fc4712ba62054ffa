"""What setup has added to an agent's files, kept so that it can be undone."""

import difflib
from pathlib import Path
from typing import Literal

import msgspec
from blake3 import blake3
from msgspec import Struct, field

from watcher.agents.setup.config_files import read_config, understood
from watcher.agents.setup.edits import Added


class Splice(Struct, frozen=True):
    """Restores a file byte for byte if it is still as setup left it."""

    digest: str
    edits: list[tuple[int, int, str]]
    """Line ranges, and what stood there before."""

    @classmethod
    def between(cls, before: str, after: str) -> "Splice":
        old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
        steps = difflib.SequenceMatcher(None, new, old).get_opcodes()
        return cls(
            _digest(after), [(start, end, "".join(old[i:j])) for tag, start, end, i, j in steps if tag != "equal"]
        )

    def fits(self, text: str) -> bool:
        return self.digest == _digest(text)

    def restored(self, text: str) -> str:
        lines = text.splitlines(keepends=True)
        for start, end, original in reversed(self.edits):
            lines[start:end] = [original]
        return "".join(lines)


class FileUndo(Struct):
    added: list[Added] = field(default_factory=list)
    made: list[str] = field(default_factory=list)
    """The file and its folders, innermost first, as far as they did not exist."""
    splice: Splice | None = None


class UndoLog(Struct):
    format: Literal[1] = 1
    files: dict[str, FileUndo] = field(default_factory=dict)


def read_undo_log(path: Path) -> UndoLog:
    text = read_config(path)
    with understood(path):
        return UndoLog() if text is None else msgspec.json.decode(text, type=UndoLog)


def _digest(text: str) -> str:
    return blake3(text.encode()).hexdigest()

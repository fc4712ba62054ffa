"""Whose menu is open. Claude Code says "dialog open" both for one that the user called up and for a few of its own."""

import os

import msgspec
from msgspec import Struct

from watcher.agents.builtin.claude.status import Status
from watcher.files import open_regular

_TAIL_BYTES = 2**18
_CLAUDES_OWN = ("/rate-limit-options",)
"""Claude enters these by itself."""


class _Entry(Struct, rename="camel"):
    """A line of `history.jsonl`, which lists what was entered in every session."""

    display: str
    timestamp: float
    session_id: str = ""


def asks_nothing(status: Status, config_folder: str, past_command_at: float) -> bool:
    """Whether any menu on screen is the user's."""
    if status.status != "waiting":
        return True
    if status.waiting_for != "dialog open":
        return False
    entry = _last_entered(os.path.join(config_folder, "history.jsonl"), status.session_id)
    if entry is None or not entry.display.startswith("/") or entry.display.startswith(_CLAUDES_OWN):
        return False
    return entry.timestamp / 1000 > past_command_at


def _last_entered(path: str, session_id: str) -> _Entry | None:
    try:
        with open_regular(path) as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
            lines = file.read(_TAIL_BYTES).splitlines()
        entries = (msgspec.json.decode(line, type=_Entry) for line in reversed(lines) if session_id.encode() in line)
        return next((entry for entry in entries if entry.session_id == session_id), None)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return None

"""Keeping `state/status`, from which `panewatch status` prints without decoding anything.

Its three lines are the format and the monotonic time of writing, the text, and the JSON.
"""

from collections import Counter

import msgspec

from policy.jobs.record import FORMAT
from watcher.context import Context
from watcher.errors import StorageError
from watcher.files import write_whole
from watcher.operations.overview import attention_in
from watcher.registry.state import Snapshot
from watcher.text import brief_duration

_HEARTBEAT_SECONDS = 2.0
_SHOWN_STATES = ("working", "idle", "unknown")


class StatusWriter:
    def __init__(self, context: Context) -> None:
        self._path, self._warn = context.root.state / "status", context.tell
        self._written, self._written_at = "", 0.0

    def after_tick(self, snapshot: Snapshot, _seconds: float) -> None:
        text, now = summarise(snapshot), snapshot.written.awake
        if text == self._written and now - self._written_at < _HEARTBEAT_SECONDS:
            return
        try:
            write_whole(self._path, f"{FORMAT} {now}\n{text}\n".encode(), durable=False)
            self._written, self._written_at = text, now
        except StorageError as error:
            self._warn(str(error))


def summarise(snapshot: Snapshot) -> str:
    """The text is only our own words and numbers, so nothing in it means anything to a status line's format."""
    items, kinds = attention_in(snapshot), Counter[str]()
    for item in items:
        kinds[item.kind] += item.count
    waiting = [item for item in items if item.waits]
    waiting_ids = {item.pane for item in waiting}
    # A menu that the user opened hides what the agent is doing.
    others = [row for row in snapshot.panes if row.pane not in waiting_ids]
    states = Counter[str]("unknown" if row.state == "blocked" else row.state for row in others)
    unread = sum(row.unread for row in others if row.state == "idle")
    counts = {"waiting": len(waiting), "failed": kinds["failed"] + kinds["error"], "exited": kinds["exited"]}
    counts |= {"unread": unread} | {state: states[state] for state in _SHOWN_STATES}
    since = waiting[0].since if waiting else None
    # The text names each pane once. In the JSON, an unread pane is also idle.
    parts = [f"{count} {name}" for name, count in (counts | {"idle": states["idle"] - unread}).items() if count]
    if since is not None:
        parts[0] += f" ({brief_duration(snapshot.written.wall - since)})"
    queue = snapshot.queue
    if queue and queue.is_open:
        parts.append(queue.in_words)
    elif kinds["paused"]:
        parts.append("queue paused")
    text = "panewatch: cannot see the panes" if snapshot.trouble else ", ".join(parts) or "no agents"
    fields: dict[str, object] = {
        "watcher": "blind" if snapshot.trouble else "running",
        "text": text,
        **counts,
        "waiting_since": since,
        "paused": bool(kinds["paused"]),
    }
    fields["tasks"] = queue.counts if queue else None
    return f"{text}\n{msgspec.json.encode(fields).decode()}"

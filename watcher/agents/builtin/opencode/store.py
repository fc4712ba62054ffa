"""Queries of OpenCode's database, which all its processes share. Times there are in milliseconds."""

import sqlite3
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, field

from watcher.agents.records.reader import LAST_WORDS_CHARS
from watcher.agents.records.tool_calls import ToolCall

_BUSY_SECONDS = 0.2


class Listed(Struct, frozen=True):
    id: str
    title: str
    parent: str | None


class Times(Struct):
    created: float
    completed: float | None = None


class _ErrorData(Struct, rename="camel"):
    status_code: int | None = None
    message: str = ""
    response_body: str | None = None


class Failure(Struct):
    name: str
    data: _ErrorData = field(default_factory=_ErrorData)


class Message(Struct):
    role: Literal["user", "assistant"]
    time: Times
    finish: str | None = None
    error: Failure | None = None
    mode: str | None = None


class Part(Struct):
    message: str
    type: str
    created: float
    typed: str | None
    """Text that OpenCode did not write itself."""
    said: str | None
    """The end of a text of the model's."""
    status: Literal["pending", "running", "completed", "error"] | None
    error: str | None
    ended: float | None


class Store:
    """Raises `sqlite3.Error` or `msgspec.DecodeError` where the format is not the known one."""

    def __init__(self, path: str) -> None:
        self._connection = sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", uri=True, timeout=_BUSY_SECONDS)
        self._connection.execute("BEGIN")  # every query sees the same moment

    def close(self) -> None:
        self._connection.close()

    def session(self, session_id: str) -> Listed | None:
        return next(iter(self._sessions("id = ?", session_id)), None)

    def titled(self, shown: str) -> list[Listed]:
        """The terminal's title cuts a long one short."""
        opening = shown.removesuffix("…")
        if opening == shown:
            return self._sessions("title = ? LIMIT 2", shown)
        return self._sessions("substr(title, 1, ?) = ? LIMIT 2", len(opening), opening)

    def children(self, session_id: str, since: float) -> list[tuple[str, float, Message]]:
        """The title and start of each sub-agent's session, and its latest message."""
        rows = self._connection.execute(
            """SELECT s.title, s.time_created / 1000.0, m.data FROM session s JOIN message m ON m.id =
                   (SELECT id FROM message WHERE session_id = s.id ORDER BY time_created DESC, id DESC LIMIT 1)
               WHERE s.parent_id = ? AND m.time_created >= ?""",
            (session_id, since * 1000),
        )
        return [(str(title), started, msgspec.json.decode(data, type=Message)) for title, started, data in rows]

    def has_neighbours(self, session_id: str, since: float) -> bool:
        return bool(self._sessions("parent_id IS NULL AND id != ? AND time_updated >= ?", session_id, since * 1000))

    def taker(self, nonce: str, since: float) -> tuple[str, float] | None:
        """The first session that was prompted with `nonce`, and when. A fork copies its prompts."""
        row = self._connection.execute(
            """SELECT s.id, m.time_created / 1000.0 FROM session s
               CROSS JOIN message m ON m.session_id = s.id CROSS JOIN part p ON p.message_id = m.id
               WHERE s.parent_id IS NULL AND s.time_updated >= :since AND m.time_created >= :since
                   AND json_extract(m.data, '$.role') = 'user' AND instr(p.data, :nonce)
                   AND json_extract(p.data, '$.synthetic') IS NOT 1
               ORDER BY m.time_created, s.time_created LIMIT 1""",
            {"since": since * 1000, "nonce": nonce},
        ).fetchone()
        return (row[0], row[1]) if row else None

    def version(self, session_id: str) -> int | None:
        """Grows with each change to the session."""
        row = self._connection.execute("SELECT seq FROM event_sequence WHERE aggregate_id = ?", (session_id,))
        return next((int(seq) for (seq,) in row), None)

    def messages(self, session_id: str, since: float) -> dict[str, tuple[Message, list[Part]]]:
        """Oldest first, each with its parts."""
        chosen = (session_id, since * 1000)
        rows = self._connection.execute(
            "SELECT id, data FROM message WHERE session_id = ? AND time_created >= ? ORDER BY time_created, id", chosen
        )
        found: dict[str, tuple[Message, list[Part]]] = {
            name: (msgspec.json.decode(data, type=Message), []) for name, data in rows
        }
        rows = self._connection.execute(
            """SELECT m.id, json_extract(p.data, '$.type'), p.time_created,
                   CASE WHEN json_extract(p.data, '$.synthetic') IS NOT 1 AND json_extract(m.data, '$.role') = 'user'
                       THEN json_extract(p.data, '$.text') END,
                   CASE WHEN json_extract(p.data, '$.type') = 'text' AND json_extract(m.data, '$.role') = 'assistant'
                       THEN substr(json_extract(p.data, '$.text'), -?) END,
                   json_extract(p.data, '$.state.status'), json_extract(p.data, '$.state.error'),
                   json_extract(p.data, '$.state.time.end')
               FROM message m CROSS JOIN part p ON p.message_id = m.id
               WHERE m.session_id = ? AND m.time_created >= ? ORDER BY p.id""",
            (LAST_WORDS_CHARS, *chosen),
        )
        for row in rows:
            part = msgspec.convert(dict(zip(Part.__struct_fields__, row, strict=True)), Part)
            found[part.message][1].append(part)
        return found

    def open_calls(self, session_id: str, since: float) -> tuple[ToolCall, ...]:
        """Of the session and its sub-agents, less the calls that started those."""
        rows = self._connection.execute(
            """WITH RECURSIVE family(id) AS
                   (SELECT ? UNION SELECT s.id FROM session s JOIN family f ON s.parent_id = f.id)
               SELECT json_extract(p.data, '$.tool'), json_extract(p.data, '$.state.input')
               FROM family f CROSS JOIN part p ON p.message_id =
                   (SELECT id FROM message WHERE session_id = f.id AND time_created >= ?
                        AND json_extract(data, '$.role') = 'assistant' ORDER BY time_created DESC, id DESC LIMIT 1)
               WHERE json_extract(p.data, '$.state.status') = 'running' AND json_extract(p.data, '$.tool') != 'task'
               ORDER BY p.id""",
            (session_id, since * 1000),
        )
        return tuple(ToolCall(tool, msgspec.json.decode(data, type=dict[str, object])) for tool, data in rows)

    def _sessions(self, condition: str, *values: object) -> list[Listed]:
        rows = self._connection.execute(f"SELECT id, title, parent_id FROM session WHERE {condition}", values)
        return [Listed(name, str(title), parent) for name, title, parent in rows]

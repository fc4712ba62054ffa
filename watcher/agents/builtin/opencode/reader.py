"""OpenCode: its database, where a pane's session is known by the terminal's title or by a dispatched prompt."""

import contextlib
import math
import os
import re
import sqlite3
import time

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from policy.panes.observations import Background
from watcher.agents.builtin.opencode.chat import Chat, is_over
from watcher.agents.builtin.opencode.runs import shared_log
from watcher.agents.builtin.opencode.store import Listed, Store
from watcher.agents.records.jsonlines import Stamp, stamp
from watcher.agents.records.reader import AgentProcess, Reader, ReaderInput, RecordState
from watcher.agents.records.tool_calls import ToolCall
from watcher.agents.records.turns import OPEN_TURN_SECONDS, redrawn_at, unnamed, unreadable

_UNTITLED = re.compile(r"(New|Child) session - \d{4}-")
_COMMIT_SECONDS = 1.0
"""A write reaches the files a little before a reader can see it."""


class Brand(Struct, frozen=True):
    """What a fork changes."""

    name: str
    """Its folders, files and variables are called after this."""
    home_title: str
    """Shown on the start page, and for a session that has no title yet."""
    session_title: str


_OPENCODE = Brand("OpenCode", home_title="OpenCode", session_title="OC | ")


def open_reader(process: AgentProcess) -> Reader:
    return OpenCodeReader(process, _OPENCODE)


class OpenCodeReader:
    def __init__(self, process: AgentProcess, brand: Brand) -> None:
        self._brand, self._since = brand, process.started_at
        environ, name = process.environ, brand.name.lower()
        data = environ.get("XDG_DATA_HOME") or os.path.join(process.home, ".local", "share")
        folder = os.path.join(process.cwd, data, name)
        self._database = os.path.join(folder, environ.get(f"{name.upper()}_DB") or f"{name}.db")
        self._log = os.path.join(folder, "log", "opencode.log")
        self._seen: tuple[Stamp | None, ReaderInput] | None = None
        self._again_at = math.inf
        self._nonce: str | None = None
        self._prompted: tuple[str, float] | None = None
        """The session that took the latest dispatched prompt, and when."""
        self._chat: Chat | None = None
        self._record_state = unnamed("no_prompt_yet")

    def read(self, reader_input: ReaderInput) -> RecordState:
        written, now = stamp(f"{self._database}-wal") or stamp(self._database), time.time()
        if (written, reader_input) == self._seen and now < self._again_at:
            return self._record_state
        self._seen, self._again_at = (written, reader_input), math.inf
        if written is None:
            self._record_state = unreadable(f"{self._brand.name}'s database is not at {self._database}")
        else:
            try:
                with contextlib.closing(Store(self._database)) as store:
                    self._record_state = self._interpret(store, reader_input)
            except (sqlite3.Error, msgspec.DecodeError, TypeError) as error:
                self._record_state = unreadable(f"{self._brand.name}'s database cannot be read: {error}")
                self._chat, self._again_at = None, now + _COMMIT_SECONDS
            if abs(now - written[2] / 1e9) < _COMMIT_SECONDS:
                self._again_at = now
        return self._record_state

    def open_calls(self) -> tuple[ToolCall, ...]:
        session = self._record_state.session
        if session is None or session.id is None:
            return ()
        with contextlib.closing(Store(self._database)) as store:
            return store.open_calls(session.id, self._since)

    def _interpret(self, store: Store, reader_input: ReaderInput) -> RecordState:
        title = reader_input.title.strip()
        session = self._last_prompted(store, reader_input.nonce)
        if session is None or not self._is_shown(store, session, title):
            if not title.startswith(self._brand.session_title):
                return unnamed("no_prompt_yet" if title == self._brand.home_title else "session_ambiguous")
            session = _named_by(store, title.removeprefix(self._brand.session_title))
        if session is None:
            return unnamed("session_ambiguous")
        chat = self._follow(store, session.id)
        self._again_at = chat.turns.expires_at
        record_state = chat.turns.record_state(session.id, self._subagents(store, session.id), None)
        if (erased_at := _dialog_erased_at(record_state)) < math.inf:
            record_state, self._again_at = replace(record_state, redrawing=True), min(self._again_at, erased_at)
        if chat.in_flight is None:
            return record_state
        return replace(record_state, status="working", compacting=chat.in_flight.mode == "compaction")

    def _last_prompted(self, store: Store, nonce: str | None) -> Listed | None:
        if nonce is not None and nonce != self._nonce and (taker := store.taker(nonce, self._since)):
            self._nonce, self._prompted = nonce, taker
        if self._prompted is None:
            return None
        session_id, at = self._prompted
        if not store.has_neighbours(session_id, at):
            return store.session(session_id)
        # Titles can be alike, so only the log tells another pane's new session from this pane's.
        log = shared_log(self._log)
        log.refresh()
        later = map(store.session, log.parser.sessions_since(session_id))
        return next((session for session in later if session and session.parent is None), None)

    def _is_shown(self, store: Store, session: Listed, title: str) -> bool:
        if title.startswith(self._brand.session_title):
            shown = title.removeprefix(self._brand.session_title)
            return shown == session.title or (shown.endswith("…") and session.title.startswith(shown[:-1]))
        if title != self._brand.home_title or _UNTITLED.match(session.title):
            return True
        # The terminal's title trails the database, and a turn goes on when the user leaves for the start page.
        chat = self._follow(store, session.id)
        return chat.in_flight is not None or chat.turns.expires_at < math.inf

    def _follow(self, store: Store, session_id: str) -> Chat:
        if self._chat is None or self._chat.session_id != session_id:
            self._chat = Chat(session_id, self._since)
        self._chat.refresh(store)
        return self._chat

    def _subagents(self, store: Store, session_id: str) -> tuple[Background, ...]:
        running = []
        for title, started_at, latest in store.children(session_id, self._since):
            # Between two replies there is no message in flight, and none follows a denial.
            paused_at = latest.time.created if latest.role == "user" else latest.time.completed
            until = math.inf if paused_at is None else paused_at / 1000 + OPEN_TURN_SECONDS
            if not is_over(latest) and time.time() < until:
                running.append(Background("subagent", title, started_at))
                self._again_at = min(self._again_at, until)
        return tuple(running)


def _dialog_erased_at(record_state: RecordState) -> float:
    """With a call still open, a dialog on screen may be the next one."""
    answers = (entry.at for entry in record_state.history or () if entry.kind in ("allowed", "denied"))
    return math.inf if record_state.dialog_mark else redrawn_at(max(answers, default=0))


def _named_by(store: Store, title: str) -> Listed | None:
    """A sub-agent's page counts as its parent's."""
    found = store.titled(title)
    if len(found) != 1:
        return None
    return store.session(found[0].parent) if found[0].parent else found[0]

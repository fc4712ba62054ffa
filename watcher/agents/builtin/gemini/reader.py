"""Gemini CLI: the chat file of the session that this process is in."""

import math
import os
import time
from pathlib import Path

import msgspec
from msgspec import Struct

from watcher.agents.builtin.gemini.chat import Chat
from watcher.agents.builtin.gemini.session import RECORD_SECONDS, ProjectRecords
from watcher.agents.records.jsonlines import Followed, Stamp, stamp
from watcher.agents.records.reader import AgentProcess, Reader, ReaderInput, RecordState
from watcher.agents.records.tool_calls import ToolCall
from watcher.agents.records.turns import unnamed, unreadable

_UNNAMED = unnamed("session_ambiguous")
_RETRY_SECONDS = 0.25
_REWRITE_SECONDS = 2.0
"""Gemini rewrites `logs.json` in place, so for a moment it is empty or cut short."""


class _Projects(Struct):
    projects: dict[str, str]


def open_reader(process: AgentProcess) -> Reader:
    return _GeminiReader(process)


class _GeminiReader:
    def __init__(self, process: AgentProcess) -> None:
        self._process = process
        home = process.environ.get("GEMINI_CLI_HOME") or process.home
        self._root = os.path.join(process.cwd, home, ".gemini")
        self._registry = os.path.join(self._root, "projects.json")
        self._folder: str | None = None
        self._watched: tuple[str, ...] = (self._registry,)
        self._seen: tuple[list[Stamp | None], str | None] | None = None
        self._retry_at = math.inf
        self._first_session: str | None = None
        self._session_id = ""
        self._chat: Followed[Chat] | None = None
        self._expires_at = math.inf
        self._record_state = _UNNAMED

    def read(self, reader_input: ReaderInput) -> RecordState:
        now = time.time()
        seen = ([stamp(path) for path in self._watched], reader_input.nonce)
        moved = seen != self._seen or now >= self._retry_at
        if moved:
            self._seen = seen
            self._relocate(reader_input.nonce, now, changed_at=max((s[2] / 1e9 for s in seen[0] if s), default=0))
        chat = self._chat
        if chat and (chat.refresh() | chat.parser.shells.prune() or moved or now >= self._expires_at):
            turns = chat.parser.turns
            self._expires_at = turns.expires_at
            self._record_state = turns.record_state(self._session_id, chat.parser.shells.running, chat.problem)
        return self._record_state

    def open_calls(self) -> tuple[ToolCall, ...]:
        return self._chat.parser.open_calls() if self._chat else ()

    def _relocate(self, nonce: str | None, now: float, changed_at: float) -> None:
        for patience in (0.05, 0.05, 0):
            try:
                self._locate(nonce)
            except (OSError, msgspec.DecodeError, UnicodeDecodeError) as error:
                self._record_state = unreadable(f"Gemini CLI's session log cannot be read: {error}")
                if now - changed_at < _REWRITE_SECONDS and patience:
                    time.sleep(patience)
                    continue
                self._chat = None
            break
        # An append to a chat file may settle the question, and changes nothing that is watched.
        is_recent = now - changed_at < (RECORD_SECONDS if self._first_session else _REWRITE_SECONDS)
        self._retry_at = now + _RETRY_SECONDS if self._chat is None and is_recent else math.inf

    def _locate(self, nonce: str | None) -> None:
        self._folder = self._folder or self._find_folder()
        found = None
        if self._folder:
            self._watched = (os.path.join(self._folder, "logs.json"), os.path.join(self._folder, "chats"))
            project = ProjectRecords(self._folder, self._process)
            self._first_session = project.first_session(nonce) or self._first_session
            if first := self._first_session or project.first_session_by_time():
                found = project.current_chat(first)
        if found is None:
            self._chat, self._record_state = None, _UNNAMED
        elif self._chat is None or self._chat.path != found.path:
            self._session_id = found.session_id
            self._chat = Followed(found.path, lambda: Chat(self._process.started_at, self._process.kernel))

    def _find_folder(self) -> str | None:
        try:
            projects = msgspec.json.decode(Path(self._registry).read_bytes(), type=_Projects).projects
        except FileNotFoundError:
            return None
        name = projects.get(self._process.cwd)
        return name and os.path.join(self._root, "tmp", name)

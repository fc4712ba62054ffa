"""Qwen Code: `sessions/<pid>.json` names the session, and its chat file says what happened."""

import math
import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from watcher.agents.builtin.qwen.chat import Chat
from watcher.agents.records.documents import UnreadableDocumentError, load
from watcher.agents.records.jsonlines import Followed, Stamp, changed_at, stamp
from watcher.agents.records.reader import AgentProcess, Reader, ReaderInput, RecordState
from watcher.agents.records.tool_calls import ToolCall
from watcher.agents.records.turns import unreadable

_NO_FILE = unreadable("Qwen Code has written no session file for this process", "no_status_file")
_START_SLACK_SECONDS = 2.0


class _Registration(Struct, rename="camel"):
    session_id: Annotated[str, Meta(pattern=r"^[\w-]+$")]
    cwd: str
    started_at: float


class _General(Struct, rename="camel"):
    chat_recording: bool | None = None


class _Settings(Struct):
    general: _General


def _records_chats(argv: Sequence[str], folders: Sequence[str]) -> bool:
    """A flag goes before the settings, and a later folder's before an earlier one's."""
    flags = " ".join(argv)
    if "chat-recording" in flags:
        return not re.search(r"--no-chat-recording|--chat-recording[= ]false", flags)
    for folder in reversed(folders):
        with suppress(UnreadableDocumentError):
            if (wanted := load(f"{folder}/settings.json", _Settings).general.chat_recording) is not None:
                return wanted
    return True


def open_reader(process: AgentProcess) -> Reader:
    return _QwenReader(process)


class _QwenReader:
    def __init__(self, process: AgentProcess) -> None:
        self._process = process

        def folder(variable: str, default: str) -> str:
            path = process.environ.get(variable) or default
            return os.path.join(process.cwd, re.sub("^~", lambda _: process.home, path))

        settings = folder("QWEN_HOME", "~/.qwen")
        self._records_chats = _records_chats(process.argv, (settings, os.path.join(process.cwd, ".qwen")))
        self._sessions = os.path.join(settings, "sessions")
        self._projects = os.path.join(folder("QWEN_RUNTIME_DIR", settings), "projects")
        self._watched = self._sessions
        """Our file, or its folder while there is none."""
        self._stamp: Stamp | None = None
        self._session_id = ""
        self._chat: Followed[Chat] | None = None
        self._expires_at = math.inf
        self._record_state = _NO_FILE

    def read(self, reader_input: ReaderInput) -> RecordState:
        moved = stamp(self._watched) != self._stamp
        if moved:
            self._locate()
        chat = self._chat
        if chat and (chat.refresh() | chat.parser.shells.prune() or moved or time.time() >= self._expires_at):
            # Qwen queues its lines, and on a slow disk they arrive seconds after the screen has shown the turn's end.
            chat.parser.turns.trail_by(changed_at(chat.path) - chat.parser.latest_at)
            self._expires_at = chat.parser.turns.expires_at
            record_state = chat.parser.turns.record_state(self._session_id, chat.parser.background, chat.problem)
            if not chat.exists:  # no prompt yet
                history = () if self._records_chats else None
                record_state = RecordState(record_state.session, history=history, record_is_off=history is None)
            # Qwen may draw a dialog before it records the call, so a finer mark would change under an open dialog.
            self._record_state = replace(record_state, dialog_mark=self._session_id, mark_is_shared=True)
        return self._record_state

    def open_calls(self) -> tuple[ToolCall, ...]:
        return self._chat.parser.open_calls() if self._chat else ()

    def _locate(self) -> None:
        """The file is named for the innermost of the launcher's processes. A nested Qwen is in another group."""
        followed, self._chat, self._record_state = self._chat, None, _NO_FILE
        self._watched, self._stamp = self._sessions, stamp(self._sessions)
        for pid in self._process.family():
            path = os.path.join(self._sessions, f"{pid}.json")
            seen = stamp(path)
            try:
                registration = msgspec.json.decode(Path(path).read_bytes(), type=_Registration)
            except OSError:
                continue
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                self._watched, self._stamp = path, seen
                self._record_state = unreadable(f"Qwen Code's session file is in an unknown format: {error}")
                return
            # A killed Qwen leaves its file behind, and its pid is used again.
            if registration.started_at / 1000 >= self._process.started_at - _START_SLACK_SECONDS:
                self._watched, self._stamp = path, seen
                self._follow(registration, followed)
                return

    def _follow(self, registration: _Registration, followed: Followed[Chat] | None) -> None:
        # JavaScript replaces each UTF-16 unit, so a character outside the basic plane gives two dashes.
        project = re.sub("[^a-zA-Z0-9]", lambda found: "--" if found[0] > "\uffff" else "-", registration.cwd)
        path = os.path.join(self._projects, project, "chats", f"{registration.session_id}.jsonl")
        self._session_id = registration.session_id
        is_same = followed is not None and followed.path == path
        since = registration.started_at / 1000
        self._chat = followed if is_same else Followed(path, lambda: Chat(since, self._process.kernel))

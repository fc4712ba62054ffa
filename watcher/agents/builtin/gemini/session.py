"""Finds the chat file of one Gemini CLI process. No record names a pid, and the file is not held open.

`logs.json` lists all that is typed in a folder, under the id of the typing process's *first* session. So that id
stands for the process, and a `/clear` or `/resume` logged under it leads to the session that is current.
"""

import contextlib
import functools
import os
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from watcher.agents.builtin.gemini.chat import Chat
from watcher.agents.records.jsonlines import Followed, Stamp, stamp
from watcher.agents.records.neighbours import copies, group_of
from watcher.agents.records.reader import AgentProcess

START_SECONDS = 120.0
"""A process opens its first session within this long of starting."""
CLEAR_SECONDS = 2.0
RECORD_SECONDS = 30.0
"""A prompt reaches the chat file within this long of reaching the log."""
_TOO_CLOSE_SECONDS = 10.0
_CLEAR = re.compile(r"/(clear|new)\b")
_RESUME = re.compile(r"/(resume|chat)\b(?!\s+(save|list|delete|share|debug)\b)")
_NAMED_IN_ARGV = re.compile(r"\0(?:--session-id|--resume|-r)[\0=]([\w-]{16,})(?:\0|$)")
_RESUMING = re.compile(r"\0(?:--resume|-r|--session-file)(?:[\0=]|$)")
_LONGEST_HEADER_BYTES = 2**20


class Typed(Struct, frozen=True, rename="camel"):
    session_id: str
    message: str
    timestamp: datetime

    @property
    def at(self) -> float:
        return self.timestamp.timestamp()


class _Header(Struct, rename="camel"):
    session_id: Annotated[str, Meta(pattern=r"^[\w-]+$")]
    start_time: datetime


class ChatFile(Struct, frozen=True):
    path: str
    session_id: str
    started_at: float


class ProjectRecords:
    """One folder's records as they are now. Raises `msgspec.DecodeError` where their format is not the known one."""

    def __init__(self, folder: str, process: AgentProcess) -> None:
        self._chats = os.path.join(folder, "chats")
        self._process = process
        log = os.path.join(folder, "logs.json")
        self._typed = [entry for entry in _read_log(log, stamp(log)) if entry.at >= process.started_at]

    def first_session(self, nonce: str | None) -> str | None:
        """The id that this process logs under, by its command line or by who was given `nonce`."""
        if named := _NAMED_IN_ARGV.search("\0".join(self._process.argv)):
            return named[1]
        takers = {entry.session_id for entry in self._typed if nonce and nonce in entry.message}
        return takers.pop() if len(takers) == 1 else None

    def first_session_by_time(self) -> str | None:
        """The first session opened after this process started, unless another process could have opened it."""
        process = self._process
        if _RESUMING.search("\0".join(process.argv)):
            return None
        nearby = {copy.group: copy for copy in copies("gemini") if copy.cwd == process.cwd}
        own = nearby.pop(group_of(process.id.pid) or 0, None)
        started_at = own.started_at if own else process.started_at
        files = self._opened_after(started_at - START_SECONDS)
        later = [file for file in files if file.started_at >= started_at and not self._follows_clear(file)]
        if not later or later[0].started_at > started_at + START_SECONDS:
            return None
        first = later[0]
        if len(later) > 1 and later[1].started_at - first.started_at < _TOO_CLOSE_SECONDS:
            return None
        for rival in nearby.values():
            could_open = first.started_at - START_SECONDS <= rival.started_at <= first.started_at
            if could_open and not any(rival.started_at <= file.started_at < started_at for file in files):
                return None
        return first.session_id

    def current_chat(self, first_session: str) -> ChatFile | None:
        typed = [entry for entry in self._typed if entry.session_id == first_session]
        switches = [entry for entry in typed if _CLEAR.match(entry.message) or _RESUME.match(entry.message)]
        if not switches:
            files = self._files(name for name in self._names() if name.endswith(f"-{first_session[:8]}.jsonl"))
            own = [replace(f, session_id=first_session) for f in files if first_session.startswith(f.session_id)]
            return max(own, key=lambda file: _modified_at(file.path), default=None)
        switch = switches[-1]
        if _CLEAR.match(switch.message):
            opened = [file for file in self._opened_after(switch.at) if file.started_at <= switch.at + CLEAR_SECONDS]
            if len(opened) == 1:
                return opened[0]
        prompts = [entry for entry in typed if entry.at > switch.at and not entry.message.startswith("/")]
        return next(filter(None, map(self._chat_that_took, prompts[-3:])), None)

    def _chat_that_took(self, prompt: Typed) -> ChatFile | None:
        takers = []
        for file in self._files(name for name in self._names() if _modified_at(f"{self._chats}/{name}") >= prompt.at):
            chat = Followed(file.path, lambda: Chat(prompt.at, self._process.kernel))
            chat.refresh()
            if chat.parser.has_prompt(prompt.message, prompt.at, prompt.at + RECORD_SECONDS):
                takers.append(file)
        return takers[0] if len(takers) == 1 else None

    def _follows_clear(self, file: ChatFile) -> bool:
        clears = (entry for entry in self._typed if _CLEAR.match(entry.message))
        return any(0 <= file.started_at - clear.at <= CLEAR_SECONDS for clear in clears)

    def _opened_after(self, moment: float) -> list[ChatFile]:
        # Names begin with the minute of opening, which spares reading a year of headers.
        earliest = f"session-{datetime.fromtimestamp(moment - 60, UTC):%Y-%m-%dT%H-%M}"
        files = self._files(name for name in self._names() if name >= earliest)
        return sorted((file for file in files if file.started_at >= moment), key=lambda file: file.started_at)

    def _names(self) -> list[str]:
        try:
            return [name for name in os.listdir(self._chats) if name.startswith("session-") and name.endswith(".jsonl")]
        except OSError:
            return []

    def _files(self, names: Iterable[str]) -> list[ChatFile]:
        files = []
        for name in names:
            path = os.path.join(self._chats, name)
            with contextlib.suppress(OSError), open(path, "rb") as file:
                if (line := file.readline(_LONGEST_HEADER_BYTES)).endswith(b"\n"):
                    files.append(_chat_file(path, line))
        return files


def _chat_file(path: str, first_line: bytes) -> ChatFile:
    if first_line.startswith((b'{"id":', b'{"$')):
        # Another Gemini, starting, removed this file while it was empty. Only its name still has part of the id.
        return ChatFile(path, path.removesuffix(".jsonl")[-8:], started_at=0)
    header = msgspec.json.decode(first_line, type=_Header)
    return ChatFile(path, header.session_id, header.start_time.timestamp())


def _modified_at(path: str) -> float:
    try:
        return os.stat(path).st_mtime + 1  # file times are coarser than the log's
    except OSError:
        return 0


@functools.lru_cache(maxsize=8)
def _read_log(path: str, _version: Stamp | None) -> tuple[Typed, ...]:
    try:
        return msgspec.json.decode(Path(path).read_bytes(), type=tuple[Typed, ...])
    except FileNotFoundError:
        return ()

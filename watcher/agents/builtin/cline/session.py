"""One Cline session: a file with its live status, and one with its messages. Times there are in milliseconds."""

import math
import os
import re

from msgspec import Raw, Struct, field
from msgspec.structs import replace

from watcher.agents.records.api_errors import api_failure
from watcher.agents.records.documents import Document
from watcher.agents.records.reader import RecordState
from watcher.agents.records.tool_calls import ToolCall
from watcher.agents.records.turns import Turns, redrawn_at

_TYPED = re.compile(r"<(user_input|user_command)\b[^>]*>(.*)</\1>", re.DOTALL)
_REFUSAL = b"rejected by the user"
_BUSY = ("running", "pending")


class Manifest(Struct):
    pid: int
    status: str
    cwd: str
    interactive: bool
    prompt: str | None = None
    """The session's first."""


class _Part(Struct):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    input: object = None
    tool_use_id: str = ""
    is_error: bool = False
    content: Raw = Raw()


class _Display(Struct, rename="camel"):
    display_role: str | None = None


class _Message(Struct):
    role: str
    content: list[_Part] | str
    ts: float = 0
    metadata: _Display = field(default_factory=_Display)

    @property
    def parts(self) -> list[_Part]:
        return [_Part("text", self.content)] if isinstance(self.content, str) else self.content

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts if part.type == "text")

    @property
    def typed(self) -> str | None:
        return _typed(self.text) if self.role == "user" else None


class _Messages(Struct):
    messages: list[_Message]


class SessionFiles:
    def __init__(self, folder: str, session_id: str) -> None:
        self.id = session_id
        self.manifest = Document(os.path.join(folder, session_id, f"{session_id}.json"), Manifest)
        self._chat = Document(os.path.join(folder, session_id, f"{session_id}.messages.json"), _Messages)
        self._count_at_rest: int | None = None
        self._busy_since = 0.0

    def refresh(self) -> bool:
        was_busy = self.is_busy
        changed = self.manifest.refresh() | self._chat.refresh()
        if not self.is_busy:
            self._count_at_rest = len(self._messages)
        elif not was_busy:
            self._busy_since = self.manifest.written_at
        return changed

    @property
    def is_busy(self) -> bool:
        return self.manifest.value is not None and self.manifest.value.status in _BUSY

    @property
    def last_prompt(self) -> str | None:
        first = _typed(self.manifest.value.prompt or "") if self.manifest.value else None
        return next((text for message in reversed(self._messages) if (text := message.typed) is not None), first)

    @property
    def settles_at(self) -> float:
        """The two files and the screen change one after another."""
        return redrawn_at(max(self.manifest.written_at, self._chat.written_at))

    @property
    def _messages(self) -> list[_Message]:
        return self._chat.value.messages if self._chat.value else []

    def open_calls(self) -> tuple[ToolCall, ...]:
        calls: dict[str, ToolCall] = {}
        for message in self._messages:
            calls = {} if message.role == "assistant" or message.typed is not None else calls
            for part in message.parts:
                calls.pop(part.tool_use_id, None)
                if part.type == "tool_use":
                    arguments = part.input if isinstance(part.input, dict) else {"input": part.input}
                    calls[part.id] = ToolCall(part.name, arguments)
        return tuple(calls.values())

    def record_state(self, since: float, zone: str | None, titled: str, is_recorded: bool) -> RecordState:
        """A prompt is written only with the first reply. Until then there is its start in the title, `titled`."""
        turns = _turns([message for message in self._messages if message.ts / 1000 >= since], zone)
        is_unwritten = self.is_busy and (not is_recorded or len(self._messages) in (0, self._count_at_rest))
        first = None if self._messages else self.last_prompt
        if is_unwritten:
            turns.prompt(first or titled, self._busy_since)
        record_state = turns.record_state(self.id, None, self.manifest.problem or self._chat.problem)
        asks = self.manifest.value is not None and self.manifest.value.status == "pending"
        is_settling = self.settles_at < math.inf
        is_working = self.is_busy or (is_settling and record_state.unfinished)
        return replace(
            replace(record_state, last_prompt=first) if is_unwritten else record_state,
            status="blocked" if asks else "working" if is_working else "idle",
            redrawing=is_settling and not (asks and record_state.dialog_mark),
        )


def _typed(text: str) -> str | None:
    found = _TYPED.search(text)
    return found[2] if found else None


def _turns(messages: list[_Message], zone: str | None) -> Turns:
    turns, open_calls = Turns(), dict[str, float]()
    for message in messages:
        at = message.ts / 1000
        if (typed := message.typed) is not None:
            turns.prompt(typed, at)
            open_calls = {}
        elif message.metadata.display_role == "error":
            turns.end_in(api_failure(None, message.text, at, zone))
        elif message.role == "assistant":
            turns.output(at)
            turns.said(message.text)
            open_calls = {part.id: at for part in message.parts if part.type == "tool_use"}
            if not open_calls and message.text:
                turns.reply(at)
        for result in (part for part in message.parts if part.tool_use_id in open_calls):
            asked_at = open_calls.pop(result.tool_use_id)
            if result.is_error and _REFUSAL in bytes(result.content):
                turns.fail("denied", at, asked_at)
                turns.go_on(at)
            else:
                turns.call_ran(asked_at, at)
    turns.pending_request = next(iter(open_calls), None) if turns.unfinished else None
    return turns

"""What the lines of a Gemini CLI chat file mean. A message is written again, whole, each time that it changes."""

import re
from collections import deque
from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct, field

from policy.panes.observations import AgentEvent
from watcher.agents.records.api_errors import api_failure
from watcher.agents.records.shells import NamedShells
from watcher.agents.records.tool_calls import ToolCall, unless_delegating
from watcher.agents.records.turns import Turns
from watcher.panes.kernel import Kernel

_NUDGES = ("Background execution update:", "Please continue.", "System: Potential loop")
_OWN_PROMPTS = ("<session_context>", "<hook_context>", "<state_snapshot>", *_NUDGES)
"""Gemini writes these in the user's name. A nudge sets the model going again."""
_BACKGROUND_PIDS = re.compile(r"(?:running in background\. PID|moved to background \(PID|Background PIDs): ([\d, ]+)")
_STATUS = re.compile(r'\b(?:code|status)\\*"?:? ?([45]\d\d)\b', re.I)
_ADVICE = re.compile(r"\]\n.*", re.S)
"""What Gemini adds to any 429. It speaks of quotas, whatever the cause."""
_REMEMBERED = 64
_OPENING_CHARACTERS = 200


class _Outcome(Struct):
    output: object = None
    error: object = None


class _Result(Struct):
    response: _Outcome = field(default_factory=_Outcome)


class _Part(Struct, rename="camel"):
    text: str = ""
    function_response: _Result | None = None


class _Call(Struct):
    id: str
    status: Literal["validating", "scheduled", "awaiting_approval", "executing", "success", "error", "cancelled"]
    timestamp: datetime
    name: str = ""
    args: dict[str, object] = {}
    result: tuple[_Part, ...] | _Part | str | None = None

    @property
    def outcome(self) -> _Outcome:
        parts = self.result if isinstance(self.result, tuple) else ()
        return next((part.function_response.response for part in parts if part.function_response), _Outcome())


class _Line(Struct, rename="camel"):
    id: str | None = None
    timestamp: datetime | None = None
    type: Literal["user", "gemini", "info", "warning", "error"] | None = None
    content: str | tuple[_Part, ...] = ""
    display_content: str | tuple[_Part, ...] | None = None
    tool_calls: tuple[_Call, ...] = ()
    session_id: str | None = None


_decode = msgspec.json.Decoder(_Line).decode


def _failure(text: str, at: float) -> AgentEvent:
    status, cause = _STATUS.search(text), _ADVICE.sub("", text)
    is_429 = "Please wait and try again later" in text or "RESOURCE_EXHAUSTED" in text
    return api_failure(int(status[1]) if status else 429 if is_429 else None, cause, at)


def _parts(content: str | tuple[_Part, ...]) -> tuple[_Part, ...]:
    return (_Part(content),) if isinstance(content, str) else content


def _users_words(parts: tuple[_Part, ...]) -> str:
    return "\n".join(part.text for part in parts if not part.text.startswith(_OWN_PROMPTS)).strip()


class Chat:
    def __init__(self, since: float, kernel: Kernel) -> None:
        """Lines from before `since` are those of a resumed session's earlier process."""
        self._since = since
        self.turns = Turns()
        self.shells = NamedShells(kernel)
        self._prompts: deque[tuple[float, str]] = deque(maxlen=_REMEMBERED)
        self._reply_id: str | None = None
        self._calls_over: set[str] = set()
        self._calls: dict[str, _Call] = {}
        self._reloaded = False
        self._held: tuple[_Line, float] | None = None

    def open_calls(self) -> tuple[ToolCall, ...]:
        calls = self._calls.values() if self.turns.pending_request else ()
        return unless_delegating(ToolCall(call.name, call.args) for call in calls if call.id not in self._calls_over)

    def has_prompt(self, text: str, earliest: float, latest: float) -> bool:
        return any(earliest <= at <= latest and opening == text[:_OPENING_CHARACTERS] for at, opening in self._prompts)

    def take(self, line: bytes) -> bool:
        held, self._held = self._held, None
        if line.startswith(b'{"$'):
            return self._take_edit(line, held)
        row = _decode(line)
        if row.session_id is not None:
            return False
        if row.id is None or row.timestamp is None or row.type is None:
            raise msgspec.ValidationError("a message lacks `id`, `timestamp` or `type`")
        at = row.timestamp.timestamp()
        if at < self._since:
            return False
        if row.type == "user" and self._reloaded:
            self._held = row, at
        elif row.type == "user":
            return self._take_user(row, at)
        elif row.type == "gemini":
            self._take_reply(row, at)
        elif self.turns.unfinished and isinstance(row.content, str):
            if row.type == "error":
                self.turns.end_in(_failure(row.content, at))
            elif row.content.startswith("Request cancelled"):
                self.turns.fail("interrupted", at)
        return False

    def _take_edit(self, line: bytes, held: tuple[_Line, float] | None) -> bool:
        """Edits change what the model is shown, not what happened.

        After a compression, the prompts that were kept are written again as if new. Only a prompt that really is
        new is followed at once by the time of the update.
        """
        if line.startswith(b'{"$set":{"sessionId"'):
            self._reloaded = True
        elif line.startswith(b'{"$set":{"lastUpdated"'):
            self._reloaded = False
            return held is not None and self._take_user(*held)
        return False

    def _take_user(self, row: _Line, at: float) -> bool:
        parts = _parts(row.display_content or row.content)
        if any(part.function_response for part in parts):
            return False
        text = _users_words(parts)
        if not text:
            if any(part.text.startswith(_NUDGES) for part in parts):
                self.turns.go_on(at)
            return False
        self._prompts.append((at, text[:_OPENING_CHARACTERS]))
        # Gemini turns `@name` into the path of any file whose name holds it, and shows only what was typed.
        self.turns.prompt(text, at, as_sent=_users_words(_parts(row.content)))
        return True

    def _take_reply(self, row: _Line, at: float) -> None:
        if not isinstance(row.content, str) and row.id != self._reply_id:
            return  # filler that keeps the roles alternating; the model's own replies are plain text
        if row.id != self._reply_id:
            self._reply_id, self._calls_over, self._calls = row.id, set(), {}
            self.turns.output(at)
            self.turns.reply(at)
        if isinstance(row.content, str):
            self.turns.said(row.content)
        for call in row.tool_calls:
            self._calls[call.id] = call
            if call.id not in self._calls_over:
                self._take_call(call, asked_at=at)
        if row.tool_calls:
            is_waiting = any(call.id not in self._calls_over for call in row.tool_calls)
            self.turns.pending_request = row.id if is_waiting else None

    def _take_call(self, call: _Call, asked_at: float) -> None:
        at = call.timestamp.timestamp()
        if call.status == "cancelled":
            if "User denied" in str(call.outcome.error):
                self.turns.fail("denied", at, asked_at)
            elif self.turns.unfinished:
                self.turns.fail("interrupted", at)
        elif call.status in ("success", "error"):
            self.turns.call_ran(asked_at, at)
            if (command := call.args.get("command")) is not None:
                for pid in re.findall(r"\d{1,9}", " ".join(_BACKGROUND_PIDS.findall(str(call.outcome.output)))):
                    self.shells.add(int(pid), str(command), at)
        else:
            self.turns.go_on(at)
            return
        self._calls_over.add(call.id)

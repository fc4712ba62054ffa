"""The tool calls for which Claude Code may be asking permission: its own, and those of its sub-agents."""

import glob
import os
from contextlib import suppress
from datetime import datetime
from functools import partial

import msgspec
from msgspec import Struct

from watcher.agents.records.jsonlines import Followed, changed_since, type_of
from watcher.agents.records.tool_calls import ToolCall
from watcher.files import open_regular

_DELEGATING = ("Agent", "Task")
"""Such a call stays open while its sub-agent asks, and its prompt may quote the command."""
_PLAN_BYTES = 2**20


class _Block(Struct):
    type: str
    id: str = ""
    name: str = ""
    input: dict[str, object] = {}
    tool_use_id: str = ""


class _Message(Struct):
    content: str | list[_Block]
    id: str = ""


class _Row(Struct, rename="camel"):
    timestamp: datetime
    message: _Message | None = None
    tool_use_id: str = ""


class _CallParser:
    def __init__(self, since: float) -> None:
        self._since, self._reply_id = since, ""
        self.waiting: dict[str, ToolCall] = {}

    def take(self, line: bytes) -> bool:
        kind = type_of(line)
        if kind not in ("assistant", "user", "call-started"):
            return False
        row = msgspec.json.decode(line, type=_Row)
        self.waiting.pop(row.tool_use_id, None)
        if row.message is None or isinstance(row.message.content, str):
            return False
        # The model replies again only once every call of its last reply is over.
        if is_new_reply := kind == "assistant" and row.message.id != self._reply_id:
            self._reply_id, self.waiting = row.message.id, {}
        for block in row.message.content:
            self.waiting.pop(block.tool_use_id, None)
            if block.type == "tool_use" and block.name not in _DELEGATING and row.timestamp.timestamp() >= self._since:
                self.waiting[block.id] = ToolCall(block.name, block.input)
        return is_new_reply


class WaitingCalls:
    def __init__(self) -> None:
        self._files: dict[str, Followed[_CallParser]] = {}

    def of(self, transcript: str, since: float) -> tuple[ToolCall, ...]:
        """`since` is when the process started. An earlier one may have left calls open."""
        pattern = os.path.join(glob.escape(transcript.removesuffix(".jsonl")), "subagents", "**", "agent-*.jsonl")
        paths = [transcript, *(path for path in glob.glob(pattern, recursive=True) if changed_since(path, since))]
        self._files = {path: self._files.get(path) or Followed(path, partial(_CallParser, since)) for path in paths}
        for file in self._files.values():
            file.refresh(back_to=())
        if any(file.problem for file in self._files.values()):
            return ()
        return tuple(_as_it_stands(call) for file in self._files.values() for call in file.parser.waiting.values())


def _as_it_stands(call: ToolCall) -> ToolCall:
    """A plan is approved as its file has it, which can be edited while the dialog is open."""
    path = call.arguments.get("planFilePath")
    if call.tool == "ExitPlanMode" and isinstance(path, str):
        with suppress(OSError, ValueError), open_regular(path) as file:
            return ToolCall(call.tool, {**call.arguments, "plan": file.read(_PLAN_BYTES).decode(errors="replace")})
    return call

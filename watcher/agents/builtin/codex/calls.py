"""The tool calls for which Codex may be asking permission, and the plan that it offers to carry out."""

import json
import re
from collections.abc import Iterable

import msgspec
from msgspec import Raw, Struct

from watcher.agents.records.jsonlines import Followed, type_of
from watcher.agents.records.tool_calls import ToolCall

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|//[^\n\r\u2028\u2029]*")
_CONSTANT = re.compile(r"\bconst\s+(\w+)\s*=\s*(#\d+)\s*;")
_TOOL = re.compile(r"\btools\.(\w+)\(([^()]*)\)")
_KEY = re.compile(r"\b([A-Za-z_]\w*)\s*:")
_PRINTING = re.compile(r"\b(text|JSON\.stringify|Promise\.all|Promise\.allSettled)\(")
_INERT = re.compile(r"(?:(?!\btools\b)[\w\s.,;=\[\])])*")
_WAITING = ("wait", "wait_agent")


class _Row(Struct):
    type: str
    payload: Raw


class _Call(Struct):
    call_id: str
    name: str = ""
    input: str | None = None
    arguments: str = "{}"


class _Completed(Struct):
    item: Raw


class _Plan(Struct):
    text: str


class _CallParser:
    def __init__(self) -> None:
        self.waiting: dict[str, list[ToolCall] | None] = {}
        """None for a call that does not spell out what it will do."""

    def take(self, line: bytes) -> bool:
        row = msgspec.json.decode(line, type=_Row)
        kind = type_of(row.payload) if row.type in ("event_msg", "response_item") else ""
        if kind in ("task_started", "turn_aborted"):
            self.waiting = {}
        elif kind in ("function_call", "custom_tool_call"):
            call = msgspec.json.decode(row.payload, type=_Call)
            self.waiting[call.call_id] = _spelled_out(call)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            self.waiting.pop(msgspec.json.decode(row.payload, type=_Call).call_id, None)
        elif kind == "item_completed":
            item = msgspec.json.decode(row.payload, type=_Completed).item
            if type_of(item) == "Plan":
                self.waiting["plan"] = [ToolCall("", {"plan": msgspec.json.decode(item, type=_Plan).text})]
        return kind == "task_started"


class WaitingCalls:
    def __init__(self) -> None:
        self._files: dict[str, Followed[_CallParser]] = {}

    def of(self, rollouts: Iterable[str]) -> tuple[ToolCall, ...]:
        self._files = {path: self._files.get(path) or Followed(path, _CallParser) for path in rollouts}
        for file in self._files.values():
            file.refresh(back_to=())
        waiting = [calls for file in self._files.values() for calls in file.parser.waiting.values()]
        if None in waiting or any(file.problem for file in self._files.values()):
            return ()
        return tuple(call for calls in waiting for call in calls or ())


def _spelled_out(call: _Call) -> list[ToolCall] | None:
    if call.input is not None:
        return calls_in_script(call.input) if call.name == "exec" else [_tool_call(call.name, call.input)]
    try:
        return [] if call.name in _WAITING else [_tool_call(call.name, json.loads(call.arguments))]
    except ValueError:
        return None


def calls_in_script(script: str) -> list[ToolCall] | None:
    """Codex's models reach their tools from JavaScript. None unless it only passes them literals and prints.

    Any other script may compute a command, which is then in no record.
    """
    strings: list[str] = []

    def set_aside(match: re.Match[str]) -> str:
        strings.append(match[0])
        return "" if match[0].startswith("//") else f"#{len(strings) - 1}"

    code = _STRING_OR_COMMENT.sub(set_aside, script)
    constants = dict(_CONSTANT.findall(code))
    if not _INERT.fullmatch(_PRINTING.sub("", _TOOL.sub("", _CONSTANT.sub("", code)))):
        return None
    calls = []
    for tool, argument in _TOOL.findall(code):
        literal = constants.get(argument.strip()) or re.sub(r",\s*}", "}", _KEY.sub(r'"\1":', argument))
        try:
            calls.append(_tool_call(tool, json.loads(re.sub(r"#(\d+)", lambda held: strings[int(held[1])], literal))))
        except (ValueError, IndexError):
            return None
    return calls


def _tool_call(tool: str, argument: object) -> ToolCall:
    return ToolCall(tool, argument if isinstance(argument, dict) else {"input": argument})

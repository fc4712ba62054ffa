"""What the lines of a Qwen Code chat file mean."""

import re
from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct, field

from policy.panes.observations import AgentEvent, Background
from watcher.agents.records.api_errors import api_failure
from watcher.agents.records.shells import NamedShells
from watcher.agents.records.tool_calls import ToolCall, unless_delegating
from watcher.agents.records.turns import Turns
from watcher.panes.kernel import Kernel

_SHELL_STARTED = re.compile(
    r"(?:Background shell started|Foreground command .* promoted to background).*?\bpid: (\d+)", re.S | re.I
)
_TASK_STARTED = re.compile(r"(Background agent launched successfully|Monitor started)\.\s+(?:task_)?id: (\S+)")
_TASK_ENDED = re.compile(r"<task-id>([^<]+)</task-id>(?:\s*<[\w-]+>[^<]*</[\w-]+>){0,4}?\s*<status>(?!running)")


class _Call(Struct):
    id: str = ""
    name: str = ""
    args: dict[str, object] = {}


class _Outcome(Struct):
    output: object = None


class _Result(Struct):
    id: str = ""
    response: _Outcome = field(default_factory=_Outcome)


class _Part(Struct, rename="camel"):
    text: str = ""
    thought: bool = False
    function_call: _Call | None = None
    function_response: _Result | None = None


class _Message(Struct):
    parts: tuple[_Part, ...] = ()


class _Event(Struct):
    name: str = field(name="event.name")
    prompt_id: str = ""
    status_code: int | str | None = None
    error_message: str = ""
    duration_ms: float = 0
    status: str | None = None
    decision: str | None = None

    @property
    def is_main_thread(self) -> bool:
        """Sub-agents and side requests log here too, under ids of other shapes."""
        return "########" in self.prompt_id


class _Payload(Struct, rename="camel"):
    ui_event: _Event | None = None


class _Line(Struct, rename="camel"):
    timestamp: datetime
    type: Literal["user", "assistant", "tool_result", "system"]
    subtype: str | None = None
    provenance: str = "real_user"
    message: _Message | None = None
    system_payload: _Payload | None = None


_decode = msgspec.json.Decoder(_Line).decode


class Chat:
    def __init__(self, since: float, kernel: Kernel) -> None:
        """Lines from before `since` are those of a resumed session's earlier process."""
        self._since = since
        self.turns = Turns()
        self.shells = NamedShells(kernel)
        self._tasks: dict[str, Background] = {}
        self._ended: set[str] = set()
        self._calls: dict[str, _Call] = {}
        self._response_complete = False
        self.latest_at = 0.0
        """The time that the latest line gives."""

    @property
    def background(self) -> tuple[Background, ...]:
        return (*self.shells.running, *(task for name, task in self._tasks.items() if name not in self._ended))

    def open_calls(self) -> tuple[ToolCall, ...]:
        if any(work.kind == "subagent" for work in self.background):
            return ()
        return unless_delegating(ToolCall(call.name, call.args) for call in self._calls.values())

    def take(self, line: bytes) -> bool:
        row = _decode(line)
        at = self.latest_at = row.timestamp.timestamp()
        if at < self._since:
            return False
        if row.type == "system":
            if row.system_payload and row.system_payload.ui_event:
                self._take_event(row.system_payload.ui_event, at)
            return False
        if row.message is None:
            raise msgspec.ValidationError(f"a {row.type} line has no `message`")
        if row.type == "user":
            return self._take_user(row, "\n".join(part.text for part in row.message.parts), at)
        if row.type == "assistant":
            self._take_reply(row.message, at)
        else:
            for part in row.message.parts:
                if part.function_response:
                    self._take_result(part.function_response, at)
        return False

    def _take_user(self, row: _Line, text: str, at: float) -> bool:
        self._response_complete = False
        if row.provenance == "real_user" and row.subtype in (None, "mid_turn_user_message"):
            self._calls.clear()
            self.turns.prompt(text, at)
            return True
        self._ended.update(_TASK_ENDED.findall(text))
        if row.subtype in ("notification", "cron") and self.turns.unfinished and not self._calls:
            # These wake an agent at rest, so its last turn was cut off.
            self.turns.end_in(self.turns.trouble or AgentEvent("interrupted", at))
        self.turns.go_on(at)
        return False

    def _take_reply(self, message: _Message, at: float) -> None:
        self._calls = {call.id: call for part in message.parts if (call := part.function_call)}
        trouble = self.turns.trouble
        self.turns.output(at)
        self.turns.said("".join(part.text for part in message.parts if not part.thought))
        if not self._calls and self._response_complete:
            self.turns.reply(at)
        elif not self._calls and trouble:  # a broken stream, like Esc, leaves text that reads like a whole reply
            self.turns.stumble(trouble)
        self._response_complete = False

    def _take_event(self, event: _Event, at: float) -> None:
        if event.name == "qwen-code.tool_call":
            self._take_call_outcome(event, at)
        elif event.is_main_thread and self.turns.unfinished:
            self._response_complete = event.name == "qwen-code.api_response"
            if event.name == "qwen-code.api_error":
                status = event.status_code if isinstance(event.status_code, int) else None
                self.turns.stumble(api_failure(status, event.error_message, at))

    def _take_call_outcome(self, event: _Event, at: float) -> None:
        asked_at = at - event.duration_ms / 1000
        if not event.is_main_thread:
            if event.decision in ("accept", "modify", "reject"):
                self.turns.decided_elsewhere(asked_at, at)
        elif event.decision == "reject":
            self.turns.fail("denied", at, asked_at)
        elif event.status == "cancelled":
            self.turns.fail("interrupted", at)
        elif event.decision is not None:  # "always allow" is logged like a call that needed no approval
            self.turns.call_ran(asked_at, at)

    def _take_result(self, result: _Result, at: float) -> None:
        call = self._calls.pop(result.id, _Call())
        output = result.response.output
        if not isinstance(output, str):
            return
        if call.name == "task_stop":
            self._ended.add(str(call.args.get("task_id")))
        elif (
            call.name == "send_message" and (name := str(call.args.get("task_id"))) in self._ended & self._tasks.keys()
        ):
            self._ended.remove(name)  # a finished sub-agent is woken
            self._tasks[name] = msgspec.structs.replace(self._tasks[name], started_at=at)
        elif call.name == "run_shell_command" and (shell := _SHELL_STARTED.match(output[:4096])):
            self.shells.add(int(shell[1]), str(call.args.get("command")), at)
        elif call.name in ("agent", "monitor") and (task := _TASK_STARTED.match(output)):
            name = str(call.args.get("description") or call.args.get("command") or task[2])
            self._tasks[task[2]] = Background("subagent" if call.name == "agent" else "shell", name, at)

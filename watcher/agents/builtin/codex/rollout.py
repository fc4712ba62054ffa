"""What a Codex rollout file says of one thread."""

import contextlib
import re
from collections import deque
from datetime import datetime

import msgspec
from msgspec import Raw, Struct

from policy.panes.observations import AgentEvent
from watcher.agents.builtin.codex.errors import RateLimits, TurnError, ending
from watcher.agents.records.history import History
from watcher.agents.records.jsonlines import type_of
from watcher.agents.records.reader import LAST_WORDS_CHARS

THREAD_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_OUTPUT_ITEMS = ("Reasoning", "Plan")
_STEP_ITEMS = ("CommandExecution", "FileChange", "McpToolCall")
_KEPT_BATCHES = 4096
_CALLS = ("function_call", "custom_tool_call")


class _Row(Struct):
    timestamp: datetime
    type: str
    payload: Raw


class _Completed(Struct):
    item: Raw
    started_at_ms: float = 0


class _Part(Struct):
    text: str = ""


class _Message(Struct):
    content: list[_Part]


class _SubAgentActivity(Struct):
    agent_thread_id: str
    agent_path: str


class _Started(Struct):
    turn_attribution: Raw = Raw()


class _Complete(Struct):
    error: TurnError | None = None


class _Usage(Struct):
    rate_limits: RateLimits | None = None


class _Call(Struct):
    call_id: str


class Rollout:
    def __init__(self, earlier: "Rollout | None" = None, zone: str | None = None) -> None:
        """`earlier` is the same thread before a rewind, which undoes none of what happened. `zone` is Codex's `TZ`."""
        self._zone = zone
        self._limits: RateLimits | None = None
        self.last_prompt: str | None = earlier.last_prompt if earlier else None
        self.last_words: str | None = earlier.last_words if earlier else None
        self.history = History()
        for entry in earlier.history.entries if earlier else ():
            self.history.add(entry)
        self.turn_started_at: float | None = None
        """None between turns."""
        self.turn_ended_at: float = earlier.turn_ended_at if earlier else 0.0
        self.compacting = False
        self._open_call: str | None = None
        self._call_opened_at = 0.0
        self._steps_of_call = 0
        self.step_ended_at = 0.0
        self._batches: deque[float] = deque(earlier._batches if earlier else (), maxlen=_KEPT_BATCHES)
        """When the first tool call of each reply was made."""
        self.has_called_tools: bool = earlier.has_called_tools if earlier else False
        self.subagents: dict[str, tuple[str, float]] = dict(earlier.subagents) if earlier else {}
        """By thread id, each one's name and when it was last heard of."""

    @property
    def dialog_mark(self) -> str | None:
        """One call is a script, which may ask before each of its commands."""
        return self._open_call and f"{self._open_call}:{self._steps_of_call}"

    def calls_began(self, before: float) -> float | None:
        """No dialog that was answered at `before` can be older than this."""
        return next((at for at in reversed(self._batches) if at <= before), None)

    def take(self, line: bytes) -> bool:
        row = msgspec.json.decode(line, type=_Row)
        if row.type not in ("event_msg", "response_item", "retained_context"):
            return False
        at, kind = row.timestamp.timestamp(), type_of(row.payload)
        if kind == "task_started":
            self.turn_started_at = at
            # Only a turn that Codex runs on its own history has no attribution.
            self.compacting = not msgspec.json.decode(row.payload, type=_Started).turn_attribution
        elif kind == "task_complete":
            self._complete(msgspec.json.decode(row.payload, type=_Complete).error, at)
        elif kind == "turn_aborted":
            self._end_turn(AgentEvent("interrupted", at), at)
        elif kind == "token_count":
            self._note_limits(row.payload)
        elif kind == "item_completed":
            self._item(msgspec.json.decode(row.payload, type=_Completed), at)
        elif kind == "verified_answer":
            self.history.add(AgentEvent("allowed", at, asked_at=self.calls_began(at)))
        elif kind in _CALLS:
            self._call(msgspec.json.decode(row.payload, type=_Call), at)
        elif kind.removesuffix("_output") in _CALLS:
            self._open_call, self.step_ended_at = None, at
        return kind == "task_started"

    def _note_limits(self, usage: Raw) -> None:
        # They only sharpen a reset time, so a new shape must not make the whole record unreadable.
        with contextlib.suppress(msgspec.ValidationError):
            self._limits = msgspec.json.decode(usage, type=_Usage).rate_limits or self._limits

    def _call(self, call: _Call, at: float) -> None:
        if self._open_call is None:
            self._batches.append(at)
        self._open_call, self._call_opened_at, self._steps_of_call, self.has_called_tools = call.call_id, at, 0, True
        self._output(at)

    def _item(self, completed: _Completed, at: float) -> None:
        item = completed.item
        kind = type_of(item)
        if kind == "UserMessage":
            self.last_prompt, self.last_words, self.compacting = _text(item), None, False
            self.history.add_prompt(self.last_prompt, at)
        elif kind == "AgentMessage":
            self.last_words = _text(item)[-LAST_WORDS_CHARS:]
            self._output(at)
        elif kind in _OUTPUT_ITEMS:
            self._output(at)
        elif kind in _STEP_ITEMS and completed.started_at_ms / 1000 >= self._call_opened_at:
            self._steps_of_call, self.step_ended_at = self._steps_of_call + 1, at
        elif kind == "SubAgentActivity":
            activity = msgspec.json.decode(item, type=_SubAgentActivity)
            if THREAD_ID.fullmatch(activity.agent_thread_id):
                self.subagents[activity.agent_thread_id] = (activity.agent_path, at)

    def _output(self, at: float) -> None:
        self.history.add(AgentEvent("output", at))
        self.compacting = False

    def _complete(self, error: TurnError | None, at: float) -> None:
        if error is not None:
            self._end_turn(ending(error, at, self._limits, self._zone), at)
        else:  # A compaction that succeeds must not hide how the turn before it ended.
            self._end_turn(None if self.compacting else AgentEvent("finished", at), at)

    def _end_turn(self, agent_event: AgentEvent | None, at: float) -> None:
        if agent_event:
            self.history.add(agent_event)
        self.turn_started_at, self.turn_ended_at, self.compacting, self._open_call = None, at, False, None


def _text(message: Raw) -> str:
    return "\n".join(part.text for part in msgspec.json.decode(message, type=_Message).content if part.text)

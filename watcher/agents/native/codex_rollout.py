"""What a Codex rollout file says of one thread, and where that file is."""

import glob
import os
import re
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec import Raw, Struct

from policy.sightings import Happening, Setback
from watcher.agents.native.history import History
from watcher.agents.native.jsonlines import Followed, Stamp, stamp

THREAD_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_OUTPUT_ITEMS = ("AgentMessage", "Reasoning", "Plan")
_CALLS = ("function_call", "custom_tool_call")


class _Row(Struct):
    timestamp: datetime
    type: str
    payload: Raw


class _Kind(Struct):
    type: str


class _Completed(Struct):
    item: Raw


class _Part(Struct):
    text: str = ""


class _UserMessage(Struct):
    content: list[_Part]


class _SubAgentActivity(Struct):
    agent_thread_id: str
    agent_path: str


class _Started(Struct):
    turn_attribution: Raw = Raw()


class _Error(Struct):
    codex_error_info: object = None


class _Complete(Struct):
    error: _Error | None = None


class _Call(Struct):
    call_id: str
    name: str = ""


class Rollout:
    def __init__(self) -> None:
        self.history = History()
        self.turn_started_at: float | None = None
        """None between turns."""
        self.turn_ended_at = 0.0
        self.compacting = False
        self.open_call: _Call | None = None
        self.has_called_tools = False
        self.subagents: dict[str, tuple[str, float]] = {}
        """By thread id, each one's name and when it was last heard of."""

    def take(self, line: bytes) -> bool:
        row = msgspec.json.decode(line, type=_Row)
        if row.type not in ("event_msg", "response_item", "retained_context"):
            return False
        at, kind = row.timestamp.timestamp(), msgspec.json.decode(row.payload, type=_Kind).type
        if kind == "task_started":
            self.turn_started_at = at
            # Only a turn that Codex runs on its own history has no attribution.
            self.compacting = not msgspec.json.decode(row.payload, type=_Started).turn_attribution
        elif kind == "task_complete":
            self._complete(msgspec.json.decode(row.payload, type=_Complete).error, at)
        elif kind == "turn_aborted":
            self._end_turn("interrupted", at)
        elif kind == "item_completed":
            self._item(msgspec.json.decode(row.payload, type=_Completed).item, at)
        elif kind == "verified_answer":
            self.history.add(Happening("allowed", at))
        elif kind in _CALLS:
            self.open_call, self.has_called_tools = msgspec.json.decode(row.payload, type=_Call), True
            self._output(at)
        elif kind.removesuffix("_output") in _CALLS:
            self.open_call = None
        return kind == "task_started"

    def _item(self, item: Raw, at: float) -> None:
        kind = msgspec.json.decode(item, type=_Kind).type
        if kind == "UserMessage":
            parts = msgspec.json.decode(item, type=_UserMessage).content
            self.history.add_prompt("\n".join(part.text for part in parts), at)
            self.compacting = False
        elif kind in _OUTPUT_ITEMS:
            self._output(at)
        elif kind == "SubAgentActivity":
            activity = msgspec.json.decode(item, type=_SubAgentActivity)
            if THREAD_ID.fullmatch(activity.agent_thread_id):
                self.subagents[activity.agent_thread_id] = (activity.agent_path, at)

    def _output(self, at: float) -> None:
        self.history.add(Happening("output", at))
        self.compacting = False

    def _complete(self, error: _Error | None, at: float) -> None:
        if error is not None:
            self._end_turn("usage_limit" if error.codex_error_info == "usage_limit_exceeded" else "error", at)
            return
        # A compaction that succeeds must not hide how the turn before it ended.
        if not self.compacting:
            self.history.add(Happening("finished", at))
        self._end_turn(None, at)

    def _end_turn(self, setback: Setback | None, at: float) -> None:
        if setback:
            self.history.add(Happening(setback, at))
        self.turn_started_at, self.turn_ended_at, self.compacting, self.open_call = None, at, False, None


class Thread:
    """Follows one thread's rollout, which exists only from its first prompt."""

    def __init__(self, codex_home: str, thread_id: str) -> None:
        self.id = thread_id
        self._sessions = os.path.join(codex_home, "sessions")
        # The id begins with the thread's creation time, and the folder is that day in an unknown time zone.
        created = datetime.fromtimestamp(min(int(thread_id[:8] + thread_id[9:13], 16) / 1000, 2**32), UTC)
        days = dict.fromkeys(f"{created + timedelta(hours=hours):%Y/%m/%d}" for hours in (-12, 0, 14))
        self._folders = [os.path.join(self._sessions, day) for day in days]
        self._stamps: list[Stamp | None] = []
        self.file = Followed("", Rollout)

    def refresh(self) -> bool:
        if self.file.exists:
            return self.file.refresh()
        stamps = [stamp(folder) for folder in self._folders]
        if stamps == self._stamps:
            return False
        self._stamps = stamps
        for folder in self._folders:
            for path in glob.glob(os.path.join(glob.escape(folder), f"rollout-*-{self.id}.jsonl")):
                self.file = Followed(path, Rollout)
                return self.file.refresh()
        return False

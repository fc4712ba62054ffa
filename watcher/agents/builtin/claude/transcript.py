"""What Claude Code's transcript says of a session, or of one of its sub-agents."""

import re
from datetime import datetime

import msgspec
from msgspec import Raw, Struct

from policy.panes.observations import AgentEvent, Background, TurnFailure
from watcher.agents.builtin.claude.failures import Failure
from watcher.agents.builtin.claude.wakeups import Wakeups
from watcher.agents.records.history import History
from watcher.agents.records.jsonlines import type_of
from watcher.agents.records.reader import LAST_WORDS_CHARS

_TASK_ENDED = re.compile(r"<task-notification>\s*<task-id>([^<]+)</task-id>.*?<status>", re.DOTALL)
_OWN_TEXT = ("<command-", "<local-command-", "<bash-", "<task-notification>")
_WILL_GO_ON = re.compile(r"Usage limit reached.*continu\w+ automatically", re.IGNORECASE)
_WILL_NOT_GO_ON = re.compile(r"Automatic continue (cancelled|stopped|was turned off|did not)|.*press enter to continue")
_NAMES_APPROVALS, _NAMES_WHO_DENIED = (2, 1, 310), (2, 1, 358)
"""The earliest releases that are known to. For older ones, a tool call's outcome stands for the decision."""
_EARLIER_TRANSCRIPT = re.compile(r"/([0-9a-f-]{36})\.jsonl")
_AGENT_ID = re.compile(r"[\w-]+")


class _Shape(Struct, rename="camel", kw_only=True):
    """Only the fields that we use; any others are skipped unread."""


class _Block(Struct):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    tool_use_id: str = ""


class _Message(Struct):
    content: str | list[_Block]


class _Origin(_Shape):
    kind: str


class _Decision(_Shape):
    decision: str
    source: str


class _User(_Shape):
    timestamp: datetime
    message: _Message
    origin: _Origin | None = None
    turn_origin: str | None = None
    is_meta: bool = False
    is_compact_summary: bool = False
    permission_decision: _Decision | None = None
    tool_denial_by_person: bool = False
    tool_denial_kind: str | None = None
    tool_use_result: Raw = Raw(b"null")
    plan_content: str | None = None
    version: str = ""

    def predates(self, release: tuple[int, ...]) -> bool:
        return () < tuple(map(int, re.findall(r"\d{1,9}", self.version)[:3])) < release


class _Assistant(_Shape):
    timestamp: datetime
    message: _Message
    is_api_error_message: bool = False


class _Launch(_Shape):
    """The result of the tool that starts a sub-agent."""

    agent_id: str
    description: str = "sub-agent"
    is_async: bool = False


class _Event(_Shape):
    timestamp: datetime
    subtype: str = ""
    operation: str = ""
    content: str | list[_Block] = ""
    tool_use_id: str = ""
    pending_background_agent_count: int = 0
    task_id: str = ""
    cron_kind: str = ""


class _Attachment(_Shape):
    type: str
    prompt: Raw = Raw(b'""')
    command_mode: str = ""
    origin: _Origin | None = None


class _Attached(_Shape):
    timestamp: datetime
    attachment: _Attachment


class Transcript:
    def __init__(self, zone: str | None = None) -> None:
        self._zone = zone
        self.history = History()
        self.last_prompt: str | None = None
        self.last_words: str | None = None
        self.limit: AgentEvent | None = None
        """The usage limit that the latest turn has met. One that Claude waits out never enters the history."""
        self.promised_to_go_on_at: float | None = None
        self.planned_in: str | None = None
        """The session whose plan this one was started to carry out."""
        self._command_at = 0.0
        self.past_command_at = 0.0
        """The time of the last slash command that has ended, and after which the model has worked."""
        self.turn_open = False
        self.turn_ended_at = 0.0
        self.subagents: dict[str, Background] = {}
        """Those launched in the background and not known to have ended, by id."""
        self.pending_subagents = 0
        """How many Claude itself counted when the last turn ended."""
        self.running_calls: dict[str, float] = {}
        """When each unfinished tool call began to run."""
        self.requested_calls: dict[str, float] = {}
        """When the model asked for each unfinished one. Its dialog, if any, came later."""
        self._tools: dict[str, str] = {}
        """Which tool each unfinished call is for."""
        self.wakeups = Wakeups()

    def take(self, line: bytes) -> bool:
        match type_of(line):
            case "user":
                return self._user(msgspec.json.decode(line, type=_User))
            case "assistant":
                self._assistant(msgspec.json.decode(line, type=_Assistant), line)
            case "attachment":
                self._attached(msgspec.json.decode(line, type=_Attached))
            case "system" | "queue-operation" | "call-started":
                self._event(msgspec.json.decode(line, type=_Event))
        return False

    def _user(self, row: _User) -> bool:
        at, content = row.timestamp.timestamp(), row.message.content
        if not isinstance(content, str) and content and content[0].type == "tool_result":
            self._tool_result(row, content[0].tool_use_id, at)
            return False
        text = _text(content)
        if row.plan_content is not None and (earlier := _EARLIER_TRANSCRIPT.findall(text)):
            self.planned_in = earlier[-1]
        if text.startswith("<command-"):
            self._command_at = at
        if row.origin is None and text.startswith("[Request interrupted by user"):
            self.wakeups.escaped(at)
            self._end_turn(None if self._last_kind() == "denied" else "interrupted", at)
        elif _typed_by_person(row, text):
            self._prompted(text, at)
            return True
        elif row.origin is not None and row.origin.kind == "auto-continuation":
            self.turn_open, self.limit, self.promised_to_go_on_at = True, None, None
        elif row.turn_origin == "human" and not row.is_compact_summary:
            self._prompted("", at)  # the output of a person's `!` command, so its text is not theirs
        elif row.turn_origin is not None:
            self.turn_open = True
        return False

    def _prompted(self, text: str, at: float) -> None:
        self._leave_limit()
        self.history.add_prompt(text, at)
        self.turn_open, self.last_prompt, self.last_words = True, text, None

    def _leave_limit(self) -> None:
        if self.limit and not self.promised_to_go_on_at:
            self.history.add(self.limit)
        self.limit = self.promised_to_go_on_at = None

    def _tool_result(self, row: _User, call_id: str, at: float) -> None:
        decided_at, asked_at = self.running_calls.pop(call_id, at), self.requested_calls.pop(call_id, None)
        decision = row.permission_decision
        if row.tool_denial_by_person or (row.tool_denial_kind == "user-rejected" and row.predates(_NAMES_WHO_DENIED)):
            self.history.add(AgentEvent("denied", at, asked_at=asked_at))
        elif decision and decision.decision == "accept" and decision.source.startswith("user"):
            self.history.add(AgentEvent("allowed", decided_at, asked_at=asked_at))
        elif asked_at and not decision and not row.tool_denial_kind and row.predates(_NAMES_APPROVALS):
            self.history.add(AgentEvent("allowed", at, asked_at=asked_at))
        self.wakeups.note_result(self._tools.pop(call_id, ""), row.tool_use_result, at)
        if launch := _launch(row.tool_use_result):
            self.subagents[launch.agent_id] = Background("subagent", launch.description, at)

    def _assistant(self, row: _Assistant, line: bytes) -> None:
        at, content = row.timestamp.timestamp(), row.message.content
        if row.is_api_error_message:
            self._failed(msgspec.json.decode(line, type=Failure).agent_event(_text(content), at, self._zone))
            return
        self._leave_limit()
        self.history.add(AgentEvent("output", at))
        self.turn_open, self.past_command_at = True, self._command_at
        self.last_words = _text(content).strip()[-LAST_WORDS_CHARS:] or self.last_words
        if not isinstance(content, str):
            self.requested_calls |= {block.id: at for block in content if block.type == "tool_use"}
            self._tools |= {block.id: block.name for block in content if block.type == "tool_use"}

    def _failed(self, failure: AgentEvent) -> None:
        if failure.kind == "usage_limit":
            self.limit = failure
        else:
            self._leave_limit()
            self.history.add(failure)
        self._end_turn(None, failure.at)

    def _attached(self, row: _Attached) -> None:
        """A prompt typed in mid-turn is handed to the model beside the next tool result."""
        queued = row.attachment
        by_person = queued.origin is None or queued.origin.kind == "human"
        if queued.type == "queued_command" and queued.command_mode == "prompt" and by_person:
            prompt = msgspec.json.decode(queued.prompt, type=str | list[_Block])
            # The row is dated when it was typed, but it is new work only from now.
            taken_at = max(row.timestamp.timestamp(), self.history.last.at if self.history.last else 0)
            self._prompted(_text(prompt), taken_at)

    def _event(self, row: _Event) -> None:
        at = row.timestamp.timestamp()
        if row.subtype == "turn_duration":
            if self.turn_open:
                self.history.add(AgentEvent("finished", at))
            self._end_turn(None, at)
            self.pending_subagents = row.pending_background_agent_count
            if not self.pending_subagents:
                self.subagents.clear()
        elif row.subtype == "scheduled_task_fire":
            self.wakeups.fired(row.task_id, row.cron_kind)
        elif row.subtype == "local_command":
            self._command_at = at
        elif row.subtype == "informational":
            self._notice(_text(row.content), at)
        elif row.operation == "enqueue" and (ended := _TASK_ENDED.match(_text(row.content))):
            self.subagents.pop(ended[1], None)
            self.wakeups.end(ended[1])
            self.pending_subagents = 0  # Claude wakes to read it, and counts again at that turn's end
        elif row.tool_use_id and not row.subtype:
            self.running_calls[row.tool_use_id] = at

    def _notice(self, text: str, at: float) -> None:
        if _WILL_GO_ON.match(text):
            self.promised_to_go_on_at = at
        elif _WILL_NOT_GO_ON.match(text):
            self.promised_to_go_on_at = None

    def _end_turn(self, setback: TurnFailure | None, at: float) -> None:
        if setback:
            self._leave_limit()
            self.history.add(AgentEvent(setback, at))
        self.turn_open, self.turn_ended_at = False, at
        self.running_calls.clear()
        self.requested_calls.clear()
        self._tools.clear()

    def _last_kind(self) -> str | None:
        return self.history.last.kind if self.history.last else None


def _typed_by_person(row: _User, text: str) -> bool:
    if row.origin is not None:
        return row.origin.kind == "human"
    return not (row.is_meta or row.is_compact_summary or text.startswith(_OWN_TEXT))


def _text(content: str | list[_Block]) -> str:
    return content if isinstance(content, str) else "\n".join(block.text for block in content)


def _launch(result: Raw) -> _Launch | None:
    """Each tool shapes its result as it likes, so one that does not fit is simply another tool's."""
    try:
        launch = msgspec.json.decode(result, type=_Launch)
    except msgspec.ValidationError:
        return None
    return launch if launch.is_async and _AGENT_ID.fullmatch(launch.agent_id) else None

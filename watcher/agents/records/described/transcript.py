"""What the rows of one session's file add up to."""

import math

import msgspec
from msgspec.structs import replace

from policy.panes.observations import AgentEvent, Background
from watcher.agents.profile import Log, RowRule
from watcher.agents.records.api_errors import api_failure
from watcher.agents.records.described.rows import parts_at, rule_for, text_at, time_at
from watcher.agents.records.reader import NONCE, WORK_NAME_CHARS, RecordState
from watcher.agents.records.tool_calls import ToolCall
from watcher.agents.records.turns import Turns, redrawn_at

_decode = msgspec.json.Decoder(dict[str, object]).decode


class Transcript:
    def __init__(self, log: Log, since: float, zone: str | None) -> None:
        """Rows from before `since` are those of a resumed session's earlier process. `zone` is the agent's `TZ`."""
        self._log, self._since, self._zone = log, since, zone
        self._rules = [rule for rule in log.rows.values() if rule.enabled]
        self._turns = Turns()
        self._asked: list[str] = []
        """The ids of the open dialogs, oldest first."""
        self._calls: dict[str, ToolCall] = {}
        self._decided_at = 0.0
        self._compacting = False
        self._work: dict[str, Background] = {}
        self.prompted_at = 0.0
        self.nonces: set[str] = set()

    def take(self, line: bytes) -> bool:
        row = _decode(line)
        rule = rule_for(self._rules, row)
        if rule is None or rule.means == "nothing" or (at := time_at(self._log.time, row)) < self._since:
            return False
        text, name = text_at(rule.text, row), text_at(rule.id, row)
        self._follow_turn(rule, text, text_at(rule.status, row), at)
        self._follow_pairs(rule, text, name, at)
        if rule.means == "asked":
            self._calls = {asked: self._calls[asked] for asked in self._asked[:-1]}
            self._calls[name] = ToolCall("", parts_at(rule.call, row))
        return rule.means == "prompt"

    def open_calls(self) -> tuple[ToolCall, ...]:
        calls = tuple(self._calls[name] for name in self._asked)
        return calls if all(call.values for call in calls) else ()

    def _follow_turn(self, rule: RowRule, text: str, status: str, at: float) -> None:
        turns = self._turns
        match rule.means:
            case "prompt":
                self._take_prompt(text, at)
            case "output":
                turns.output(at)
                turns.said(text)
            case "working":
                turns.go_on(at)
            case "finished":
                self._take_finish(text, at)
            case "interrupted" if turns.unfinished:  # else it only echoes the denial that ended the turn
                turns.fail("interrupted", at)
            case "error":
                turns.end_in(self._failure(status, text, at))
            case "request_failed":
                turns.stumble(self._failure(status, text, at))

    def _follow_pairs(self, rule: RowRule, text: str, name: str, at: float) -> None:
        """What one row opens and another closes."""
        match rule.means:
            case "asked":
                self._asked.append(name)
            case "allowed" | "denied" | "settled":
                self._take_decision(rule, name, at)
            case "compacting" | "compacted":
                self._compacting = rule.means == "compacting"
            case "shell_started":
                self._work[name] = Background("shell", (text or name)[:WORK_NAME_CHARS], at)
            case "subagent_started":
                self._work[name] = Background("subagent", (text or name)[:WORK_NAME_CHARS], at)
            case "work_ended":
                self._work.pop(name, None)
            case "finished" | "interrupted" | "error":
                self._asked, self._compacting = [], False

    def _take_prompt(self, text: str, at: float) -> None:
        if trouble := self._turns.trouble:
            self._turns.end_in(trouble)
        self._turns.prompt(text, at)
        self.prompted_at = at
        self.nonces.update(NONCE.findall(text))

    def _take_finish(self, text: str, at: float) -> None:
        """A row that only closes the turn does not make good the setback before it."""
        if text:
            self._turns.output(at)
            self._turns.said(text)
        if self._turns.unfinished:
            self._turns.reply(at)

    def _take_decision(self, rule: RowRule, name: str, at: float) -> None:
        if name in self._asked:
            self._asked.remove(name)
        if rule.means == "allowed":
            self._turns.allowed(at)
        elif rule.means == "denied":
            self._turns.fail("denied", at)
            if rule.goes_on:
                self._turns.go_on(at, "denied")
        if rule.means != "settled":
            self._decided_at = at

    def _failure(self, status: str, text: str, at: float) -> AgentEvent:
        """With no status of its own, an error's text often starts with it."""
        code = (status or text).partition(" ")[0].rstrip(":")
        return api_failure(int(code) if len(code) == 3 and code.isdecimal() else None, text, at, self._zone)

    @property
    def _redrawn_at(self) -> float:
        return math.inf if self._asked else redrawn_at(self._decided_at)

    @property
    def expires_at(self) -> float:
        """When `record_state` will change with no new row."""
        return min(self._turns.expires_at, self._redrawn_at)

    def record_state(self, session_id: str, problem: str | None) -> RecordState:
        lists_work = any(rule.means == "work_ended" for rule in self._rules)
        record_state = self._turns.record_state(session_id, tuple(self._work.values()) if lists_work else None, problem)
        is_open = self._log.ends_every_turn and record_state.unfinished and not record_state.failure
        return replace(
            record_state,
            status="blocked" if self._asked else "working" if is_open else record_state.status,
            dialog_mark=(self._asked[0] or None) if self._asked else None,
            redrawing=self._redrawn_at < math.inf,
            compacting=self._compacting,
        )

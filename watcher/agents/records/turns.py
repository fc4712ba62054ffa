"""Turns, for agents that keep a transcript but no status of their own."""

import math
import time
from collections import deque
from typing import Literal

from policy.jobs.blockers import REDRAW_SECONDS
from policy.panes.identity import Session
from policy.panes.observations import AgentEvent, Background, TurnFailure
from watcher.agents.records.history import KEPT, History, with_decisions
from watcher.agents.records.reader import LAST_WORDS_CHARS, RecordState

OPEN_TURN_SECONDS = 5.0
"""Some turns end with no record, so an open one counts as work only this long after its latest line."""
QUICKEST_ANSWER_SECONDS = 0.1
_LONGEST_LAG_SECONDS = 60.0
"""A record that seems further behind has been copied, or the clock has stepped."""


class Turns:
    """A session's history, and whether its latest turn is over."""

    def __init__(self) -> None:
        self._history = History()
        self._side_decisions: deque[AgentEvent] = deque(maxlen=KEPT)
        self._replied_at: float | None = None
        self._active_at = 0.0
        self._grace_seconds = OPEN_TURN_SECONDS
        self._trouble: AgentEvent | None = None
        self._last_prompt: str | None = None
        self._last_words: str | None = None
        self.unfinished: TurnFailure | None = None
        """While a turn is open: how it has ended, should the pane turn out to be idle."""
        self.pending_request: str | None = None
        """Names the model's reply whose tool calls are not all over."""

    def prompt(self, text: str, at: float, as_sent: str | None = None) -> None:
        """`as_sent` is what the model got, where the agent has rewritten what was typed."""
        if self._replied_at is not None:
            self._history.add(AgentEvent("finished", self._replied_at))
        self._history.add_prompt(text, at)
        self.pending_request, self._last_prompt, self._last_words = None, as_sent or text, None
        self.go_on(at)

    def said(self, text: str) -> None:
        self._last_words = text.strip()[-LAST_WORDS_CHARS:] or self._last_words

    def output(self, at: float) -> None:
        self._history.add(AgentEvent("output", at))
        self.go_on(at)

    def go_on(self, at: float, unfinished: TurnFailure = "interrupted") -> None:
        self._replied_at, self._active_at, self.unfinished, self._trouble = None, at, unfinished, None

    def stumble(self, failure: AgentEvent) -> None:
        """A request failed, and may yet be tried again. If it is not, nothing more is recorded."""
        self.go_on(failure.at, "usage_limit" if failure.kind == "usage_limit" else "error")
        self._trouble = failure

    @property
    def trouble(self) -> AgentEvent | None:
        return self._trouble if self.unfinished else None

    def trail_by(self, lag_seconds: float) -> None:
        """The latest line reached the file this late, so the turn's end may be on its way for some time yet."""
        is_plausible = 0 < lag_seconds < _LONGEST_LAG_SECONDS
        self.bear_silence(OPEN_TURN_SECONDS + (3 * lag_seconds if is_plausible else 0))

    def bear_silence(self, seconds: float) -> None:
        """An open turn counts as work for this long after its latest line."""
        self._grace_seconds = seconds

    def call_ran(self, asked_at: float, at: float) -> None:
        """A call that ran got past any dialog that it raised."""
        if at - asked_at >= QUICKEST_ANSWER_SECONDS:
            self._history.add(AgentEvent("allowed", at, asked_at=asked_at))
        self.go_on(at)

    def allowed(self, at: float) -> None:
        self._history.add(AgentEvent("allowed", at))
        self.go_on(at)

    def decided_elsewhere(self, asked_at: float, at: float) -> None:
        """A sub-agent's dialog was answered. Either way, the main thread's turn stands as it was."""
        self._side_decisions.append(AgentEvent("allowed", at, asked_at=asked_at))

    def reply(self, at: float) -> None:
        """The turn is over, unless the next line adds to it."""
        self._replied_at, self.unfinished, self.pending_request = at, None, None

    def fail(self, kind: TurnFailure, at: float, asked_at: float | None = None) -> None:
        self.end_in(AgentEvent(kind, at, asked_at=asked_at))

    def end_in(self, setback: AgentEvent) -> None:
        self._history.add(setback)
        self._replied_at, self.unfinished, self.pending_request = None, None, None

    @property
    def expires_at(self) -> float:
        """When `record_state` will change with no new line."""
        is_recent = abs(time.time() - self._active_at) < self._grace_seconds
        return self._active_at + self._grace_seconds if self.unfinished and is_recent else math.inf

    def record_state(
        self, session_id: str, background: tuple[Background, ...] | None, problem: str | None
    ) -> RecordState:
        status: Literal["idle", "working"] | None = "idle"
        if self.unfinished:
            status = "working" if self.expires_at < math.inf else None
        ending = () if self._replied_at is None else (AgentEvent("finished", self._replied_at),)
        return RecordState(
            session=Session(session_id, "native"),
            status=status,
            background=background,
            history=with_decisions(self._history.entries + ending, self._side_decisions),
            unfinished=self.unfinished,
            failure=self.trouble,
            last_prompt=self._last_prompt,
            last_words=self._last_words,
            dialog_mark=self.pending_request,
            mark_is_shared=True,
            problem=problem,
        )


def redrawn_at(answered_at: float) -> float:
    """A record has an answer before the screen has lost its dialog. Infinity, once the screen has caught up."""
    at = answered_at + REDRAW_SECONDS
    return at if 0 < at - time.time() <= REDRAW_SECONDS else math.inf


def unnamed(reason: str) -> RecordState:
    """The session cannot be told from others in this folder until a dispatched prompt shows up in it."""
    return RecordState(session=Session(None, "native", reason, awaits_prompt=True), history=())


def unreadable(problem: str, reason: str = "unreadable_record") -> RecordState:
    return RecordState(session=Session(None, "native", reason), problem=problem)

"""Waiting for the end of a turn that is no job. It looks at the pane itself, so it needs no watcher."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from policy.actions import Action
from policy.instants import Instant
from policy.jobs.record import Escalation
from policy.panes import turn_end
from policy.panes.identity import Generation
from policy.panes.observations import Dialog, Observation, PaneState, TurnFailure
from policy.recovery.escalation import UNKNOWN_PATIENCE_SECONDS, dialog_waits
from watcher.context import Context
from watcher.errors import BadInput, NoServer, Unreachable

Outcome = Literal["turn_ended", "idle", "blocked", "exited", "unknown", "timeout"]
EXIT_CODES: dict[Outcome, int] = {"turn_ended": 0, "idle": 0, "blocked": 4, "exited": 4, "unknown": 4, "timeout": 124}
START_SECONDS = 5.0
"""A prompt that was just sent, or an agent that was just started, takes a moment to show."""
_POLL_SECONDS = 0.25
_NO_AGENT = ("shell", "no_agent", "remote")
_GONE = Observation("exited", "pane_gone")


class TurnEnd(Struct, frozen=True):
    pane: str
    outcome: Outcome
    state: PaneState
    setback: TurnFailure | None
    background: bool
    dialog: Dialog | None
    needs_person: Escalation | None


class _Wait:
    """For one pane."""

    def __init__(self, context: Context, pane: str, began: Instant) -> None:
        self._context, self._pane, self._began, self._readable_at = context, pane, began, began
        self._turn = turn_end.Turn(began.wall)
        self._agent: Generation | None = None
        self._idle_at: Instant | None = None

    def look(self) -> TurnEnd:
        """The outcome is `timeout` for as long as there is no other."""
        observation = _look(self._context, self._pane)
        return _end(self._pane, self._outcome(observation, self._context.clock.now()), observation)

    def _outcome(self, observation: Observation, now: Instant) -> Outcome:
        self._agent = self._agent or observation.generation
        if self._agent is None and observation.reason in _NO_AGENT:
            if now.since(self._began) >= START_SECONDS:
                raise BadInput(f"pane {self._pane} has no turn to wait for. {observation.detail}")
        elif outcome := _interruption(observation, self._agent):
            return outcome
        self._turn, ended = turn_end.follow(self._turn, observation, now, self._context.config.idle_seconds)
        self._idle_at = (self._idle_at or now) if observation.state == "idle" else None
        self._readable_at = now if observation.state in ("idle", "working") else self._readable_at
        if ended:
            return "turn_ended"
        if self._idle_at and not self._turn.under_way and now.since(self._idle_at) >= START_SECONDS:
            return "idle"
        if now.since(self._readable_at) >= UNKNOWN_PATIENCE_SECONDS:
            return "unknown" if observation.state == "unknown" else "blocked"
        return "timeout"


def wait_for_turns(context: Context, panes: Sequence[str], timeout_seconds: float | None = None) -> list[TurnEnd]:
    """Until every turn has ended, or one pane needs a person. Those that go on have the outcome `timeout`."""
    began, ends = context.clock.now(), dict[str, TurnEnd]()
    waits = {pane: _Wait(context, pane, began) for pane in panes}
    while True:
        ends |= {pane: wait.look() for pane, wait in waits.items()}
        waits = {pane: wait for pane, wait in waits.items() if ends[pane].outcome == "timeout"}
        out_of_time = timeout_seconds is not None and context.clock.now().since(began) >= timeout_seconds
        if not waits or out_of_time or any(end.needs_person for end in ends.values()):
            return [ends[pane] for pane in panes]
        context.clock.sleep(_POLL_SECONDS)


def exit_code(ends: Sequence[TurnEnd]) -> int:
    return min(filter(None, (EXIT_CODES[end.outcome] for end in ends)), default=0)


def _look(context: Context, pane: str) -> Observation:
    try:
        view = context.observer().look(pane)
    except NoServer:
        return _GONE
    except Unreachable as error:
        return Observation("unknown", "unreachable", detail=str(error))
    return view.observation if view else _GONE


def _interruption(observation: Observation, agent: Generation | None) -> Outcome | None:
    if observation.state == "exited" or observation.reason in _NO_AGENT or observation.generation not in (None, agent):
        return "exited"
    return "blocked" if observation.question else None


def _end(pane: str, outcome: Outcome, observation: Observation) -> TurnEnd:
    need = _need(pane, outcome, observation) if EXIT_CODES[outcome] == 4 else None
    return TurnEnd(
        pane, outcome, observation.state, observation.setback, bool(observation.background), observation.dialog, need
    )


def _need(pane: str, outcome: Outcome, observation: Observation) -> Escalation:
    dialog, jump = observation.dialog, Action("jump", pane=pane)
    if outcome == "exited":
        return Escalation.of("agent_exited", "The agent has exited.", Action("panes") if observation is _GONE else jump)
    if outcome == "unknown":
        return Escalation.of("long_unknown", f"Its state cannot be read. {observation.detail or ''}".strip(), jump)
    if dialog is None:
        return Escalation.of("blocked", "The agent says that it waits for an answer.", jump)
    return dialog_waits(pane, dialog)

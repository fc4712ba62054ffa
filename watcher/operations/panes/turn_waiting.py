"""Waiting for the end of a turn that is no job. It looks at the pane itself, so it needs no watcher."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from policy import turns
from policy.actions import Action
from policy.attention import UNKNOWN_PATIENCE_SECONDS, dialog_waits
from policy.attribution import Generation
from policy.instants import Instant
from policy.jobs import Need
from policy.sightings import Dialog, PaneState, Setback, Sighting
from watcher.context import Context
from watcher.errors import BadInput, NoServer, Unreachable

Outcome = Literal["turn_ended", "idle", "blocked", "exited", "unknown", "timeout"]
EXIT_CODES: dict[Outcome, int] = {"turn_ended": 0, "idle": 0, "blocked": 4, "exited": 4, "unknown": 4, "timeout": 124}
START_SECONDS = 5.0
"""A prompt that was just sent, or an agent that was just started, takes a moment to show."""
_POLL_SECONDS = 0.25
_NO_AGENT = ("shell", "no_agent", "remote")
_GONE = Sighting("exited", "pane_gone")


class TurnEnd(Struct, frozen=True):
    pane: str
    outcome: Outcome
    state: PaneState
    setback: Setback | None
    background: bool
    dialog: Dialog | None
    needs_person: Need | None


class _Wait:
    """For one pane."""

    def __init__(self, context: Context, pane: str, began: Instant) -> None:
        self._context, self._pane, self._began, self._readable_at = context, pane, began, began
        self._turn = turns.Turn(began.wall)
        self._agent: Generation | None = None
        self._idle_at: Instant | None = None

    def look(self) -> TurnEnd:
        """The outcome is `timeout` for as long as there is no other."""
        sighting = _look(self._context, self._pane)
        return _end(self._pane, self._outcome(sighting, self._context.clock.now()), sighting)

    def _outcome(self, sighting: Sighting, now: Instant) -> Outcome:
        self._agent = self._agent or sighting.generation
        if self._agent is None and sighting.reason in _NO_AGENT:
            if now.since(self._began) >= START_SECONDS:
                raise BadInput(f"pane {self._pane} has no turn to wait for. {sighting.detail}")
        elif outcome := _interruption(sighting, self._agent):
            return outcome
        self._turn, ended = turns.follow(self._turn, sighting, now, self._context.config.idle_seconds)
        self._idle_at = (self._idle_at or now) if sighting.state == "idle" else None
        self._readable_at = now if sighting.state in ("idle", "working") else self._readable_at
        if ended:
            return "turn_ended"
        if self._idle_at and not self._turn.under_way and now.since(self._idle_at) >= START_SECONDS:
            return "idle"
        if now.since(self._readable_at) >= UNKNOWN_PATIENCE_SECONDS:
            return "unknown" if sighting.state == "unknown" else "blocked"
        return "timeout"


def wait_for_turn(context: Context, pane: str, timeout_seconds: float | None = None) -> TurnEnd:
    return wait_for_turns(context, [pane], timeout_seconds)[0]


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


def _look(context: Context, pane: str) -> Sighting:
    try:
        view = context.observer().look(pane)
    except NoServer:
        return _GONE
    except Unreachable as error:
        return Sighting("unknown", "unreachable", detail=str(error))
    return view.sighting if view else _GONE


def _interruption(sighting: Sighting, agent: Generation | None) -> Outcome | None:
    if sighting.state == "exited" or sighting.reason in _NO_AGENT or sighting.generation not in (None, agent):
        return "exited"
    return "blocked" if sighting.question else None


def _end(pane: str, outcome: Outcome, sighting: Sighting) -> TurnEnd:
    need = _need(pane, outcome, sighting) if EXIT_CODES[outcome] == 4 else None
    return TurnEnd(pane, outcome, sighting.state, sighting.setback, bool(sighting.background), sighting.dialog, need)


def _need(pane: str, outcome: Outcome, sighting: Sighting) -> Need:
    dialog, jump = sighting.dialog, Action("jump", pane=pane)
    if outcome == "exited":
        return Need.of("agent_exited", "The agent has exited.", Action("panes") if sighting is _GONE else jump)
    if outcome == "unknown":
        return Need.of("long_unknown", f"Its state cannot be told. {sighting.detail or ''}".strip(), jump)
    if dialog is None:
        return Need.of("blocked", "The agent says that it waits for an answer.", jump)
    return dialog_waits(pane, dialog)

"""Waiting for the end of a turn that is no job. It looks at the pane itself, so it needs no watcher."""

from typing import Literal

from msgspec import Struct

from policy import turns
from policy.actions import Action
from policy.attention import UNKNOWN_PATIENCE_SECONDS, dialog_waits
from policy.attribution import Generation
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


def wait_for_turn(context: Context, pane: str, timeout_seconds: float | None = None) -> TurnEnd:
    began = readable_at = context.clock.now()
    turn, agent, idle_at = turns.Turn(began.wall), None, None
    while True:
        sighting, now = _look(context, pane), context.clock.now()
        agent = agent or sighting.generation
        if agent is None and sighting.reason in _NO_AGENT:
            if now.since(began) >= START_SECONDS:
                raise BadInput(f"pane {pane} has no turn to wait for. {sighting.detail}")
        elif outcome := _interruption(sighting, agent):
            return _end(pane, outcome, sighting)
        turn, ended = turns.follow(turn, sighting, now, context.config.idle_seconds)
        idle_at = (idle_at or now) if sighting.state == "idle" else None
        readable_at = now if sighting.state in ("idle", "working") else readable_at
        if ended:
            return _end(pane, "turn_ended", sighting)
        if idle_at and not turn.under_way and now.since(idle_at) >= START_SECONDS:
            return _end(pane, "idle", sighting)
        if now.since(readable_at) >= UNKNOWN_PATIENCE_SECONDS:
            return _end(pane, "unknown" if sighting.state == "unknown" else "blocked", sighting)
        if timeout_seconds is not None and now.since(began) >= timeout_seconds:
            return _end(pane, "timeout", sighting)
        context.clock.sleep(_POLL_SECONDS)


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

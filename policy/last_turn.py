"""What stands of a pane's last turn, and whether a person has yet to read it."""

from typing import Literal

from msgspec import Struct

from policy.attribution import Generation
from policy.sightings import SETBACKS, Setback, Sighting
from policy.turns import is_at_work

CheckState = Literal["running", "passed", "failed"]


class LastTurn(Struct, frozen=True):
    ended_at: float
    setback: Setback | None = None
    resets_at: float | None = None
    last_words: str | None = None
    """Screen text, for the rules on what may leave the machine."""
    unread: bool = False
    check: CheckState | None = None
    """Of the project's `after_turn`."""


class TurnId(Struct, frozen=True):
    """Names one turn, so that what was noted of it is never said of another."""

    generation: Generation
    ended_at: float


def recorded_end(sighting: Sighting) -> float | None:
    """When the agent's own record says that its latest turn ended."""
    last = sighting.history[-1] if sighting.history else None
    if last is None or sighting.state == "exited" or is_at_work(sighting):
        return None
    return last.at if last.kind in ("finished", *SETBACKS) or sighting.setback else None


def stands(turn: TurnId, sighting: Sighting) -> bool:
    """No other turn has begun since. A redraw, or a menu that the user opened, changes nothing."""
    if sighting.state == "exited" or is_at_work(sighting) or sighting.generation not in (None, turn.generation):
        return False
    if sighting.history is None:
        return True
    prompts = (happening.at for happening in reversed(sighting.history) if happening.kind == "prompt")
    return bool(sighting.history) and next(prompts, 0) <= turn.ended_at


def latest(noted: TurnId | None, sighting: Sighting) -> TurnId | None:
    """The last turn, if it is over. `noted` is an end that a watcher saw, which some agents do not record."""
    if noted and stands(noted, sighting):
        return noted
    ended_at = recorded_end(sighting)
    return TurnId(sighting.generation, ended_at) if ended_at and sighting.generation else None


def is_unread(was_unread: bool, viewed: bool, has_job: bool) -> bool:
    """A job speaks for its own turns."""
    return was_unread and not viewed and not has_job

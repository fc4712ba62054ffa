"""What stands of a pane's last turn, and whether a person has yet to read it."""

from typing import Literal

from msgspec import Struct

from policy.panes.identity import Generation
from policy.panes.observations import Observation, TurnFailure
from policy.panes.turn_end import is_at_work

CheckState = Literal["running", "passed", "failed"]


class LastTurn(Struct, frozen=True):
    ended_at: float
    setback: TurnFailure | None = None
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


def recorded_end(observation: Observation) -> float | None:
    """When the agent's own record says that its latest turn ended."""
    last = observation.last_event
    if last is None or observation.state == "exited" or is_at_work(observation):
        return None
    return last.at if last.ends_turn or observation.setback else None


def stands(turn: TurnId, observation: Observation) -> bool:
    """No other turn has begun since. A redraw, or a menu that the user opened, changes nothing."""
    is_replaced = observation.generation not in (None, turn.generation)
    if observation.state == "exited" or is_at_work(observation) or is_replaced:
        return False
    if observation.history is None:
        return True
    prompts = (agent_event.at for agent_event in reversed(observation.history) if agent_event.kind == "prompt")
    return bool(observation.history) and next(prompts, 0) <= turn.ended_at


def latest(noted: TurnId | None, observation: Observation) -> TurnId | None:
    """The last turn, if it is over. `noted` is an end that a watcher saw, which some agents do not record."""
    if noted and stands(noted, observation):
        return noted
    ended_at = recorded_end(observation)
    return TurnId(observation.generation, ended_at) if ended_at and observation.generation else None


def is_unread(was_unread: bool, viewed: bool, has_job: bool) -> bool:
    """A job speaks for its own turns."""
    return was_unread and not viewed and not has_job

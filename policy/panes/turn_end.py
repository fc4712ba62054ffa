"""When a turn has ended, for panes with no job. This is a hint for a person, never a completion."""

from msgspec import Struct
from msgspec.structs import replace

from policy.instants import Instant
from policy.panes.observations import Observation

RECENT_SECONDS = 30.0
"""A resumed session brings old ends with it."""
STARTUP_SECONDS = 120.0
"""After this, the empty history of a session with no id may only mean that its record was not found."""

_MID_TURN_DIALOGS = ("permission", "question", "plan")


class Turn(Struct, frozen=True):
    told_until: float
    """Wall time. An end that the agent recorded by then is no news."""
    under_way: bool = False
    idle_since: Instant | None = None


def is_at_work(observation: Observation) -> bool:
    return observation.state == "working" or bool(observation.dialog and observation.dialog.kind in _MID_TURN_DIALOGS)


def follow(
    turn: Turn, observation: Observation, now: Instant, idle_seconds: float, started_at: float = 0
) -> tuple[Turn, bool]:
    """The turn after one more look, and whether it has just ended. `started_at` is for an agent not yet seen idle."""
    if observation.state != "idle":
        under_way = is_at_work(observation) or (turn.under_way and observation.state != "exited")
        return Turn(turn.told_until, under_way), False
    # The record also tells of a turn that began and ended between two looks.
    last = observation.last_event
    if last and last.ends_turn and last.at > max(turn.told_until, now.wall - RECENT_SECONDS):
        return Turn(max(now.wall, last.at)), True
    if not turn.under_way:
        return turn, False
    named = observation.session is not None and observation.session.id is not None
    if observation.history == () and (named or now.wall - started_at < STARTUP_SECONDS):
        # The session has had no prompt, so what looked like work was the agent starting up.
        return Turn(turn.told_until), False
    idle_since = turn.idle_since or now
    # Long enough to skip the blink between two steps of a turn.
    if now.since(idle_since) >= idle_seconds / 2:
        return Turn(now.wall), True
    return replace(turn, idle_since=idle_since), False

"""How an agent's time is counted, from the changes that a watcher logged."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from policy.panes.last_turn import LastTurn
from policy.panes.observations import PaneState

Doing = Literal["working", "waiting", "limit"]
PULSE_SECONDS = 60.0
"""While any time is being counted, the log gets a line this often."""
MAX_GAP_SECONDS = 2 * PULSE_SECONDS
"""A longer silence means that the machine slept, or that no watcher ran."""


class Who(Struct, frozen=True):
    pane: str
    generation: str | None
    agent: str | None
    window: str | None
    cwd: str | None
    branch: str | None

    @property
    def key(self) -> tuple[str, str | None]:
        return self.pane, self.generation


class Change(Struct, frozen=True, omit_defaults=True):
    """With no `who`, it only shows that the watcher was there."""

    at: float
    who: Who | None = None
    doing: Doing | None = None
    afresh: bool = False
    """A watcher has started, and nothing before it goes on."""


def doing(state: PaneState, waits: bool, resets_at: float | None, turn: LastTurn | None, wall: float) -> Doing | None:
    """`waits`: it shows a dialog, or its job needs a person. An unread turn waits for one too."""
    limited = resets_at is not None if state == "working" else bool(turn and turn.setback == "usage_limit")
    if limited and (state == "working" or resets_at is None or resets_at > wall):
        return "limit"
    if waits or (turn and turn.unread):
        return "waiting"
    return "working" if state == "working" else None


def seconds_spent(changes: Iterable[Change], since: float) -> list[tuple[Who, Counter[Doing]]]:
    """For each agent process that spent any time after `since`."""
    names, current = dict[tuple[str, str | None], Who](), dict[tuple[str, str | None], Doing]()
    spent, last = defaultdict[tuple[str, str | None], Counter[Doing]](Counter), 0.0
    for change in changes:
        if change.afresh:
            current.clear()
        if change.at - last <= MAX_GAP_SECONDS and (seconds := round(change.at) - round(max(last, since))) > 0:
            for key, what in current.items():
                spent[key][what] += seconds
        last = change.at
        if change.who:
            names[change.who.key] = change.who
            current.pop(change.who.key, None)
            if change.doing:
                current[change.who.key] = change.doing
    return [(names[key], seconds) for key, seconds in spent.items()]

"""What the queue records of a task that works in a tree of its own, and lands on a branch."""

from typing import Literal

from msgspec import Struct

from policy.queue.landing import Identity, Kept
from policy.queue.places import Place

MAX_PARALLEL = 64

Command = tuple[str, ...]
BranchKey = tuple[str, str]
Repeats = Literal["then", "land"]


class Branch(Struct, frozen=True):
    repository: str
    """The top of the user's checkout."""
    name: str
    start: str
    """Its tip when its first task was added."""
    identity: Identity
    parallel: int = 1
    is_default: bool = False
    """We chose its name, so tasks that join the batch and name no branch get this one."""

    @property
    def key(self) -> BranchKey:
        return self.repository, self.name


class LandingFault(Struct, frozen=True):
    """Why work did not land, where its agent can help."""

    kind: Literal["conflict", "marker", "check"]
    text: str
    tip_moved: bool = False
    """Since the task's tree was last brought up to it."""


class OwnTree(Struct, frozen=True, omit_defaults=True):
    """Stored before the tree is made, and until it has been removed."""

    repository: str
    place: Place
    window: Place | None = None
    """Where we started its agent."""
    was_used: bool = False
    """It may hold work, so it is never just deleted."""
    was_left: bool = False
    """By an earlier try, whose work could not be kept on a branch."""
    fault: LandingFault | None = None
    """What the latest follow-up is for."""
    failed_follow_ups: int = 0


class BranchWork(Struct, frozen=True, omit_defaults=True):
    """What outlasts a task's trees."""

    commits: tuple[str, ...] = ()
    kept: tuple[Kept, ...] = ()
    starts_from: Kept | None = None
    """The kept work that has yet to land."""
    given_up_by: Command = ()
    """The agent that had the try before this one."""
    repeats: Repeats | None = None
    """The step at which a retry goes on, with no agent."""

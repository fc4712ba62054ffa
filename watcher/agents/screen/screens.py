"""A pane's screen, and what the classifier reads from it."""

from typing import Literal

from msgspec import Struct

from policy.panes.observations import Background, DialogKind, TurnFailure


class Cursor(Struct, frozen=True):
    x: int
    y: int
    visible: bool


class Screen(Struct, frozen=True):
    text: str
    """The visible rows, one a line, with or without SGR escapes (`capture-pane -p -e`)."""
    title: str = ""
    cursor: Cursor | None = None


class Option(Struct, frozen=True):
    label: str
    keys: tuple[str, ...]
    """The tmux key names that choose this option from the screen as it is now; none if the screen cannot tell."""
    description: str = ""


class Menu(Struct, frozen=True):
    """A dialog as drawn."""

    kind: DialogKind
    text: str
    """What is asked, without frames, cursor marks or anything that ticks while the dialog waits."""
    options: tuple[Option, ...] = ()
    approve: Option | None = None
    """The option whose label means "yes, this once", if one is on screen."""
    deny: Option | None = None
    cut: bool = False
    """The screen may not show all that is asked."""
    call: str | None = None
    """The part of `text` that was taken from the agent's record."""


class Reading(Struct, frozen=True):
    state: Literal["idle", "working", "blocked", "unknown"]
    rule: str | None
    """The id of the rule that won; None when none matched."""
    background: tuple[Background, ...] = ()
    menu: Menu | None = None
    """Set whenever the state is `blocked`."""
    draft: str | None = None
    """The input box: None when it is not on screen, empty when it holds nothing or only a dim suggestion."""
    setback: TurnFailure | None = None
    """How the latest turn ended, when the screen shows that it ended badly."""
    compacting: bool = False
    passing: bool = False
    """That setback is an error that passes by itself."""
    limit_words: str = ""
    """That setback is a usage limit, announced in these words."""
    error_words: str = ""
    """That setback is an error, announced in these words."""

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


class TextField(Struct, frozen=True):
    """Where a question takes the user's own words, and has none yet."""

    label: str
    """Of the option that it belongs to."""
    keys: tuple[str, ...]
    """They bring the caret there from the screen as it is now."""
    stays_open: bool
    """The text is one of several choices, which another option submits."""
    columns: int
    free_rows: int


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
    field: TextField | None = None
    typed: str | None = None
    """What a question's text field holds, if the caret is in it."""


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

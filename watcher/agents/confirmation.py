"""Whether an agent took the very words that were typed into it."""

from collections.abc import Callable
from typing import Literal

from policy.panes.observations import AgentEvent
from watcher.agents.tracker import View
from watcher.clock import Clock
from watcher.errors import PanewatchError
from watcher.text import one_line

_POLL_SECONDS = 0.04
_QUOTED_CHARS = 120
_WORDS_BEFORE = 5

Confirmation = Literal["recorded", "started"]
"""`recorded`: the agent's own record has the words. `started`: it keeps none that we can read, and it left idle."""


class Unconfirmed(PanewatchError):
    """The text and its Enter were sent, and nothing shows that the agent took those words."""

    exit_code = 4


def confirm(look: Callable[[], View | None], clock: Clock, before: View, text: str, seconds: float) -> Confirmation:
    """Call it straight after the Enter. `before` is the pane as it was before the paste."""
    pane_id, began, started = before.pane.id, clock.now(), False
    while True:
        view = look()
        if view is None or view.observation.generation != before.observation.generation:
            raise Unconfirmed(f"the text was typed, but then the agent in {pane_id} was gone. See `panewatch panes`.")
        state, history = view.observation.state, view.observation.history
        if latest_prompt(view) not in (None, latest_prompt(before)):
            return "recorded" if check_words(view, text) else "started"
        started = started or state in ("working", "blocked")
        over = clock.now().since(began) > seconds
        # A record that is still empty may be late, or switched off.
        if started and (history is None or (not history and (over or state == "blocked"))):
            return "started"
        if over:
            raise Unconfirmed(f"the text was typed into {pane_id}, but {_what_shows(view)}")
        clock.sleep(_POLL_SECONDS)


def check_words(view: View, text: str) -> bool:
    """Raises Unconfirmed unless the latest prompt in the agent's record holds `text`. False if it gives no words."""
    recorded = view.record_state.last_prompt if view.record_state else None
    if recorded is None:
        return False
    # Agents change white space, and put words of their own around a paste. We may have escaped an `@`.
    typed, got = (words.replace("\\@", "@").split() for words in (text, recorded))
    if f" {' '.join(typed)} " not in f" {' '.join(got)} ":
        raise Unconfirmed(
            f"the agent in {view.pane.id} took other words than were typed. "
            f"Its session log has {_departure(typed, got)!r}. Look at the pane, and put it right there."
        )
    return True


def _departure(typed: list[str], got: list[str]) -> str:
    """What the agent got, from shortly before the first word that differs."""
    start = got.index(typed[0]) if typed[0] in got else 0
    pairs = enumerate(zip(typed, got[start:], strict=False))
    same = next((index for index, (ours, theirs) in pairs if ours != theirs), len(got) - start)
    skipped = start + same - _WORDS_BEFORE if same > _WORDS_BEFORE else max(start - 1, 0)
    return one_line(" ".join(["…"] * bool(skipped) + got[skipped:]), _QUOTED_CHARS)


def latest_prompt(view: View) -> AgentEvent | None:
    return next((entry for entry in reversed(view.observation.history or ()) if entry.kind == "prompt"), None)


def _what_shows(view: View) -> str:
    if draft := view.reading and view.reading.draft:
        return (
            f"the agent did not take it: its input box still holds {one_line(draft, _QUOTED_CHARS)!r}. "
            "Send or clear it there."
        )
    evidence = (
        "nothing shows that the agent took it" if view.observation.history is None else "it is not in the session log"
    )
    return f"{evidence}, and the pane is {view.observation.state}. Look there before you send it again."

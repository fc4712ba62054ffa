"""The one guarded path for all input. A paste into an open dialog approves it, so every step looks first."""

from collections.abc import Callable, Sequence

from policy.attribution import Generation
from watcher.agents.discovery import Agent
from watcher.agents.observer import Observer
from watcher.agents.records.reader import NONCE
from watcher.agents.tracker import View
from watcher.clock import Clock
from watcher.panes.backend import InputRefused

ENTER_DELAY_SECONDS = 0.3
"""Some agents swallow an Enter that follows a paste at once."""
KEY_DELAY_SECONDS = 0.08
_ECHO_SECONDS = 10.0
_MAX_CLEAR_ROUNDS = 200


class PaneBusy(InputRefused):
    """Waiting may help."""


class NotSubmitted(InputRefused):
    """Our text is in the input box, and its Enter was withheld."""


def check_agent(view: View | None, pane_id: str, generation: Generation | None = None) -> tuple[View, Agent]:
    """The agent is there, in the foreground, of this generation, and would get our keys."""
    if view is None:
        raise InputRefused(f"pane {pane_id} is gone. `panewatch panes` lists the others.")
    if view.agent is None:
        sighting = view.sighting
        starting = sighting.reason in ("no_agent", "not_captured") and generation is None
        advice = " Start it again with `panewatch run -- CMD`." if sighting.state == "exited" else ""
        detail = sighting.detail or "It cannot be read."
        raise (PaneBusy if starting else InputRefused)(f"nothing was sent to {pane_id}. {detail}{advice}")
    if generation is not None and view.sighting.generation != generation:
        raise InputRefused(f"nothing was sent: the agent in {pane_id} was replaced. See `panewatch panes`.")
    if view.pane.closed_to_input:
        raise InputRefused(f"nothing was sent to {pane_id}: {view.pane.closed_to_input}. End that, then try again.")
    return view, view.agent


def check_ready(view: View, agent: Agent) -> None:
    """A prompt may be pasted: idle, with the input box on screen and no draft of the user's in it."""
    pane_id, sighting = view.pane.id, view.sighting
    if sighting.state == "blocked":
        raise InputRefused(f"nothing was sent: a dialog is open in {pane_id}. See `panewatch panes`, and answer it.")
    if sighting.state != "idle":
        why = "it is working" if sighting.state == "working" else "its state is unknown"
        raise PaneBusy(f"nothing was sent to the agent in {pane_id}: {why}. Try later, or give --when-idle more time.")
    draft = _draft(view)
    if agent.profile.input.has_box and draft is None:
        raise PaneBusy(f"nothing was sent: the input box of {pane_id} is not on screen. Close what covers it.")
    if draft and not _is_ours(draft):
        raise InputRefused(f"nothing was sent: the input box of {pane_id} holds a draft. Send or clear it first.")


def _draft(view: View) -> str | None:
    return view.reading.draft if view.reading else None


def _is_ours(draft: str) -> bool:
    return NONCE.search(draft) is not None or NONCE.search("".join(draft.split())) is not None


class Keyboard:
    """Types into one agent process. The caller holds the pane's lock."""

    def __init__(self, observer: Observer, clock: Clock, pane_id: str, generation: Generation, nonce: str | None):
        self._observer, self._clock = observer, clock
        self._pane_id, self._generation, self._nonce = pane_id, generation, nonce

    def look(self) -> tuple[View, Agent]:
        return check_agent(self._observer.look(self._pane_id, self._nonce), self._pane_id, self._generation)

    def submit(self, text: str, allowed: Callable[[View], bool], in_box: Callable[[], object] = lambda: None) -> None:
        """Raises InputRefused if nothing was sent, and NotSubmitted if the text was but its Enter was not.

        `in_box` is called once the whole text has followed its nonce into an input box.
        """
        view, agent = self.look()
        check_ready(view, agent)
        if _draft(view):
            self.clear_ours()
            view, agent = self.look()
            check_ready(view, agent)
        if _draft(view) or not allowed(view):
            raise InputRefused(f"nothing was sent: {self._pane_id} changed meanwhile. Look at it, then try again.")
        has_box = agent.profile.input.has_box
        # A long paste collapses to a placeholder. The nonce goes first by itself, so the box always shows it is ours.
        self._observer.backend.paste(view.pane, f"[{self._nonce}] " if has_box else text)
        try:
            if has_box:
                opened = self._await(_shows_our_text, KEY_DELAY_SECONDS)
                self._observer.backend.paste(opened.pane, text)
                in_box()
                # An Enter that reaches a busy agent with the paste is swallowed, or sends the nonce alone.
                self._await(lambda view: _draft(view) not in (None, _draft(opened)), KEY_DELAY_SECONDS)
            # While it takes in a long paste, an agent may be caught with its box half drawn.
            self._await(lambda view: self._takes_enter(view, has_box), ENTER_DELAY_SECONDS)
            self.press(agent.profile.keys.submit, lambda view: self._takes_enter(view, has_box) and allowed(view))
        except InputRefused as error:
            message = f"the text is in the input box of {self._pane_id}, but the pane changed before its Enter."
            raise NotSubmitted(message) from error

    @staticmethod
    def _takes_enter(view: View, has_box: bool) -> bool:
        return view.sighting.state != "blocked" and (not has_box or _draft(view) is not None or _is_working(view))

    def _await(self, ready: Callable[[View], bool], first_delay_seconds: float) -> View:
        self._clock.sleep(first_delay_seconds)
        began = self._clock.now()
        while True:
            view, _ = self.look()
            if ready(view):
                return view
            if view.sighting.state == "blocked" or self._clock.now().since(began) > _ECHO_SECONDS:
                raise InputRefused(f"the input box of {self._pane_id} did not take our text.")
            self._clock.sleep(KEY_DELAY_SECONDS)

    def press(self, keys: Sequence[str], allowed: Callable[[View], bool]) -> None:
        """One key at a time, each after its own look. A program with no box reads a line, and gets it whole."""
        waiting = list(keys)
        while waiting:
            view, agent = self.look()
            if not allowed(view):
                raise InputRefused(f"a key was withheld: {self._pane_id} changed meanwhile. See `panewatch panes`.")
            count = 1 if agent.profile.input.has_box else len(waiting)
            self._observer.backend.press(view.pane, waiting[:count])
            if waiting := waiting[count:]:
                self._clock.sleep(KEY_DELAY_SECONDS)

    def clear_ours(self, unseen: bool = False) -> None:
        """Erase text of ours that was never submitted. `unseen`: it is there, in an agent that shows no box."""
        view, agent = self.look()
        keys = agent.profile.keys.clear
        if not agent.profile.input.has_box:
            if unseen and view.sighting.state == "idle":
                self.press(keys, _is_idle)
            return
        if not _is_ours(_draft(view) or ""):
            return
        for _ in range(_MAX_CLEAR_ROUNDS):
            if not _draft(view) or not _is_idle(view):
                return
            self.press(keys, _is_idle)
            self._clock.sleep(KEY_DELAY_SECONDS)
            view, _ = self.look()


def _shows_our_text(view: View) -> bool:
    return _is_idle(view) and _is_ours(_draft(view) or "")


def _is_idle(view: View) -> bool:
    return view.sighting.state == "idle"


def _is_working(view: View) -> bool:
    return view.sighting.state == "working"

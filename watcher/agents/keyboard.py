"""The one guarded path for all input. A paste into an open dialog approves it, so every step looks first."""

import time
from collections.abc import Callable, Sequence

from policy.panes.identity import Generation
from policy.panes.observations import Observation
from watcher.agents import mentions
from watcher.agents.discovery import Agent
from watcher.agents.drafts import draft_in_box, is_ours
from watcher.agents.observer import Observer
from watcher.agents.tracker import View
from watcher.clock import Clock
from watcher.panes.backend import InputRefused

ENTER_DELAY_SECONDS = 0.3
"""Some agents swallow an Enter that follows a paste at once."""
KEY_DELAY_SECONDS = 0.08
_ECHO_SECONDS = 10.0
_MAX_CLEAR_ROUNDS = 200
_SHORT_PASTE_CHARS = 300
_REQUEST = "Here is my request. Please carry it out: "
"""An agent may mark a long paste as someone else's text, for its model to follow only if the user's own words ask."""


class PaneBusy(InputRefused):
    """Waiting may help."""


class PaneUnclear(PaneBusy):
    """So it looks while an agent starts or redraws. If it lasts, a person must look: more waiting will not help."""


class NotSubmitted(InputRefused):
    """Our text is in the input box, and its Enter was withheld."""


def check_agent(view: View | None, pane_id: str, generation: Generation | None = None) -> tuple[View, Agent]:
    """The agent is there, in the foreground, of this generation, and would get our keys."""
    if view is None:
        raise InputRefused(f"pane {pane_id} is gone. `panewatch panes` lists the others.")
    if view.agent is None:
        observation = view.observation
        starting = observation.reason in ("no_agent", "not_captured") and generation is None
        advice = " Start it again with `panewatch run -- CMD`." if observation.state == "exited" else ""
        detail = observation.detail or "It cannot be read."
        raise (PaneUnclear if starting else InputRefused)(f"nothing was sent to {pane_id}. {detail}{advice}")
    if generation is not None and view.observation.generation != generation:
        raise InputRefused(f"nothing was sent: the agent in {pane_id} was replaced. See `panewatch panes`.")
    if view.pane.closed_to_input:
        raise InputRefused(f"nothing was sent to {pane_id}: {view.pane.closed_to_input}. End that, then try again.")
    return view, view.agent


def check_ready(view: View, agent: Agent) -> None:
    """A prompt may be pasted: idle, with the input box on screen and no draft of the user's in it."""
    pane_id, observation = view.pane.id, view.observation
    if observation.state == "blocked":
        raise InputRefused(f"nothing was sent: a dialog is open in {pane_id}. See `panewatch panes`, and answer it.")
    if observation.state == "working":
        why = _what_it_does(observation)
        raise PaneBusy(f"nothing was sent to the agent in {pane_id}: {why}. Try later, or give --when-idle more time.")
    if observation.state != "idle":
        detail = observation.detail or "Look at the pane."
        raise PaneUnclear(f"nothing was sent to the agent in {pane_id}: its state is unknown. {detail}")
    draft = draft_in_box(view)
    if agent.profile.input.has_box and draft is None:
        raise PaneUnclear(f"nothing was sent: the input box of {pane_id} is not on screen. Close what covers it.")
    if draft and not is_ours(draft):
        raise InputRefused(f"nothing was sent: the input box of {pane_id} holds a draft. Send or clear it first.")
    if view.record_state and view.record_state.submit_keys == () and not _submit_keys(view, agent):
        raise InputRefused(
            f"nothing was sent: the key bindings of the agent in {pane_id} leave no key that can be pressed from here "
            "to send a prompt. Bind Enter or Alt-Enter to that."
        )


def _submit_keys(view: View, agent: Agent) -> tuple[str, ...]:
    """The profile's. Where that is Enter, the agent's own settings may name another key."""
    keys, rebound = agent.profile.keys.submit, view.record_state.submit_keys if view.record_state else None
    return rebound if rebound is not None and keys == ("Enter",) else keys


def _what_it_does(observation: Observation) -> str:
    if observation.resets_at is None:
        return "it is working"
    return time.strftime("it waits out a usage limit until %H:%M on %d %b", time.localtime(observation.resets_at))


class Keyboard:
    """Types into one agent process. The caller holds the pane's lock."""

    def __init__(self, observer: Observer, clock: Clock, pane_id: str, generation: Generation, nonce: str | None):
        self._observer, self._clock = observer, clock
        self._pane_id, self._generation, self._nonce = pane_id, generation, nonce

    def look(self) -> tuple[View, Agent]:
        return check_agent(self._observer.look(self._pane_id, self._nonce), self._pane_id, self._generation)

    def submit(self, text: str, allowed: Callable[[View], bool], in_box: Callable[[], object] = lambda: None) -> None:
        """Raises InputRefused if nothing was sent, and NotSubmitted if the text was but its Enter was not.

        `in_box` is called once the whole text has followed its opening into an input box.
        """
        view, agent = self._emptied()
        if not allowed(view):
            raise InputRefused(
                f"nothing was sent: the job has ended, or {self._pane_id} has another session. See `panewatch jobs`."
            )
        has_box = agent.profile.input.has_box
        first, rest = self._pastes(text, agent)
        self._observer.backend.paste(view.pane, first)
        try:
            if has_box:
                opened = self._await(_shows_our_text if self._nonce else _shows_text, KEY_DELAY_SECONDS)
                if rest:
                    self._observer.backend.paste(opened.pane, rest)
                    in_box()
                    # An Enter that reaches a busy agent with the paste is swallowed, or sends the opening alone.
                    self._await(lambda view: draft_in_box(view) not in (None, draft_in_box(opened)), KEY_DELAY_SECONDS)
            # While it takes in a long paste, an agent may be caught with its box half drawn.
            self._await(lambda view: self._takes_enter(view, has_box), ENTER_DELAY_SECONDS)
            self.press(_submit_keys(view, agent), lambda view: self._takes_enter(view, has_box) and allowed(view))
        except InputRefused as error:
            message = f"the text is in the input box of {self._pane_id}, but the pane changed before its Enter."
            raise NotSubmitted(message) from error

    def _emptied(self) -> tuple[View, Agent]:
        """Ready for a prompt, with no earlier text of ours left in the box."""
        view, agent = self.look()
        check_ready(view, agent)
        if draft_in_box(view):
            self.clear_ours()
            view, agent = self.look()
            check_ready(view, agent)
        if draft_in_box(view):
            raise InputRefused(
                f"nothing was sent: our earlier text is stuck in the input box of {self._pane_id}. Clear it there."
            )
        return view, agent

    def _pastes(self, text: str, agent: Agent) -> tuple[str, str | None]:
        """A long paste collapses to a placeholder. So a short opening goes first by itself, and stays in sight."""
        tag = f"[{self._nonce}] " if self._nonce else ""
        if not agent.profile.input.has_box:
            needs_tag = agent.profile.records.reader and (self._nonce or "") not in text
            return f"{tag}{text}" if needs_tag else text, None
        if agent.profile.input.guesses_mentions:
            text = mentions.escaped(text, agent.process.cwd)
        is_long = "\n" in text or len(text) > _SHORT_PASTE_CHARS
        opening = f"{tag}{_REQUEST}" if is_long else tag
        # Straight after `@name` or `$name`, Enter picks from a popup. After a backslash, it starts a new line.
        closed = f"{text} "
        return (opening, closed) if opening else (closed, None)

    @staticmethod
    def _takes_enter(view: View, has_box: bool) -> bool:
        return view.observation.state != "blocked" and (
            not has_box or draft_in_box(view) is not None or _is_working(view)
        )

    def _await(self, ready: Callable[[View], bool], first_delay_seconds: float) -> View:
        self._clock.sleep(first_delay_seconds)
        began = self._clock.now()
        while True:
            view, _ = self.look()
            if ready(view):
                return view
            if view.observation.state == "blocked" or self._clock.now().since(began) > _ECHO_SECONDS:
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

    def paste(self, text: str, allowed: Callable[[View], bool]) -> None:
        """Into a dialog's text field. `allowed` must see the caret there, since elsewhere a paste may choose."""
        view, _ = self.look()
        if not allowed(view):
            raise InputRefused(f"the text was withheld: {self._pane_id} changed meanwhile. See `panewatch panes`.")
        self._observer.backend.paste(view.pane, text)

    def clear_ours(self, unseen: bool = False) -> None:
        """Erase text of ours that was never submitted. `unseen`: it is there, in an agent that shows no box."""
        view, agent = self.look()
        keys = agent.profile.keys.clear
        if not agent.profile.input.has_box:
            if unseen and view.observation.state == "idle":
                self.press(keys, _is_idle)
            return
        if not is_ours(draft_in_box(view) or ""):
            return
        for _ in range(_MAX_CLEAR_ROUNDS):
            if not draft_in_box(view) or not _is_idle(view):
                return
            self.press(keys, _is_idle)
            self._clock.sleep(KEY_DELAY_SECONDS)
            view, _ = self.look()


def _shows_our_text(view: View) -> bool:
    return _is_idle(view) and is_ours(draft_in_box(view) or "")


def _shows_text(view: View) -> bool:
    return _is_idle(view) and bool(draft_in_box(view))


def _is_idle(view: View) -> bool:
    return view.observation.state == "idle"


def _is_working(view: View) -> bool:
    return view.observation.state == "working"

"""Saving a pane's screen, and classifying saved ones."""

from pathlib import Path

from msgspec import Struct

from watcher.agents.screen.screens import Menu
from watcher.context import Context
from watcher.errors import BadInput
from watcher.panes.backend import NoSuchPane


class Classified(Struct, frozen=True, omit_defaults=True):
    file: str
    state: str
    background: bool
    rule: str | None
    dialog: Menu | None = None
    draft: str = ""
    setback: str | None = None


class Captured(Struct, frozen=True):
    pane: str
    agent: str | None
    state: str
    files: list[str]


def classify_file(context: Context, agent: str, file: str) -> Classified:
    from watcher.agents.screen.classifier import classify
    from watcher.agents.screen.saved import load_screen

    if agent not in context.profiles:
        known = ", ".join(sorted(context.profiles))
        raise BadInput(
            f"no agent is called {agent!r}. Choose one of {known}, or add a profile in {context.root.agents}."
        )
    reading = classify(context.profiles[agent], load_screen(Path(file)))
    background, draft = bool(reading.background), reading.draft or ""
    return Classified(file, reading.state, background, reading.rule, reading.menu, draft, reading.setback)


def capture_pane(context: Context, target: str, folder: Path) -> Captured:
    """Works on a pane with no known agent too, since that is how a new profile begins."""
    from watcher.agents.screen.saved import save_screen
    from watcher.agents.screen.screens import Cursor, Screen

    observer = context.observer()
    pane_id = observer.backend.resolve(target)
    view = observer.look(pane_id)
    text = view.screen.text if view and view.screen else observer.backend.capture([pane_id]).get(pane_id)
    if view is None or text is None:
        raise NoSuchPane(f"pane {pane_id} has just closed. `panewatch panes --all` lists the others.")
    pane, state = view.pane, view.observation.state
    screen = Screen(text, pane.title, Cursor(*pane.cursor) if pane.cursor else None)
    notes = {"agent": view.name, "read_as": state, "reason": view.observation.reason}
    files = save_screen(screen, folder, "__".join(filter(None, (state, "capture", pane.size))), notes)
    return Captured(pane_id, view.name, state, [str(file) for file in files])

"""Starting an agent in a new window, as `run` would, and seeing it come up."""

import os
import shutil
from collections.abc import Mapping, Sequence

from policy.panes.identity import Generation
from watcher.agents import launch
from watcher.agents.screen.grid import Grid
from watcher.agents.tracker import View
from watcher.context import Context, executable
from watcher.errors import BadInput, PanewatchError
from watcher.operations.in_use import why_in_use
from watcher.operations.panes.listing import pane_row
from watcher.registry.state import PaneRow
from watcher.text import one_line

START_SECONDS = 60.0
READY = ("idle", "blocked")
_SETTLE_SECONDS = 0.6
"""An agent may draw its prompt for a moment before a start-up dialog covers it."""
_POLL_SECONDS = 0.15
_LAST_WORDS_ROWS = 6
# A window gets the multiplexer's environment, which may lack our PATH and root. The trap keeps a Ctrl-C that is meant
# for the agent from ending this script. After a failure a shell takes over, so that the error stays on screen.
_SCRIPT = 'export PATH="$1" MAM_ROOT="$2"; shift 2; trap : INT QUIT; "$@" || exec "${SHELL:-/bin/sh}" -i'


def spawn(
    context: Context, command: Sequence[str], cwd: str, agent: str | None = None, seconds: float = START_SECONDS
) -> PaneRow:
    """The row's state is not in READY if the time ran out. The agent is left running then."""
    pane_id = open_agent(context, context.address, command, cwd, agent)
    return pane_row(context, await_start(context, pane_id, command[0], seconds), None, None)


def open_agent(
    context: Context,
    address: str,
    command: Sequence[str],
    cwd: str,
    agent: str | None = None,
    path: str | None = None,
    name: str | None = None,
    variables: Mapping[str, str] = {},
) -> str:
    """The new window's pane. `path` is the agent's PATH, by default our own."""
    folder = os.path.abspath(os.path.expanduser(cwd))
    if not os.path.isdir(folder):
        raise BadInput(f"there is no folder {one_line(folder)!r} to start in. Create it, or name another.")
    launch.profile_for(context.profiles, command, agent)
    # Found from here, not from the new folder, which may hold a program of the same name.
    program = os.path.abspath(shutil.which(command[0]) or command[0])
    run = [executable(), "run", *(["--agent", agent] if agent else []), "--", program, *command[1:]]
    run = ["/usr/bin/env", *(f"{key}={value}" for key, value in variables.items()), *run] if variables else run
    settings = path or os.environ.get("PATH", os.defpath), str(context.root.path)
    pane_id = context.observer(address).backend.open_window(
        ["/bin/sh", "-c", _SCRIPT, "sh", *settings, *run], folder, name
    )
    context.engine.audit.record("spawn", pane=pane_id, source=context.source, detail=one_line(" ".join(command), 2000))
    return pane_id


def is_our_script(argv: Sequence[str]) -> bool:
    """Whether this is the first process of a window that `open_agent` opened."""
    return _SCRIPT in argv


def close_agent(context: Context, address: str, pane_id: str, generation: Generation) -> None:
    """Only while that very agent rests there, and nobody is using the pane."""
    observer = context.observer(address)
    with context.pane_lock(address, pane_id):
        view = observer.look(pane_id)
        rests = view and (view.observation.generation, view.observation.state) == (generation, "idle")
        if view and rests and not why_in_use(context, address, view):
            observer.backend.close_pane(view.pane)


def await_start(context: Context, pane_id: str, program: str, seconds: float) -> View:
    began = changed = context.clock.now()
    state = None
    while True:
        view, now = context.observer().look(pane_id), context.clock.now()
        if view is None:
            raise PanewatchError(f"{program} ended at once, without an error. Give a command that waits for prompts.")
        if view.observation.state != state:
            state, changed = view.observation.state, now
        settled = now.since(changed) >= _SETTLE_SECONDS
        if settled and (state == "exited" or view.observation.reason == "shell"):
            rows = Grid(context.observer().backend.capture([pane_id]).get(pane_id, "")).rows
            last_words = one_line(" ".join([row for row in rows if row][-_LAST_WORDS_ROWS:]), 600)
            raise PanewatchError(f"{program} failed to start. Look at pane {pane_id}, which ends: {last_words}")
        if (settled and state in READY) or now.since(began) >= seconds:
            return view
        context.clock.sleep(_POLL_SECONDS)

"""Starting the user's tmux server for a command that was run outside one, and how they get into it."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from policy.secrets import is_secret
from watcher.errors import NoServer, Unreachable
from watcher.panes.connect import address_options, connect
from watcher.text import one_line

_START_SECONDS = 20


def ensure_server(address: str, environ: Mapping[str, str]) -> None:
    """Every window inherits the server's environment, so it gets none of this command's secrets."""
    kind, _, socket = address.partition(":")
    try:
        if connect(address).list_panes() or kind != "tmux":
            return
    except NoServer:
        if kind != "tmux" or not shutil.which("tmux"):
            raise
    kept = {
        name: value for name, value in environ.items() if not is_secret(name, value) and not name.startswith("TMUX")
    }
    argv = ["tmux", "-u", "-S", socket, "new-session", "-d", "-x", "120", "-y", "40"]
    # tmux makes this folder only for a socket that it names itself.
    with suppress(OSError):
        Path(socket).parent.mkdir(mode=0o700)
    try:
        done = subprocess.run(argv, env=kept, stdin=subprocess.DEVNULL, capture_output=True, timeout=_START_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise Unreachable(
            f"tmux did not start in {_START_SECONDS} s. Start it yourself, and run this again."
        ) from error
    if done.returncode or not os.path.exists(socket):
        cause = one_line(done.stderr.decode(errors="replace"))
        raise Unreachable(f"tmux did not start: {cause}. Start it yourself, and run this again.")


def attach_command(address: str, environ: Mapping[str, str], pane: str | None = None) -> str | None:
    """None for a caller who is in that server already."""
    kind, _, socket = address.partition(":")
    inside = environ.get("TMUX", "").rsplit(",", 2)[0]
    if kind != "tmux" or (inside and os.path.realpath(inside) == socket):
        return None
    named = ["-S", socket] if address_options(address) or inside or environ.get("TMUX_TMPDIR") else []
    return shlex.join(["tmux", *named, "attach", *(["-t", pane] if pane else [])])

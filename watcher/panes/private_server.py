"""A tmux server of our own, for the demo and the tests. It shares nothing with the user's."""

import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from watcher.errors import NoServer, Unreachable
from watcher.panes import tmux_client
from watcher.panes.tmux import Tmux

_START_SECONDS = 20


@contextmanager
def private_server(socket_path: Path, environment: Mapping[str, str], size: str = "100x30") -> Iterator[Tmux]:
    """Its first pane is a plain shell, which keeps it alive. Leaving ends it, and all that runs in it."""
    program = shutil.which("tmux")
    if program is None:
        raise NoServer("tmux is not installed, or not on PATH. Install tmux 3.2a or later.")
    start = ["new-session", "-d", "-c", str(socket_path.parent), "/bin/sh", "-i"]
    argv = [program, "-u", "-f", "/dev/null", "-S", str(socket_path), "set", "-g", "default-size", size, ";", *start]
    try:
        started = subprocess.run(
            argv, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=_START_SECONDS
        )
        if started.returncode:
            raise Unreachable(
                f"tmux did not start: {started.stderr.decode(errors='replace').strip()}. Check `tmux -V`."
            )
        yield Tmux(str(socket_path))
    finally:
        with suppress(Unreachable):
            tmux_client.run(str(socket_path), "kill-server")

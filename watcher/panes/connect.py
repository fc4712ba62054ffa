"""Choosing the multiplexer server."""

import os

from watcher.errors import BadInput
from watcher.panes.backend import Backend


def find_address(socket: str | None = None) -> str:
    inside = os.environ.get("TMUX", "").rsplit(",", 2)[0]
    default = f"{os.environ.get('TMUX_TMPDIR') or '/tmp'}/tmux-{os.getuid()}/default"
    path = socket or os.environ.get("MAM_TMUX_SOCKET") or inside or default
    return f"tmux:{os.path.realpath(os.path.expanduser(path))}"


def connect(address: str) -> Backend:
    kind, _, path = address.partition(":")
    if kind == "tmux":
        from watcher.panes.tmux import Tmux

        return Tmux(path)
    raise BadInput(f"this release knows no multiplexer called {kind!r}. Upgrade panewatch.")

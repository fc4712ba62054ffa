"""Choosing the multiplexer server."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from watcher.errors import BadInput, Unreachable

if TYPE_CHECKING:
    from watcher.panes.backend import Backend

ADDRESS_VARIABLE = "MAM_WATCH_ADDRESS"
"""Set for a watcher that was started for someone: it watches this server, and leaves when it is no longer needed."""
KINDS = ("tmux", "herdr")
VARIABLES = (
    *("MAM_TMUX_SOCKET", "TMUX", "TMUX_TMPDIR"),
    *("HERDR_PANE_ID", "HERDR_SOCKET_PATH", "HERDR_SESSION", "XDG_CONFIG_HOME", "MAM_HERDR_PROTOCOL"),
)
"""All that a child needs of our environment to reach the same server."""


def find_address(socket: str | None = None, kind: str | None = None) -> str:
    """`socket` is a path, or a whole address."""
    prefix, colon, path = (socket or "").partition(":")
    if colon and prefix in KINDS:
        if kind not in (None, prefix):
            raise BadInput(f"--backend says {kind}, but --socket says {prefix}. Leave one of them out.")
        kind, socket = prefix, path
    return _address(kind or _surrounding_kind(), socket, os.environ)


def address_options(address: str) -> list[str]:
    """The global options that name this server for a command that has none of our environment."""
    return [] if address == _address("tmux", None, {}) else ["--socket", address]


def started_in_pane(environ: Mapping[str, str], address: str, pane_id: str, server_pid: int) -> bool | None:
    """Whether a process with this environment comes from that pane. None if only from one of the multiplexer's."""
    if address.startswith("herdr:"):
        # This names the pane's place, which changes when it is moved.
        return None if "HERDR_PANE_ID" in environ else False
    return environ.get("TMUX_PANE") == pane_id and environ.get("TMUX", "").split(",")[-2:-1] == [str(server_pid)]


def in_popup() -> bool:
    """We cover the panes, and are in none of them."""
    return "TMUX" in os.environ and "TMUX_PANE" not in os.environ and "HERDR_PANE_ID" not in os.environ


def connect(address: str) -> "Backend":
    kind, _, path = address.partition(":")
    if kind == "tmux":
        from watcher.panes.tmux import Tmux

        return Tmux(path)
    if kind == "herdr":
        from watcher.panes.herdr import Herdr

        return Herdr(path)
    raise BadInput(f"this release knows no multiplexer called {kind!r}. Upgrade panewatch.")


def _address(kind: str, socket: str | None, environ: Mapping[str, str]) -> str:
    path = socket or (_tmux_socket if kind == "tmux" else _herdr_socket)(environ)
    return f"{kind}:{os.path.realpath(os.path.expanduser(path))}"


def _tmux_socket(environ: Mapping[str, str]) -> str:
    inside = environ.get("TMUX", "").rsplit(",", 2)[0]
    default = f"{environ.get('TMUX_TMPDIR') or '/tmp'}/tmux-{os.getuid()}/default"
    return environ.get("MAM_TMUX_SOCKET") or inside or default


def _herdr_socket(environ: Mapping[str, str]) -> str:
    folder, session = f"{environ.get('XDG_CONFIG_HOME') or '~/.config'}/herdr", environ.get("HERDR_SESSION")
    if session and session != "default":
        folder += f"/sessions/{session}"
    return environ.get("HERDR_SOCKET_PATH") or f"{folder}/herdr.sock"


def _surrounding_kind() -> str:
    environ = os.environ
    if environ.get("MAM_TMUX_SOCKET") or not environ.get("HERDR_PANE_ID"):
        return "tmux"
    return "herdr" if not environ.get("TMUX") or _descends_from_herdr() else "tmux"


def _descends_from_herdr() -> bool:
    """One multiplexer inside the other leaves both sets of variables. A tmux server is nobody's descendant."""
    import psutil

    from watcher.panes.herdr_client import Client

    with suppress(Unreachable, psutil.Error):
        server = Client(_address("herdr", None, os.environ).partition(":")[2]).listener()
        return any(parent.pid == server for parent in psutil.Process().parents())
    return False

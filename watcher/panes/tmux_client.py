"""Running the tmux client, always with a timeout."""

import os
import signal
import socket
import subprocess
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from watcher.errors import NoServer, Unreachable
from watcher.panes.backend import TIMEOUT_SECONDS, sandboxed
from watcher.threads import in_thread

T = TypeVar("T")


def run(socket_path: str, *args: str, stdin: bytes | None = None, from_pane: str | None = None) -> tuple[str, str]:
    """Output and error text. A command that tmux turns down is no exception here; a server that is mute is."""
    # -u: in a locale that is not UTF-8, tmux would turn every other character into "_".
    argv = ["tmux", "-u", "-S", socket_path, *args]
    environment = {**os.environ, "TMUX_PANE": from_pane} if from_pane else None
    # A socket pair, not pipes: the server gets copies of these descriptors, and a frozen one never closes them.
    ours, theirs = socket.socketpair()
    errors, their_errors = socket.socketpair()
    with ours, errors:
        with theirs, their_errors:
            try:
                client = subprocess.Popen(
                    argv, stdin=theirs.fileno(), stdout=theirs.fileno(), stderr=their_errors.fileno(), env=environment
                )
            except FileNotFoundError as error:
                raise NoServer("tmux is not installed, or not on PATH. Install tmux 3.2a or later.") from error
        try:
            output, error_text = _converse(ours, errors, stdin)
            client.wait(TIMEOUT_SECONDS)
        except (TimeoutError, subprocess.TimeoutExpired) as error:
            raise _mute(socket_path) from error
        finally:
            if client.returncode is None:
                os.kill(client.pid, signal.SIGKILL)
                client.wait()
    if client.returncode != 0:
        check_server(socket_path, error_text or "the client was ended")
    return output, error_text


def _converse(ours: socket.socket, errors: socket.socket, stdin: bytes | None) -> tuple[str, str]:
    ours.settimeout(TIMEOUT_SECONDS)
    errors.settimeout(TIMEOUT_SECONDS)
    # A client that finds no server leaves without reading.
    with suppress(ConnectionError):
        if stdin:
            ours.sendall(stdin)
            ours.shutdown(socket.SHUT_WR)
    return _read_all(ours), _read_all(errors).strip()


def _read_all(source: socket.socket) -> str:
    chunks = []
    with suppress(ConnectionError):
        while chunk := source.recv(1 << 18):
            chunks.append(chunk)
    return b"".join(chunks).decode(errors="replace")


def check_server(socket_path: str, error_text: str) -> None:
    """Raise if the error is about the server rather than the command."""
    if "Operation not permitted" in error_text:
        raise sandboxed("tmux", socket_path)
    if error_text.startswith("no server running") or error_text.endswith("(No such file or directory)"):
        raise NoServer(f"no tmux server runs at {socket_path}. Start tmux, or name its socket with --socket.")
    if error_text.startswith(("error connecting", "server exited", "lost server", "protocol version", "the client")):
        raise Unreachable(f"tmux at {socket_path} failed: {error_text}. Check it with `tmux ls`.")


def bounded(socket_path: str, call: Callable[[], T]) -> T:
    """For libtmux, which has no timeout of its own."""
    try:
        return in_thread(call, "libtmux", daemon=True).result(TIMEOUT_SECONDS)
    except TimeoutError as error:
        raise _mute(socket_path) from error


def _mute(socket_path: str) -> Unreachable:
    return Unreachable(f"tmux at {socket_path} did not answer in {TIMEOUT_SECONDS:g} s. Check it with `tmux ls`.")

"""Herdr's socket API: one line of JSON each way, on a connection of its own, always with a timeout."""

import errno
import socket
import struct
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from watcher.errors import NoServer, Unreachable
from watcher.panes.backend import TIMEOUT_SECONDS, InputRefused, sandboxed
from watcher.text import one_line

PROTOCOL = 20
"""The one that this was written against. The number is of Herdr's wire to its own client, and rises with no change to
the methods that we call, so a newer one is not refused. Each reply is checked against its type instead."""
_MAX_REQUEST_BYTES = 1 << 20
_MAX_REPLY_BYTES = 16 << 20
T = TypeVar("T")


class TurnedDown(Unreachable):
    """Herdr answered, with an error."""

    def __init__(self, method: str, code: str, message: str) -> None:
        super().__init__(
            f"Herdr turned down {method}: {one_line(message)} ({one_line(code, 60)}). Check `herdr status`."
        )
        self.no_such_pane = code == "pane_not_found"


class _Error(Struct):
    code: str
    message: str


class _Reply(Struct, Generic[T]):
    result: T | None = None
    error: _Error | None = None


class _Pong(Struct):
    version: str
    protocol: int


class Client:
    def __init__(self, socket_path: str) -> None:
        self._socket = socket_path
        self.server_pid = 0
        """Of the server that was last greeted."""

    def ask(self, method: str, params: Mapping[str, object], result: type[T], only_from: int | None = None) -> T:
        """With `only_from`, the request is written to that server process or not at all."""
        for _ in range(2):
            with self._connection() as connection:
                pid = _peer_pid(connection)
                if only_from not in (None, pid):
                    raise InputRefused("nothing was sent: Herdr was restarted. See `panewatch panes`.")
                if pid == self.server_pid:
                    return self._exchange(connection, method, params, result)
                self._exchange(connection, "ping", {}, _Pong)
                self.server_pid = pid
        raise self._failed("keeps restarting")

    def protocol(self) -> int:
        return self.ask("ping", {}, _Pong).protocol

    def listener(self) -> int:
        """The server's pid. Nothing is asked of it."""
        with self._connection() as connection:
            return _peer_pid(connection)

    @contextmanager
    def _connection(self) -> Iterator[socket.socket]:
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(TIMEOUT_SECONDS)
                connection.connect(self._socket)
                yield connection
        except (FileNotFoundError, ConnectionRefusedError) as error:
            raise NoServer(
                f"no Herdr server runs at {self._socket}. Start Herdr, or name its socket with --socket."
            ) from error
        except (TimeoutError, BlockingIOError) as error:
            raise self._failed(f"did not answer in {TIMEOUT_SECONDS:g} s") from error
        except OSError as error:
            if error.errno == errno.EPERM:
                raise sandboxed("Herdr", self._socket) from error
            raise self._failed(f"failed: {error.strerror or error}") from error

    def _exchange(self, connection: socket.socket, method: str, params: Mapping[str, object], result: type[T]) -> T:
        request = msgspec.json.encode({"id": "panewatch", "method": method, "params": params}) + b"\n"
        if len(request) > _MAX_REQUEST_BYTES:
            raise InputRefused("nothing was sent: Herdr takes at most 1 MB at once. Send less, or name a file.")
        connection.sendall(request)
        try:
            reply = msgspec.json.decode(self._read_line(connection), type=_Reply[result])  # type: ignore[valid-type]
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise self._failed(f"gave a reply to {method} that makes no sense ({one_line(str(error))})") from error
        if reply.error:
            raise TurnedDown(method, reply.error.code, reply.error.message)
        if reply.result is None:
            raise self._failed(f"gave an empty reply to {method}")
        return reply.result

    def _read_line(self, connection: socket.socket) -> bytearray:
        line, give_up = bytearray(), time.monotonic() + TIMEOUT_SECONDS
        while not line.endswith(b"\n"):
            if time.monotonic() > give_up:
                raise TimeoutError
            chunk = connection.recv(1 << 18)
            if not chunk or len(line) > _MAX_REPLY_BYTES:
                raise self._failed("gave a reply with no end" if chunk else "cut its reply short")
            line += chunk
        return line

    def _failed(self, how: str) -> Unreachable:
        return Unreachable(f"Herdr at {self._socket} {how}. Check it with `herdr status`.")


def _peer_pid(connection: socket.socket) -> int:
    if sys.platform == "linux":
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
        return int(struct.unpack("3i", credentials)[0])
    sol_local, local_peerpid = 0, 2  # <sys/un.h> of macOS
    return connection.getsockopt(sol_local, local_peerpid)

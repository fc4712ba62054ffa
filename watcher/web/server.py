"""The `serve` process: its socket, its limits on connections, and its end."""

import asyncio
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from watcher.config.web import Listen
from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.registry.page_address import announced
from watcher.registry.root import Root
from watcher.web.routes import make_app

MAX_CONNECTIONS = 64
MAX_HEAD_BYTES = 16 << 10
SILENT_SECONDS = 5.0
CLOSE_SECONDS = 5
"""For a request in hand, which may be between a paste and its Enter."""


class _Impatient(H11Protocol):
    """uvicorn waits for ever for a request's head, so silent connections could use up the limit for good."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.loop.call_later(SILENT_SECONDS, self._close_if_silent, None)

    def _close_if_silent(self, earlier_request: object) -> None:
        if self.cycle is earlier_request and (self.cycle is None or self.cycle.response_complete):
            self.transport.close()
        elif not self.transport.is_closing():
            self.loop.call_later(SILENT_SECONDS, self._close_if_silent, self.cycle)


@contextmanager
def listening(root: Root, listen: Listen) -> Iterator[tuple[socket.socket, Listen]]:
    """Also gives the address as bound, since port 0 means any."""
    try:
        listener = socket.create_server(listen, family=socket.AF_INET6 if ":" in listen.host else socket.AF_INET)
    except OSError as error:
        why = os.strerror(error.errno) if error.errno else error
        raise PanewatchError(
            f"cannot serve the page at {listen}: {why}. `panewatch doctor` says whether it is served already; "
            "if not, listen on another address."
        ) from error
    # asyncio sets this only for sockets that it made. Without it, each reply's body waits for the ack of its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    bound = Listen(listen.host, listener.getsockname()[1])
    with listener, announced(root, bound):
        yield listener, bound


def run(context: Context, listener: socket.socket, until_stdin_ends: bool = False) -> None:
    """A watcher holds the other end of stdin, so that its server does not outlive even its SIGKILL."""
    server = uvicorn.Server(
        uvicorn.Config(
            make_app(context),
            http=_Impatient,
            loop="asyncio",
            ws="none",
            lifespan="off",
            # Its lines quote requests, where a careless client may have put a secret.
            log_config=None,
            log_level="critical",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            limit_concurrency=MAX_CONNECTIONS + 1,
            h11_max_incomplete_event_size=MAX_HEAD_BYTES,
            timeout_graceful_shutdown=CLOSE_SECONDS,
        )
    )

    def stop(*_: object) -> None:
        server.should_exit = True

    def stop_with_stdin() -> None:
        while os.read(0, 1):
            pass
        stop()

    # uvicorn takes these over, and raises them again once it has closed.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    if until_stdin_ends:
        threading.Thread(target=stop_with_stdin, daemon=True).start()
    server.run([listener])

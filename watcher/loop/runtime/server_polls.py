"""Observing every server that has a job or a task, so that one which does not answer delays no other."""

import time
from collections.abc import Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import partial

from watcher.agents.tracker import View
from watcher.context import Context
from watcher.errors import NoServer, PanewatchError, Unreachable
from watcher.threads import in_thread

ServerPoll = dict[str, View] | Unreachable

_MIN_PATIENCE_SECONDS = 0.4


@dataclass
class WatchedServer:
    under_way: Future[tuple[ServerPoll, float]] | None = None
    mute: Unreachable | None = None
    patience_seconds: float = _MIN_PATIENCE_SECONDS
    last_seconds: float = 0.0

    def answered_in(self, seconds: float) -> None:
        """One slow answer is that of a server which has thawed. Only two in a row show one that needs more time."""
        usual, self.last_seconds = min(seconds, self.last_seconds), seconds
        self.patience_seconds = max(3 * usual, 0.9 * self.patience_seconds, _MIN_PATIENCE_SECONDS)


class ServerPoller:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._servers: dict[str, WatchedServer] = {}

    def poll(self, nonces: Mapping[str, Mapping[str, str]]) -> dict[str, ServerPoll]:
        """By address. A server that is late, but has not failed yet, is left out: nothing is known of it this tick."""
        kept = {address: server for address, server in self._servers.items() if server.under_way}
        self._servers = kept | {address: self._servers.get(address) or WatchedServer() for address in nonces}
        if len(self._servers) == 1 and not kept:
            return {address: _timed(self._context, address, ours)[0] for address, ours in nonces.items()}
        began, started = time.monotonic(), set()
        for address, server in self._servers.items():
            # A late answer is from before this tick read the jobs, so their versions would not vouch for it.
            self._collect(server)
            if server.under_way is None and address in nonces:
                timed_poll = partial(_timed, self._context, address, nonces[address])
                server.under_way = in_thread(timed_poll, "server-poll", daemon=True)
                started.add(address)
        polls: dict[str, ServerPoll] = {}
        for address in nonces:
            server = self._servers[address]
            if address in started and server.under_way and not server.mute:
                wait([server.under_way], max(began + server.patience_seconds - time.monotonic(), 0))
            found = self._collect(server) if address in started else None
            if (known := server.mute if found is None else found) is not None:
                polls[address] = known
        return polls

    @staticmethod
    def _collect(server: WatchedServer) -> ServerPoll | None:
        done = server.under_way
        if done is None or not done.done():
            return None
        server.under_way = None
        # A fault costs this server's jobs a look, and no other's.
        error = done.exception()
        poll, seconds = (Unreachable(f"unexpected {error!r}. Please report this."), 0) if error else done.result()
        server.mute = poll if isinstance(poll, Unreachable) and not isinstance(poll, NoServer) else None
        if server.mute is None:
            server.answered_in(seconds)
        return poll


def _timed(context: Context, address: str, nonces: Mapping[str, str]) -> tuple[ServerPoll, float]:
    began = time.monotonic()
    try:
        poll: ServerPoll = context.observer(address).poll(nonces)
    except Unreachable as error:
        poll = error
    except (PanewatchError, OSError) as error:
        poll = Unreachable(str(error))
    return poll, time.monotonic() - began

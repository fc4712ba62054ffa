"""Keeping the page's server running. It is a child process, so nothing that a device asks can slow a tick."""

import os
import subprocess
import time

from watcher.config.web import Listen
from watcher.context import Context, executable
from watcher.panes.connect import ADDRESS_VARIABLE
from watcher.registry.page_address import serving
from watcher.registry.state import Snapshot

_FIRST_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 60.0
_CLOSE_SECONDS = 7.0


class PageServer:
    def __init__(self, context: Context, listen: Listen) -> None:
        self._context, self._listen = context, listen
        self._child: subprocess.Popen[bytes] | None = None
        self._started_at = self._next_start = 0.0
        self._pause_seconds = _FIRST_PAUSE_SECONDS

    def after_tick(self, _snapshot: Snapshot, _seconds: float) -> None:
        now = time.monotonic()
        if self._child and (code := self._child.poll()) is not None:
            self.close()
            if now - self._started_at > _LONGEST_PAUSE_SECONDS:
                self._pause_seconds = _FIRST_PAUSE_SECONDS
            self._context.tell(f"the page's server ended with {code}. It is started again; see `panewatch doctor`.")
        # One that a person started at this address does as well.
        if self._child is None and now >= self._next_start and self._listen not in serving(self._context.root):
            self._started_at, self._next_start = now, now + self._pause_seconds
            self._pause_seconds = min(2 * self._pause_seconds, _LONGEST_PAUSE_SECONDS)
            self._child = subprocess.Popen(
                [executable(), "--root", str(self._context.root.path), "serve", "--listen", str(self._listen)],
                cwd="/",
                env={**os.environ, ADDRESS_VARIABLE: self._context.address},
                stdin=subprocess.PIPE,
                start_new_session=True,
            )

    def close(self) -> None:
        """It ends when its stdin does."""
        child, self._child = self._child, None
        if child:
            try:
                child.communicate(timeout=_CLOSE_SECONDS)
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()

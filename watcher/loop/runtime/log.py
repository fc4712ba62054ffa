"""The watcher's own log, on stderr: what changed, and each fault once."""

import sys
import time
from contextlib import suppress
from typing import Any

import structlog

from watcher.errors import PanewatchError
from watcher.registry.state import Snapshot
from watcher.registry.store import Store
from watcher.text import one_line

REPEAT_SECONDS = 600.0
_MAX_REMEMBERED = 1000


class WatcherLog:
    def __init__(self) -> None:
        processors: list[Any] = [
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("%Y-%m-%d %H:%M:%S", utc=False),
            structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty(), pad_level=False, sort_keys=False),
        ]
        self._log = structlog.wrap_logger(structlog.PrintLogger(sys.stderr), processors)
        self._warned: dict[str, float] = {}
        self._last: Snapshot | None = None

    def info(self, event: str, **fields: object) -> None:
        # A full disk or a closed terminal must not end the watcher.
        with suppress(OSError):
            self._log.info(event, **fields)

    def warn(self, message: str) -> None:
        """Safe from any thread. The same message is not repeated for ten minutes."""
        now = time.monotonic()
        if now - self._warned.get(message, -REPEAT_SECONDS) < REPEAT_SECONDS:
            return
        if len(self._warned) >= _MAX_REMEMBERED:
            self._warned = {}
        self._warned[message] = now
        with suppress(OSError):
            self._log.warning(one_line(message, 1000))

    def fault(self, subject: str, error: Exception) -> None:
        known = isinstance(error, PanewatchError)
        self.warn(str(error) if known else f"{subject}: unexpected {error!r}. The rest goes on; please report this.")

    def changes(self, snapshot: Snapshot, store: Store) -> None:
        last, self._last = self._last, snapshot
        if snapshot.trouble != (last.trouble if last else None):
            self.info(f"waiting: {one_line(snapshot.trouble)}" if snapshot.trouble else "the panes can be seen")
        for job in store.read_many(last.jobs.keys() - snapshot.jobs.keys() if last else (), self.warn):
            if not job.active:
                self.info(job.status, job=job.job_id, by=job.completed_by or job.ended_by)
        for job_id, state in snapshot.jobs.items():
            before = last.jobs.get(job_id) if last else None
            if before is None or before.verdict.reasons != state.verdict.reasons:
                holds = {name: finding.reason for name, finding in state.verdict.holds.items()}
                self.info(state.verdict.name, job=job_id, **{str(name): reason for name, reason in holds.items()})
            if state.need and (before is None or before.need != state.need):
                self.info(f"needs you: {one_line(state.need.sentence)}", job=job_id, next=state.need.command)

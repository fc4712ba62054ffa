"""One sink's thread and its bounded queue, so that a dead sink delays nothing else."""

from collections import deque
from collections.abc import Callable
from threading import Condition, Thread

from watcher.alerts.alert import Alert
from watcher.alerts.sinks import Sink
from watcher.errors import PanewatchError

MAX_QUEUED = 100


class SinkQueue:
    def __init__(self, sink: Sink, warn: Callable[[str], None]) -> None:
        self._sink, self._warn = sink, warn
        self._queue: deque[Alert] = deque(maxlen=MAX_QUEUED)
        self._changed = Condition()
        self._closing = False
        self._thread = Thread(target=self._run, name=f"alerts: {sink.name}", daemon=True)
        self._thread.start()

    def take(self, alert: Alert) -> None:
        with self._changed:
            if len(self._queue) == MAX_QUEUED:
                self._warn(f"alerts by {self._sink.name}: {MAX_QUEUED} are waiting, so the oldest are dropped.")
            self._queue.append(alert)
            self._changed.notify()

    def close(self, seconds: float) -> None:
        """Give what is queued this long to go out."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(max(seconds, 0))

    def _run(self) -> None:
        while alert := self._next():
            try:
                self._sink.send(alert)
            except PanewatchError as error:
                self._warn(f"an alert by {self._sink.name} was lost: {error}")
            except Exception as error:  # noqa: BLE001 - a plug-in may raise anything, and its words may hold a secret
                self._warn(f"an alert by {self._sink.name} was lost to a {type(error).__name__}. Please report this.")

    def _next(self) -> Alert | None:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closing)
            return self._queue.popleft() if self._queue else None

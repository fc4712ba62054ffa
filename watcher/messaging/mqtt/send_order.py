"""Which notification goes to the broker next. One per job is under way at a time, so a refusal cannot reorder them."""

from collections import deque
from collections.abc import Iterator, Mapping

from watcher.messaging.mqtt.connection import pauses

_MAX_PAUSE_SECONDS = 15.0

Event = Mapping[str, object]


class SendOrder:
    def __init__(self) -> None:
        self._queues: dict[str, deque[Event]] = {}
        self._ready: deque[str] = deque()
        self._refused: dict[str, float] = {}
        """When each may be tried again."""
        self._pauses: dict[str, Iterator[float]] = {}

    def add(self, job_id: str, event: Event) -> None:
        if job_id not in self._queues:
            self._ready.append(job_id)
        self._queues.setdefault(job_id, deque()).append(event)

    def take(self, now: float) -> Event | None:
        """It stays first in its job's line until it is `accepted`."""
        if not self._ready:
            self._ready.extend(job_id for job_id, due in self._refused.items() if due <= now)
            for job_id in self._ready:
                del self._refused[job_id]
        return self._queues[self._ready.popleft()][0] if self._ready else None

    def accepted(self, job_id: str) -> None:
        self._pauses.pop(job_id, None)
        self._queues[job_id].popleft()
        if self._queues[job_id]:
            self._ready.append(job_id)
        else:
            del self._queues[job_id]

    def refused(self, job_id: str, now: float) -> None:
        self._refused[job_id] = now + next(self._pauses.setdefault(job_id, pauses(_MAX_PAUSE_SECONDS)))

    def start_over(self) -> None:
        """On a new connection, nothing is under way."""
        self._ready, self._refused = deque(self._queues), {}

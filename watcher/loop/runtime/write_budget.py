"""A tick's budget for the writes that can wait, so that many jobs which end together delay no pane's dialog.

Only writes are put off. Every job is still sampled and judged in every tick, and a completion put off needs the
approval of the tick in which it is done.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from watcher.clock import Clock

SECONDS_A_TICK = 0.15


class WriteBudget:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._spent_seconds = 0.0
        self._granted = False
        self._served_at: dict[str, float] = {}
        self.has_refused = False
        """In this tick, so the next should follow at once."""

    def renew(self, job_ids: Collection[str]) -> None:
        self._spent_seconds, self.has_refused = 0.0, False
        self._served_at = {job_id: at for job_id, at in self._served_at.items() if job_id in job_ids}

    def place(self, job_id: str) -> float:
        """Whoever was served last goes last, so that a job whose writes are stuck cannot starve the others."""
        return self._served_at.get(job_id, 0.0)

    @contextmanager
    def turn(self, job_id: str) -> Iterator[None]:
        began, self._granted = self._clock.now(), False
        yield
        if self._granted:
            now = self._clock.now()
            self._spent_seconds += now.since(began)
            self._served_at[job_id] = now.awake

    def grants(self) -> bool:
        """To the job whose turn it is."""
        self._granted = self._spent_seconds < SECONDS_A_TICK
        self.has_refused |= not self._granted
        return self._granted

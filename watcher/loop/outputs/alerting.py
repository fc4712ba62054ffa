"""The watcher's alerts: it hears what is published, and after each tick hands the news to the sinks."""

import time
from collections.abc import Callable, Mapping

import msgspec

from policy.jobs.record import Job
from watcher.alerts import sinks
from watcher.alerts.alert import Alert, with_link, with_row
from watcher.alerts.occurrences import Memory, Occurrences, at_rest
from watcher.alerts.sink_queue import SinkQueue
from watcher.config import Config
from watcher.context import Context
from watcher.errors import PanewatchError, Unreachable
from watcher.files import write_whole
from watcher.messaging.outbox import Publisher
from watcher.registry.formats import read_if_sound
from watcher.registry.state import Snapshot

SECOND_LOOK_SECONDS = 90.0
"""A dialog that opened before a person's eyes, and is still open after this, may not have been seen after all."""
_CLOSE_SECONDS = 3.0


class Alerting:
    """A Publisher that passes everything on to the real one."""

    def __init__(self, context: Context, config: Config, publisher: Publisher) -> None:
        self.is_checking: Callable[[str], bool] = lambda _: False
        """Whether a pane's last turn has checks still to come. Its alert waits for them."""
        self._checking: dict[str, Alert] = {}
        self._context, self._events, self._publisher = context, config.alerts.events, publisher
        self._page_url = config.web.url
        self._backend = context.connect(context.address)
        self._queues = [SinkQueue(sink, context.tell) for sink in sinks.configured(config.alerts, self._backend)]
        self._path = context.root.state / "alerts.json"
        self._occurrences = Occurrences(read_if_sound(self._path, Memory) or Memory(), context.address)
        self._saved = msgspec.json.encode(self._occurrences.memory)
        self._here: list[Alert] = []
        self._elsewhere: list[Alert] = []
        """Of jobs on other servers, where the same pane id means another pane."""
        self._held: dict[str, tuple[float, Alert]] = {}

    def offer(self, job: Job) -> None:
        news = self._here if job.binding.address == self._context.address else self._elsewhere
        news += self._occurrences.of_job(job)
        self._publisher.offer(job)

    def announce(self, event: Mapping[str, object]) -> None:
        if alert := self._occurrences.of_pane(event):
            self._here.append(alert)
            self._held.pop(str(alert.pane), None)
        self._publisher.announce(event)

    def after_tick(self, snapshot: Snapshot, _seconds: float) -> None:
        try:
            if snapshot.trouble is None:
                self._occurrences.settle(snapshot)
                self._look_again(snapshot)
            self._save()
        except PanewatchError as error:
            self._context.tell(str(error))
        for alert in self._unseen(snapshot):
            for queue in self._queues:
                queue.take(with_link(alert, self._page_url))

    def close(self) -> None:
        give_up = time.monotonic() + _CLOSE_SECONDS
        for queue in self._queues:
            queue.close(give_up - time.monotonic())

    def _look_again(self, snapshot: Snapshot) -> None:
        """For what no new event will tell."""
        for pane, (held_at, alert) in list(self._held.items()):
            if pane not in self._occurrences.memory.dialogs:
                del self._held[pane]
            elif snapshot.written.awake - held_at >= SECOND_LOOK_SECONDS:
                del self._held[pane]
                self._here.append(alert)
        for row in snapshot.panes:
            state = snapshot.jobs.get(row.job_id or "")
            if row.job_id and state and state.need and state.need.cause == "blocked" and at_rest(row, snapshot):
                job = self._context.engine.store.read(row.job_id)
                if unanswered := self._occurrences.of_unanswered(job, snapshot.written.wall):
                    self._here.append(unanswered)

    def _due(self, snapshot: Snapshot) -> list[Alert]:
        if not (self._here or self._checking):
            return []
        rows, due = {row.pane: row for row in snapshot.panes}, []
        for pane, alert in list(self._checking.items()):
            if not self.is_checking(pane):
                del self._checking[pane]
                # Otherwise another turn has begun, and will have an alert of its own.
                if pane in rows and (rows[pane].turn or rows[pane].state == "exited"):
                    due.append(alert)
        for alert in self._here:
            if alert.event == "turn_ended" and alert.pane and self.is_checking(alert.pane):
                self._checking[alert.pane] = alert
            else:
                due.append(alert)
        return [with_row(alert, rows[alert.pane]) if alert.pane in rows else alert for alert in due]

    def _unseen(self, snapshot: Snapshot) -> list[Alert]:
        here, unseen, self._here, self._elsewhere = self._due(snapshot), self._elsewhere, [], []
        viewed = self._viewed() if here and self._queues and snapshot.trouble is None else set()
        for alert in here:
            if alert.pane not in viewed:
                unseen.append(alert)
            elif alert.event == "blocked":
                self._held[alert.pane] = snapshot.written.awake, alert
        return [alert for alert in unseen if alert.event in self._events]

    def _viewed(self) -> set[str]:
        try:
            return self._backend.viewed()
        except (Unreachable, OSError):
            return set()

    def _save(self) -> None:
        data = msgspec.json.encode(self._occurrences.memory)
        if data != self._saved:
            write_whole(self._path, data, durable=False)
            self._saved = data

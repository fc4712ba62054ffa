"""Sending the notifications that wait in job records. Only the watcher does this."""

from collections.abc import Mapping
from typing import Protocol

import msgspec

from policy.jobs.record import Job
from watcher.files import storage
from watcher.registry.engine import Engine
from watcher.registry.notifications import envelope
from watcher.registry.root import Root


class Publisher(Protocol):
    def offer(self, job: Job) -> None:
        """Called every tick for each job with unsent notifications. It must not wait on a network."""

    def announce(self, event: Mapping[str, object]) -> None:
        """A pane's event, which has no record behind it and is sent at most once."""


def send_locally(root: Root, event: Mapping[str, object], durable: bool = True) -> None:
    """To the local channel: the journal behind `panewatch events`."""
    with storage("write", root.events.path):
        root.events.append(msgspec.json.encode(event), durable)


class LocalPublisher:
    """With no broker, a notification is sent once the local channel has it."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._taken: dict[str, int] = {}
        """Taken by the channel, but not yet cleared: a busy record must not repeat them every tick."""

    def offer(self, job: Job) -> None:
        for notification in self._engine.unsent(job):
            if notification.seq > self._taken.get(job.job_id, 0):
                send_locally(self._engine.root, envelope(job.job_id, notification))
                self._taken[job.job_id] = notification.seq
        self._engine.mark_sent(job.job_id, job.seq)
        self._taken.pop(job.job_id, None)

    def announce(self, event: Mapping[str, object]) -> None:
        send_locally(self._engine.root, event, durable=False)

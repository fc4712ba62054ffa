"""The loop's side of the broker: a Publisher, and the source of workers' requests. It never waits for the network."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial

from policy.jobs.record import Job
from policy.jobs.reports import Problem
from watcher.config.mqtt import Mqtt
from watcher.context import Context, executable
from watcher.judging.liveness import was_replaced
from watcher.loop.jobs.monitor import JobMonitor
from watcher.loop.runtime.log import WatcherLog
from watcher.loop.runtime.settings import EVENTS_PER_TICK
from watcher.messaging.mqtt import topics, wire
from watcher.messaging.mqtt.broker import Broker
from watcher.messaging.mqtt.inbox import Inbox, WorkerMessage
from watcher.messaging.mqtt.link import Identity, Link
from watcher.messaging.mqtt.publisher import BrokerPublisher
from watcher.messaging.outbox import send_locally
from watcher.panes.connect import address_options
from watcher.registry.audit import user_name
from watcher.registry.state import Snapshot
from watcher.text import printable

CATCH_UP_SECONDS = 2.0
"""Once, at the start: a `completed` that waited at the broker should come before a deadline that passed meanwhile."""


class MqttBridge:
    def __init__(self, context: Context, broker: Broker, settings: Mqtt, log: WatcherLog, wake: Callable[[], None]):
        self._root, self._share_text, self._wake = context.root, settings.share_text, wake
        self._link = Link(broker, _identity(context, settings), log, self._bring, self._acked)
        self._inbox = Inbox(context.engine, partial(was_replaced, context), self._link.ring)
        self._publisher = BrokerPublisher(replace(context).engine, self._link.send, log.fault)
        if broker.password and not broker.tls and broker.host not in ("localhost", "127.0.0.1", "::1"):
            log.warn(f"the password goes to {broker} unencrypted. Use mqtts:// unless the network is private.")
        self._link.start()
        self._link.caught_up.wait(CATCH_UP_SECONDS)

    @property
    def connected(self) -> bool:
        return self._link.connected

    def offer(self, job: Job) -> None:
        self._publisher.offer(job)

    def announce(self, event: Mapping[str, object]) -> None:
        self._link.announce(event)
        send_locally(self._root, event, durable=False)

    def apply_requests(self) -> None:
        self._inbox.poll(EVENTS_PER_TICK)

    def drain(self, _: Context, job: Job, limit: int) -> tuple[Job, Problem | None]:
        return self._inbox.drain(job, limit)

    def show(self, snapshot: Snapshot, monitors: Iterable[JobMonitor]) -> None:
        self._link.show(wire.sight(snapshot, (monitor.job for monitor in monitors), self._share_text))

    def close(self) -> None:
        self._link.close()
        self._publisher.close()
        self._inbox.tally(at_once=True)

    def _bring(self, job_id: str, data: bytes, windowed: bool) -> WorkerMessage:
        worker_message = self._inbox.bring(job_id, data, windowed)
        self._wake()
        return worker_message

    def _acked(self, job_id: str, seq: int) -> None:
        self._publisher.acked(job_id, seq)


def _identity(context: Context, settings: Mqtt) -> Identity:
    keys, host = context.engine.keys, topics.own_name(settings)
    return Identity(
        host=host,
        watcher_id=keys.name("watcher"),
        # Whoever knows a client's id can take its session over, so this one is in no topic. It goes with the host's
        # name, or two clones of one disk would throw each other off.
        client_id=f"panewatch{keys.name(f'client on {host}')}",
        key=keys.notify,
        ssh=settings.ssh or f"{user_name()}@{host}",
        command=tuple(map(printable, _command(context))),
        share_text=settings.share_text,
    )


def _command(context: Context) -> list[str]:
    """As ssh must run it: without the PATH and the variables of the user's own shell."""
    command, root = [executable()], str(context.root.path)
    if root != os.path.expanduser("~/.mam"):
        command += ["--root", root]
    return command + address_options(context.address)

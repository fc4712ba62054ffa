"""Every host that shares the broker: their panes, jobs and needs, and their events."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Event, Lock, Thread
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from watcher.context import Context
from watcher.errors import BadInput
from watcher.messaging.mqtt import topics, wire
from watcher.messaging.mqtt.broker import Broker, BrokerError, find_broker, need_broker
from watcher.messaging.mqtt.hosts import Host, HostTable
from watcher.registry.keys import SigningKeys, parse_key
from watcher.text import has_controls

if TYPE_CHECKING:
    from watcher.messaging.mqtt.connection import Connection, Message

_LULL_SECONDS = 0.1
_GATHER_SECONDS = 5.0
_RESUME_SECONDS = 600
"""How long the broker keeps events for a monitor that has lost its connection."""
_REMEMBERED_EVENTS = 100_000
_MAX_COMPLAINTS = 20


class Fleet(Struct, frozen=True):
    hosts: tuple[Host, ...]
    trouble: str | None = None
    """Why nothing can be heard now."""


def read_fleet(context: Context, url: str | None) -> tuple[Host, ...]:
    from watcher.messaging.mqtt.connection import Connection

    host_table = _host_table(context)
    with Connection(need_broker(context.root, context.config.mqtt, url)) as connection:
        connection.subscribe(topics.ALL_WATCHERS, retained=True)
        heard, give_up = set[str](), time.monotonic() + _GATHER_SECONDS
        # Some brokers look retained messages up in the background. A busy fleet is never quiet, so only news counts.
        while connection.wait(lambda: any(m.topic not in heard for m in connection.messages), _LULL_SECONDS):
            while connection.messages:
                message = connection.messages.popleft()
                heard.add(message.topic)
                host_table.take(message.topic, message.payload, message.waited_seconds, time.time())
            if time.monotonic() > give_up:
                break
    return host_table.hosts(time.time())


class LiveFleet:
    """Keeps itself up to date on a thread of its own."""

    def __init__(self, broker: Broker, host_table: HostTable) -> None:
        self._broker, self._host_table = broker, host_table
        self._trouble: str | None = f"connecting to {broker}"
        self._lock, self._closed = Lock(), Event()
        Thread(target=self._listen, name="fleet", daemon=True).start()

    def view(self) -> Fleet:
        with self._lock:
            hosts = self._host_table.hosts(time.time(), deaf=self._trouble is not None)
            return Fleet(hosts, self._trouble)

    def close(self) -> None:
        self._closed.set()

    def _listen(self) -> None:
        for message in _stream(self._connect, self._report, self._closed):
            with self._lock:
                self._host_table.take(message.topic, message.payload, message.waited_seconds, time.time())

    def _connect(self) -> "Connection":
        from watcher.messaging.mqtt.connection import Connection

        return Connection(self._broker).subscribed(topics.ALL_WATCHERS, retained=True)

    def _report(self, trouble: BrokerError | None) -> None:
        self._trouble = str(trouble) if trouble else None


def live_fleet(context: Context, url: str | None = None) -> LiveFleet | None:
    """None when no broker is set."""
    broker = find_broker(context.root, context.config.mqtt, url)
    return LiveFleet(broker, _host_table(context)) if broker else None


def follow_events(context: Context, url: str | None) -> Iterator[dict[str, Any]]:
    """Every host's events from now on, verified, each once. Only the first connection has to succeed."""
    from watcher.messaging.mqtt.connection import Connection

    broker, keys = need_broker(context.root, context.config.mqtt, url), SigningKeys(context.root)
    client_id, troubles = f"panewatch{os.urandom(6).hex()}", list[bool]()
    seen: dict[object, None] = {}
    complaints: set[tuple[str, str]] = set()

    def report(trouble: BrokerError | None) -> None:
        if trouble and not troubles:
            raise trouble
        if troubles != [bool(trouble)]:
            context.tell(f"{trouble} Trying again." if trouble else f"following the events at {broker}.")
        troubles[:] = [bool(trouble)]

    def connect() -> Connection:
        return Connection(broker, client_id, _RESUME_SECONDS).subscribed(topics.ALL_EVENTS)

    for message in _stream(connect, report, Event()):
        host = topics.parts(message.topic)[0]
        try:
            event, fields = wire.verified(keys.verifying(host), message.payload, wire.Event)
            if topics.events(event.host, event.job_id) != message.topic:
                raise ValueError("it was signed for another topic")
        except ValueError as error:
            if (host, str(error)) not in complaints and len(complaints) < _MAX_COMPLAINTS:
                complaints.add((host, str(error)))
                context.tell(f"a message of host {host!r} is left out, as {error}. See `panewatch fleet --help`.")
            continue
        # The time tells a job from an earlier, pruned one with the same id.
        if (identity := (host, event.job_id, event.seq, event.timestamp)) not in seen:
            seen[identity] = None
            if len(seen) > _REMEMBERED_EVENTS:
                del seen[next(iter(seen))]
            yield fields


def trust(context: Context, host: str, key_text: bytes) -> Path:
    if not 0 < len(host) <= topics.MAX_NAME_CHARS or has_controls(host):
        raise BadInput(f"{host[:40]!r} is not a host's name. Give it as `panewatch fleet` lists it.")
    try:
        key = parse_key(key_text)
    except ValueError as error:
        raise BadInput("stdin holds no key of 64 hex digits. Pipe in that host's keys/notify.key.") from error
    return SigningKeys(context.root).trust(host, key)


def _host_table(context: Context) -> HostTable:
    keys = SigningKeys(context.root)
    return HostTable(keys.verifying, keys.name("watcher") if keys.master_path.exists() else None)


def _stream(
    connect: Callable[[], "Connection"], report: Callable[[BrokerError | None], None], closed: Event
) -> Iterator["Message"]:
    """Messages, across any number of connections. Each is acknowledged once it has been dealt with."""
    from watcher.messaging.mqtt.connection import pauses

    backoff = pauses()
    while not closed.is_set():
        try:
            with connect() as connection:
                report(None)
                backoff = pauses()
                while not closed.is_set():
                    while connection.messages:
                        yield connection.messages[0]
                        connection.acknowledge(connection.messages.popleft())
                    connection.pump(0.5)
        except BrokerError as error:
            report(error)
            closed.wait(next(backoff))

"""The watcher's connection to the broker, on a thread of its own. Its public methods never wait for the network."""

import os
import socket
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Event as Flag
from threading import Thread
from typing import Protocol

import msgspec

from policy.jobs.record import FORMAT
from shadow.journal import timestamp
from watcher.messaging.mqtt import topics, wire
from watcher.messaging.mqtt.broker import Broker, BrokerError
from watcher.messaging.mqtt.connection import ANSWER_SECONDS, RETAIN_SECONDS, Connection, Message, pauses
from watcher.messaging.mqtt.hosts import HEARTBEAT_SECONDS
from watcher.messaging.mqtt.inbox import WorkerMessage
from watcher.messaging.mqtt.send_order import Event, SendOrder

MAX_UNDER_WAY = 10
"""Below the limit of common brokers, which drop a client that exceeds theirs."""
_MAX_PANE_EVENTS = 256
_SUMMARY_GAP_SECONDS = 0.5
_CLOSE_SECONDS = 1.0

OnRequest = Callable[[str, bytes, bool], WorkerMessage]


@dataclass(frozen=True)
class Identity:
    host: str
    watcher_id: str
    client_id: str
    key: bytes = field(repr=False)
    ssh: str
    command: tuple[str, ...]
    share_text: bool


class Log(Protocol):
    def info(self, event: str, **fields: object) -> None: ...

    def warn(self, message: str) -> None: ...

    def fault(self, subject: str, error: Exception) -> None: ...


class Link:
    def __init__(
        self, broker: Broker, me: Identity, log: Log, on_request: OnRequest, on_acked: Callable[[str, int], None]
    ) -> None:
        self._broker, self._me, self._log, self._on_request, self._on_acked = broker, me, log, on_request, on_acked
        self.connected = False
        self.caught_up = Flag()
        """The requests that waited at the broker are in, or the first attempt to fetch them has failed."""
        self._closing = Flag()
        self._bell, self._ringer = socket.socketpair()
        self._ringer.setblocking(False)
        self._notifications: deque[Event] = deque()
        self._pane_events: deque[Event] = deque(maxlen=_MAX_PANE_EVENTS)
        self._sights: deque[wire.Sight] = deque(maxlen=1)
        # From here down, the link's thread alone.
        self._send_order = SendOrder()
        self._under_way: dict[int, tuple[float, Event | None]] = {}
        self._unacknowledged: deque[tuple[Message, WorkerMessage]] = deque()
        self._shown: tuple[float, wire.Sight] | None = None
        self._connection_id, self._seq = "", 0
        self._thread = Thread(target=self._run, name="broker", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def send(self, notification: Event) -> None:
        self._notifications.append(notification)
        self.ring()

    def announce(self, pane_event: Event) -> None:
        """It would be stale by the time a broker is back, so it is not kept for one."""
        if self.connected:
            self._pane_events.append(pane_event)
            self.ring()

    def show(self, sight: wire.Sight) -> None:
        """Heartbeats come from here too, so that a watcher whose loop hangs goes silent."""
        self._sights.append(sight)
        self.ring()

    def ring(self) -> None:
        with suppress(BlockingIOError):
            self._ringer.send(b"!")

    def close(self) -> None:
        self._closing.set()
        self.ring()
        self._thread.join(2 * _CLOSE_SECONDS if self.connected else 0)

    def _run(self) -> None:
        backoff = pauses()
        while not self._closing.is_set():
            began = time.monotonic()
            try:
                self._serve()
            except BrokerError as error:
                if not self._closing.is_set():
                    self._log.warn(f"{error} Notifications wait for it.")
            except Exception as error:  # noqa: BLE001 - a dead thread would keep every notification, silently
                self._log.fault("the broker's link", error)
            if self.connected and time.monotonic() - began > ANSWER_SECONDS:
                backoff = pauses()
            self.connected = False
            self.caught_up.set()
            self._closing.wait(next(backoff))

    def _serve(self) -> None:
        me, self._connection_id, self._shown = self._me, os.urandom(8).hex(), None
        self._under_way.clear()
        self._unacknowledged.clear()
        self._send_order.start_over()
        connection, said_goodbye = Connection(self._broker, me.client_id, RETAIN_SECONDS, self._will("lost")), False
        try:
            connection.subscribe([topics.requests(me.host)])
            self._receive(connection)
            self.connected = True
            self._log.info("connected", broker=str(self._broker), host=me.host)
            self.caught_up.set()
            while not self._closing.is_set():
                self._exchange(connection)
            self._receive(connection)
            connection.await_answer(connection.publish(*self._will("stopped"), retain=True), _CLOSE_SECONDS)
            self._hear_answers(connection)
            said_goodbye = True
        finally:
            connection.close(leave_will=not said_goodbye)

    def _exchange(self, connection: Connection) -> None:
        self._send_summary(connection)
        self._send_events(connection)
        connection.pump(_SUMMARY_GAP_SECONDS, self._bell)
        with suppress(BlockingIOError):
            self._bell.recv(4096, socket.MSG_DONTWAIT)
        self._hear_answers(connection)
        self._receive(connection)
        if any(time.monotonic() - since > 2 * ANSWER_SECONDS for since, _ in self._under_way.values()):
            raise BrokerError(f"the broker {self._broker} acknowledges nothing. Check that it is well.")

    def _send_events(self, connection: Connection) -> None:
        while self._notifications:
            event = self._notifications.popleft()
            self._send_order.add(str(event["job_id"]), event)
        while len(self._under_way) < MAX_UNDER_WAY:
            if self._pane_events:
                event, job_id = self._pane_events.popleft(), None
            elif notification := self._send_order.take(time.monotonic()):
                event, job_id = notification, str(notification["job_id"])
            else:
                return
            payload = wire.signed(self._me.key, wire.outgoing(event, self._me.host, self._me.share_text))
            packet_id = connection.publish(topics.events(self._me.host, job_id), payload)
            self._under_way[packet_id] = time.monotonic(), event if job_id else None

    def _send_summary(self, connection: Connection) -> None:
        now, me = time.monotonic(), self._me
        if not self._sights or len(self._under_way) >= MAX_UNDER_WAY:
            return
        if self._shown and now - self._shown[0] < _SUMMARY_GAP_SECONDS:
            return
        sight = self._sights.pop()
        if self._shown and self._shown[1] == sight and now - self._shown[0] < HEARTBEAT_SECONDS:
            return
        self._shown, self._seq = (now, sight), max(self._seq + 1, int(time.time() * 1e6))
        fields = {"seq": self._seq, "ssh": me.ssh, "command": me.command, "sight": msgspec.to_builtins(sight)}
        packet_id = connection.publish(topics.summary(me.host, me.watcher_id), self._signed("summary", fields), True)
        self._under_way[packet_id] = now, None

    def _hear_answers(self, connection: Connection) -> None:
        while connection.answers:
            packet_id, answer = connection.answers.popitem()
            _, event = self._under_way.pop(packet_id, (0, None))
            if answer.refusal:
                own = topics.everything(self._me.host)
                self._log.warn(
                    f"the broker {self._broker} refused a message ({answer.refusal}). Let this user write {own} in "
                    "its ACL. Notifications wait for that."
                )
            if event and answer.refusal:
                self._send_order.refused(str(event["job_id"]), time.monotonic())
            elif event:
                self._send_order.accepted(str(event["job_id"]))
                self._on_acked(str(event["job_id"]), int(str(event["seq"])))

    def _receive(self, connection: Connection) -> None:
        while connection.messages:
            message = connection.messages.popleft()
            worker_message = self._on_request(topics.parts(message.topic)[1], message.payload, bool(message.packet_id))
            if message.packet_id:
                self._unacknowledged.append((message._replace(payload=b""), worker_message))
        # MQTT wants acknowledgements in the order of arrival.
        while self._unacknowledged and self._unacknowledged[0][1].settled:
            connection.acknowledge(self._unacknowledged.popleft()[0])

    def _will(self, how: str) -> tuple[str, bytes]:
        return topics.will(self._me.host, self._me.watcher_id), self._signed(how, {})

    def _signed(self, event: str, fields: Mapping[str, object]) -> bytes:
        me = self._me
        who = {"host": me.host, "watcher_id": me.watcher_id, "connection": self._connection_id}
        return wire.signed(
            me.key, {"format": FORMAT, "event": event, **who, "timestamp": timestamp(time.time()), **fields}
        )

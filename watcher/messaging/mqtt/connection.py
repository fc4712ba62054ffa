"""One MQTT 5 connection, driven by the one thread that owns it.

It is never reconnected: paho would send its own queue again behind our backs, and packet ids would outlive their
connection. What must be sent again is in the job records.
"""

import select
import socket
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from random import uniform
from ssl import SSLCertVerificationError, SSLSocket
from typing import Any, NamedTuple, Self

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from watcher.messaging.mqtt.broker import Broker, BrokerError
from watcher.text import one_line

ANSWER_SECONDS = 10.0
KEEPALIVE_SECONDS = 10
RETAIN_SECONDS = 7 * 86400
WINDOW = 256
"""How many messages the broker may hand over before the first is acknowledged."""
MAX_PACKET_BYTES = 32 << 20
_NO_SUBSCRIBERS = 0x10
_ADVICE = "Check that it runs there and speaks MQTT 5, and the choice of mqtt:// or mqtts://."


class Message(NamedTuple):
    topic: str
    payload: bytes
    packet_id: int
    """0 at QoS 0, which takes no acknowledgement."""
    waited_seconds: float | None
    """How long a retained message of ours lay at the broker, by the broker's clock."""


class Answer(NamedTuple):
    refusal: str | None
    heard: bool = True


def pauses(longest_seconds: float = 5.0) -> Iterator[float]:
    """Backoff, with jitter so that a fleet does not come back all at once."""
    pause = 0.25
    while True:
        yield uniform(pause / 2, pause)
        pause = min(2 * pause, longest_seconds)


class Connection:
    """Every method but `close` may raise BrokerError, after which the connection is of no more use."""

    def __init__(
        self, broker: Broker, client_id: str = "", session_seconds: int = 0, will: tuple[str, bytes] | None = None
    ) -> None:
        self.broker = broker
        self.messages: deque[Message] = deque()
        self.answers: dict[int, Answer] = {}
        """By packet id; 0 is the answer to the connection itself."""
        self._lost: str | None = None
        self._client = client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv5, manual_ack=True)
        client.on_connect = lambda _client, _data, _flags, code, _properties: self._answered(0, code)
        client.on_publish = lambda _client, _data, packet_id, code, _properties: self._answered(packet_id, code)
        client.on_subscribe = lambda _client, _data, packet_id, codes, _properties: self._answered(packet_id, *codes)
        client.on_unsubscribe = lambda _client, _data, packet_id, _codes, _properties: self._answered(packet_id)
        client.on_message = lambda _client, _data, message: self._received(message)
        client.on_disconnect = lambda _client, _data, flags, code, _properties: self._dropped(flags, code)
        if broker.username:
            client.username_pw_set(broker.username, broker.password)  # type: ignore[arg-type]
        if broker.tls:
            client.tls_set_context(broker.tls)
        if will:
            expiry = _properties(PacketTypes.WILLMESSAGE, MessageExpiryInterval=RETAIN_SECONDS)
            client.will_set(*will, qos=1, retain=True, properties=expiry)
        try:
            self._connect(session_seconds)
        except BrokerError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def publish(self, topic: str, payload: bytes, retain: bool = False) -> int:
        """At QoS 1. The broker's answer will be in `answers` under the id that this returns."""
        expiry = _properties(PacketTypes.PUBLISH, MessageExpiryInterval=RETAIN_SECONDS) if retain else None
        with self._translating():
            return self._client.publish(topic, payload, 1, retain, expiry).mid

    def subscribe(self, topics: Iterable[str], retained: bool = False) -> None:
        """Either for what is retained, or for a stream at QoS 1. It returns once the broker's backlog has come."""
        handling = SubscribeOptions.RETAIN_SEND_ON_SUBSCRIBE if retained else SubscribeOptions.RETAIN_DO_NOT_SEND
        options = SubscribeOptions(qos=0 if retained else 1, retainHandling=handling)
        with self._translating():
            packet_id = self._client.subscribe([(topic, options) for topic in topics])[1]
        if refusal := self.await_answer(packet_id).refusal:
            raise BrokerError(f"the broker {self.broker} refused a subscription ({refusal}). Check its ACL.")
        # MQTT does not mark the end of the retained messages, but the answer to a later packet comes behind them.
        with self._translating():
            packet_id = self._client.unsubscribe("mam/none")[1]
        self.await_answer(packet_id)

    def subscribed(self, topics: Iterable[str], retained: bool = False) -> Self:
        """For a connection that no `with` holds yet."""
        try:
            self.subscribe(topics, retained)
        except BrokerError:
            self.close()
            raise
        return self

    def acknowledge(self, message: Message) -> None:
        if message.packet_id:
            with self._translating():
                self._client.ack(message.packet_id, 1)

    def await_answer(self, packet_id: int | None, seconds: float = ANSWER_SECONDS) -> Answer:
        if not self.wait(lambda: packet_id in self.answers, seconds):
            raise BrokerError(f"the broker {self.broker} does not answer. {_ADVICE}")
        return self.answers.pop(packet_id or 0)

    def wait(self, condition: Callable[[], object], seconds: float) -> bool:
        give_up = time.monotonic() + seconds
        while not condition() and (left := give_up - time.monotonic()) > 0:
            self.pump(min(left, 1))
        return bool(condition())

    def pump(self, seconds: float, bell: socket.socket | None = None) -> None:
        """Exchange what can be exchanged, waiting until there is something, or until the bell can be read."""
        client = self._client
        wire: Any = client.socket()
        if wire is None:
            raise BrokerError(f"the broker {self.broker} {self._lost or 'closed the connection'}. {_ADVICE}")
        with self._translating():
            decrypted = isinstance(wire, SSLSocket) and wire.pending() > 0
            readers, writers = [wire, bell] if bell else [wire], [wire] if client.want_write() else []
            readable, writable, _ = select.select(readers, writers, [], 0 if decrypted else seconds)
            if decrypted or wire in readable:
                client.loop_read()
            if writable:
                client.loop_write()
            client.loop_misc()

    def close(self, leave_will: bool = False) -> None:
        wire = self._client.socket()
        if not leave_will:
            with suppress(BrokerError), self._translating():
                self._client.disconnect()
        if wire:
            wire.close()

    def _connect(self, session_seconds: int) -> None:
        client, broker = self._client, self.broker
        limits = {"ReceiveMaximum": WINDOW, "MaximumPacketSize": MAX_PACKET_BYTES}
        properties = _properties(PacketTypes.CONNECT, SessionExpiryInterval=session_seconds, **limits)
        with self._translating():
            client.connect(
                broker.host, broker.port, KEEPALIVE_SECONDS, clean_start=not session_seconds, properties=properties
            )
            if isinstance(wire := client.socket(), socket.socket):
                wire.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if refusal := self.await_answer(0, ANSWER_SECONDS / 2).refusal:
            raise BrokerError(f"the broker {broker} refused the connection ({refusal}). Check the user and password.")

    def _answered(self, packet_id: int, *codes: ReasonCode) -> None:
        # paho calls a message published whatever its PUBACK says.
        refusal = next((str(code) for code in codes if code.is_failure), None)
        self.answers[packet_id] = Answer(refusal, all(code.value != _NO_SUBSCRIBERS for code in codes))

    def _received(self, message: MQTTMessage) -> None:
        left = getattr(message.properties, "MessageExpiryInterval", None)
        waited = None if left is None else max(RETAIN_SECONDS - left, 0)
        packet_id = message.mid if message.qos else 0
        self.messages.append(Message(message.topic, bytes(message.payload), packet_id, waited))

    def _dropped(self, flags: Any, code: ReasonCode) -> None:
        if flags.is_disconnect_packet_from_server:
            self._lost = f"closed the connection ({code})"
        elif code == "Keep alive timeout":
            self._lost = "does not answer"

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except SSLCertVerificationError as error:
            why = error.verify_message.rstrip(".")
            raise BrokerError(f"the broker {self.broker} is not trusted: {why}. Check `ca_file`.") from error
        except OSError as error:
            why = error.strerror or str(error)
            raise BrokerError(f"the broker {self.broker} cannot be reached: {why}. {_ADVICE}") from error
        except Exception as error:  # paho's parser raises whatever it trips over in bytes that are not MQTT 5
            raise BrokerError(f"{self.broker} sent no valid MQTT ({one_line(repr(error))}). {_ADVICE}") from error


def _properties(packet_type: int, **values: int) -> Properties:
    properties = Properties(packet_type)  # type: ignore[no-untyped-call]
    for name, value in values.items():
        setattr(properties, name, value)
    return properties

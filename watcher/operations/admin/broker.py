"""Single exchanges with the broker: a worker's request, and a check that it works."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from policy.jobs.transitions import TABLE
from watcher.config import load_config
from watcher.config.mqtt import Mqtt
from watcher.context import Context
from watcher.errors import PanewatchError, Refused
from watcher.messaging.mqtt import topics
from watcher.messaging.mqtt.broker import Broker, BrokerError, find_broker, need_broker
from watcher.operations.admin.diagnosis import Diagnosis
from watcher.operations.jobs.worker import signed_event
from watcher.registry.root import Root

_CHECK_SECONDS = 3.0


class Published(NamedTuple):
    job_id: str
    attempt_id: int
    topic: str


def publish_event(work_dir: str, name: str, detail: str | None, url: str | None) -> Published:
    """Success means that the broker holds it for the watcher, which may yet refuse it."""
    from watcher.messaging.mqtt.connection import Connection

    # No refusal comes back this way, so what is sure to be refused is refused here.
    names = list(dict.fromkeys(row.request for row in TABLE if "worker" in row.by))
    if name not in names:
        raise Refused(f"{name!r} is not an event that an agent may send. Use one of {', '.join(names)}.")
    attempt_info, data = signed_event(work_dir, name, detail, time.time())
    if name == "completed" and attempt_info.require:
        raise Refused(f"only the gate may complete job {attempt_info.job_id}. Run `panewatch report finalize` instead.")
    root = Root(Path(attempt_info.root))
    # A worker in a container has the work folder, but not the registry.
    settings = load_config(root.config).mqtt if os.access(root.config, os.R_OK) else Mqtt()
    broker, host = need_broker(root, settings, url), topics.own_name(settings)
    topic = topics.requests(host, attempt_info.job_id)
    try:
        with Connection(broker) as connection:
            answer = connection.await_answer(connection.publish(topic, data))
        if answer.refusal:
            raise BrokerError(f"the broker {broker} refused it ({answer.refusal}). Let this user write {topic}.")
        if not answer.heard:
            raise BrokerError(
                f"no watcher of host {host!r} is known to {broker}. Start it with --broker, or name it in MAM_HOST."
            )
    except BrokerError as error:
        raise BrokerError(f"the event was not delivered: {error} Or send it without --broker.") from error
    return Published(attempt_info.job_id, attempt_info.attempt_id, topic)


def check_broker(context: Context) -> list[Diagnosis]:
    """It says nothing while no broker is set."""
    try:
        broker = find_broker(context.root, context.config.mqtt)
        if broker is None:
            return []
        _round_trip(broker, topics.own_name(context.config.mqtt))
    except PanewatchError as error:
        return [Diagnosis("broker", "fail", str(error))]
    return [Diagnosis("broker", "ok", f"{broker} took a message and handed it back.")]


def _round_trip(broker: Broker, host: str) -> None:
    from watcher.messaging.mqtt.connection import Connection

    topic, token = topics.check(host), os.urandom(8).hex().encode()
    advice = f"Let this user read and write {topics.everything(host)} in its ACL."
    with Connection(broker) as connection:
        connection.subscribe([topic])
        if refusal := connection.await_answer(connection.publish(topic, token), _CHECK_SECONDS).refusal:
            raise BrokerError(f"the broker {broker} refused a message ({refusal}). {advice}")
        # Mosquitto grants a subscription that its ACL denies, and then delivers nothing.
        if not connection.wait(lambda: any(m.payload == token for m in connection.messages), _CHECK_SECONDS):
            raise BrokerError(f"the broker {broker} took a message, but did not hand it back. {advice}")

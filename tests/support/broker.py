"""A real Mosquitto on a free loopback port, and a plain client that shares no code with ours."""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import msgspec
from paho.mqtt.client import CallbackAPIVersion, Client, MQTTv5
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from shadow.journal import timestamp
from tests.support.bed import PATIENCE_SECONDS, until
from watcher.messaging.mqtt import topics, wire

SEARCH_PATH = f"{os.environ.get('PATH', '')}:/usr/sbin:/usr/local/sbin:/opt/homebrew/sbin"


def program(name):
    found = shutil.which(name, path=SEARCH_PATH)
    assert found, f"{name} is missing; `.ci/setup test` installs it"
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def watch_with(bed, broker, *flags, **options):
    """Start a watcher, and wait until it is connected."""

    def connections():
        return bed.watcher_log.read_text().count("connected ") if bed.watcher_log.exists() else 0

    before, watcher = connections(), bed.watch("--broker", broker.url, *flags, **options)
    until(lambda: connections() > before, bed.watcher_log.read_text)
    return watcher


def summary_of(host, key, wall, panes=1, **changes):
    """The topic and payload of a simulated host whose clock reads `wall`. Every tenth pane has a job, and a need."""
    jobs = {number: f"{number:08x}" for number in range(0, panes, 10)}
    sight = wire.Sight(
        blind=False,
        panes=[
            wire.SummaryPane(f"%{n}", f"work:{n}.0", "claude", "idle", False, jobs.get(n), int(wall) - 60)
            for n in range(panes)
        ],
        jobs=[wire.ActiveJob(job, 1, "running", f"%{n}", (), None) for n, job in jobs.items()],
        needs=[
            wire.Need(f"%{n}", job, "awaits_accept", None, f"panewatch explain {job}", None) for n, job in jobs.items()
        ],
    )
    who = {"host": host, "watcher_id": "w1", "connection": "c1", "ssh": host, "command": ["panewatch"]}
    when = {"seq": int(wall * 1e6), "timestamp": timestamp(wall)}
    fields = {"format": 1, "event": "summary", **who, **when, "sight": msgspec.to_builtins(sight)}
    return topics.summary(host, "w1"), wire.signed(key, fields | changes)


class Mosquitto:
    def __init__(self, folder, acl=None, users=None, tls=False):
        self.folder = Path(folder) / f"mosquitto-{os.urandom(3).hex()}"
        self.folder.mkdir()
        self.port, self.process, self._clients = free_port(), None, []
        self.url = f"{'mqtts' if tls else 'mqtt'}://127.0.0.1:{self.port}"
        self.ca_file, self._acl = self.folder / "certificate.pem", self.folder / "acl"
        self._log = self.folder / "log"
        lines = [f"listener {self.port} 127.0.0.1", f"user {getpass.getuser()}", "max_queued_messages 5000"]
        lines += [
            "persistence true",
            f"persistence_location {self.folder}/",
            f"allow_anonymous {json.dumps(not users)}",
        ]
        if acl is not None:
            self._acl.write_text(acl)
            lines.append(f"acl_file {self._acl}")
        if users:
            (passwords := self.folder / "passwords").write_text("".join(f"{u}:{p}\n" for u, p in users.items()))
            subprocess.run([program("mosquitto_passwd"), "-U", passwords], check=True, capture_output=True)
            lines.append(f"password_file {passwords}")
        if tls:
            lines += [f"certfile {self.ca_file}", f"keyfile {self._make_certificate()}"]
        (self.folder / "conf").write_text("\n".join(lines) + "\n")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        for client in self._clients:
            client.close()

    def start(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen([program("mosquitto"), "-c", self.folder / "conf"], stderr=log, stdout=log)
        until(lambda: " running" in self._log.read_text(), self._log.read_text)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def restart_after_kill(self):
        self.process.kill()
        self.process.wait()
        self.start()

    def freeze(self):
        """Its sessions are saved first, so that they outlive a kill."""
        self.process.send_signal(signal.SIGUSR1)
        until((self.folder / "mosquitto.db").exists, "the broker to save its sessions")
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def set_acl(self, acl):
        self._acl.write_text(acl)
        reloads = self._log.read_text().count("Reloading")
        self.process.send_signal(signal.SIGHUP)
        until(lambda: self._log.read_text().count("Reloading") > reloads)

    def client(self, *topics, login=None):
        self._clients.append(client := PlainClient(self.port, topics, login))
        return client

    def _make_certificate(self):
        key = self.folder / "key.pem"
        request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", "-subj", "/CN=test broker"]
        files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", self.ca_file]
        subprocess.run([program("openssl"), *request, *files], check=True, capture_output=True)
        return key


class PlainClient:
    """It has a lasting session, so it misses nothing when the broker restarts."""

    def __init__(self, port, topics, login):
        self.messages, granted = [], []
        self._client = client = Client(CallbackAPIVersion.VERSION2, os.urandom(8).hex(), protocol=MQTTv5)
        client.on_message = lambda _client, _data, message: self.messages.append(message)
        client.on_subscribe = lambda *_: granted.append(True)
        client.reconnect_delay_set(0.1, 0.2)
        if login:
            client.username_pw_set(*login)
        lasting = Properties(PacketTypes.CONNECT)
        lasting.SessionExpiryInterval = 3600
        client.connect("127.0.0.1", port, clean_start=False, properties=lasting)
        client.loop_start()
        client.subscribe([(topic, 1) for topic in topics or ["unused"]])
        until(lambda: granted, "the subscription")

    def publish(self, topic, payload, qos=1, retain=False):
        self._client.publish(topic, payload, qos, retain).wait_for_publish(PATIENCE_SECONDS)

    def envelopes(self, suffix="/events"):
        return [json.loads(message.payload) for message in list(self.messages) if message.topic.endswith(suffix)]

    def events(self, job_id):
        """In order of first arrival."""
        firsts = {envelope["seq"]: envelope["event"] for envelope in self.envelopes() if envelope["job_id"] == job_id}
        return list(firsts.values())

    def close(self):
        with suppress(OSError):
            self._client.disconnect()
        self._client.loop_stop()

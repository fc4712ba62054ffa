"""Many machines in one view. Each bed is a machine."""

import json
import shlex
import subprocess
import time
from contextlib import closing

import pytest

from tests.support.bed import make_bed, until
from tests.support.broker import summary_of, watch_with
from watcher.messaging.mqtt.broker import Broker
from watcher.messaging.mqtt.connection import Connection
from watcher.operations.admin.fleet import live_fleet

ODD_NAME = "b/+# 한[red]$(x)"


@pytest.fixture
def other():
    with make_bed() as other:
        other.env["MAM_HOST"] = ODD_NAME
        yield other


def trust(bed, other):
    """The key arrives as a Windows editor would save it."""
    bed.run("fleet", "--trust", ODD_NAME, stdin=f"\ufeff{other.context.engine.keys.notify.hex().upper()}\r\n\r\n")


def hosts(bed, broker):
    return {host["name"]: host for host in bed.json("fleet", "--broker", broker.url)}


def test_another_hosts_dialog_is_seen_and_the_printed_command_answers_it(bed, other, broker):
    puppet, subscriber = other.puppet(), broker.client("#")
    watch_with(bed, broker)
    watch_with(other, broker)
    job = puppet.dispatch()
    puppet.show("blocked", "Push? [y/n]")
    stranger = until(lambda: hosts(bed, broker).get(ODD_NAME))
    assert (stranger["status"], stranger["panes"], stranger["ssh"]) == ("unverified", [], None)
    assert f"fleet --trust {shlex.quote(ODD_NAME)}" in bed.run("fleet", "--broker", broker.url).stdout
    assert {len(message.topic.split("/")) for message in subscriber.messages} <= {4, 5}

    trust(bed, other)
    until(lambda: any(need["job_id"] == job for need in hosts(bed, broker)[ODD_NAME]["needs"]))
    seen = hosts(bed, broker)
    assert [(host["status"], host["is_local"]) for host in seen.values()] == [("live", True), ("live", False)]
    host = seen[ODD_NAME]
    assert [(pane["pane"], pane["state"], pane["job_id"]) for pane in host["panes"]] == [(puppet.pane, "blocked", job)]
    assert [(active["job_id"], active["status"]) for active in host["jobs"]] == [(job, "running")]
    (need,) = host["needs"]
    assert need["act"] in bed.run("fleet", "--broker", broker.url).stdout

    # What sshd does with it: one string, run by a shell with a bare environment.
    *ssh, target, remote = shlex.split(need["act"])
    assert ssh == ["ssh", "-t", "--"] and target.endswith(f"@{ODD_NAME}")
    bare = {name: other.env[name] for name in ("HOME", "PATH")}
    subprocess.run(["/bin/sh", "-c", remote], env=bare, check=True, stdin=subprocess.DEVNULL)
    assert puppet.answers == ["y"]


def test_a_host_goes_silent_when_its_watcher_dies_or_stops_and_comes_back(bed, other, broker):
    other.puppet()
    watcher = watch_with(other, broker)
    trust(bed, other)
    with closing(live_fleet(bed.context, broker.url)) as fleet:

        def await_host(status, note=""):
            def found():
                return [h for h in fleet.view().hosts if h.status == status and h.panes and note in (h.note or "")]

            until(found, fleet.view)

        await_host("live")
        watcher.kill()
        await_host("silent", "connection was lost")
        assert "was idle" in bed.run("fleet", "--broker", broker.url).stdout
        watcher = watch_with(other, broker)
        await_host("live")
        assert not hosts(bed, broker)[ODD_NAME]["silent"]

        broker.stop()
        until(lambda: fleet.view().trouble and fleet.view().hosts[0].silent)
        broker.start()
        await_host("live")
        until(lambda: other.watcher_log.read_text().count("connected ") == 3)
        watcher.terminate()
        await_host("silent", "was stopped")


def test_a_follower_prints_only_what_verifies_and_outlasts_the_broker(bed, other, broker):
    puppet, subscriber = other.puppet(), broker.client("mam/+/jobs/+/events")
    watch_with(other, broker)
    trust(bed, other)
    monitor = bed.start("events", "--follow", "--json", "--broker", broker.url)
    assert "following" in monitor.stderr.readline()

    def next_of_a_job():
        return next(line for line in map(json.loads, monitor.stdout) if line["job_id"])

    job = puppet.dispatch()
    started = next_of_a_job()
    assert (started["host"], started["job_id"], started["event"]) == (ODD_NAME, job, "started")
    (real,) = until(lambda: list(subscriber.messages))
    subscriber.publish(real.topic, real.payload)
    subscriber.publish(real.topic, json.dumps(started | {"event": "completed", "seq": 2}))
    subscriber.publish(real.topic.replace(job, "0badc0de"), real.payload)
    subscriber.publish(real.topic, b"\xff")
    assert all("is left out" in monitor.stderr.readline() for _ in range(3))

    broker.stop()
    other.run("event", "error", puppet.work_dir(job))
    broker.start()
    assert next_of_a_job()["event"] == "error"


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["fleet"], "no broker is set"),
        (["fleet", "--trust", "build1"], "holds no key"),
        (["events", "--broker", "mqtt://127.0.0.1"], "Add --follow"),
        (["watch", "--broker", "localhost"], "mqtt://HOST"),
        (["watch", "--metrics", "many"], "like 9464"),
    ],
)
def test_bad_usage_names_the_next_step(bed, arguments, advice):
    assert advice in bed.run(*arguments, code=2).stderr


def test_a_retained_summary_is_aged_by_the_brokers_clock_and_an_old_one_is_never_live(bed, broker):
    key, client = bed.context.engine.keys.notify, broker.client()
    client.publish(*summary_of("replayed", key, time.time() - 7200), retain=True)
    client.publish(*summary_of("fresh\x1b[2J", key, time.time(), panes=12), retain=True)
    with Connection(Broker("127.0.0.1", broker.port)) as connection:
        connection.await_answer(connection.publish(*summary_of("ahead", key, time.time() + 7200), retain=True))
    until(lambda: hosts(bed, broker)["ahead"]["age_seconds"] >= 2)
    seen = hosts(bed, broker)
    assert (seen["ahead"]["status"], seen["replayed"]["status"]) == ("unsure", "unsure")
    shown = bed.run("fleet", "--broker", broker.url).stdout
    assert "\x1b" not in shown and "was idle" in shown
    assert "ahead" not in bed.run("fleet", "replayed", "--brief", "--broker", broker.url).stdout
    assert "knows no host 'nobody'" in bed.run("fleet", "nobody", "--broker", broker.url, code=2).stderr

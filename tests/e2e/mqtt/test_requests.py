"""Workers' requests through the broker."""

import json
import time

from tests.support.bed import until
from tests.support.broker import Mosquitto, watch_with
from watcher.files import locked
from watcher.messaging import spool
from watcher.messaging.mqtt.inbox import LINES_PER_REASON
from watcher.operations.jobs.worker import signed_event
from watcher.registry.keys import sign


def signed(puppet, job, name, detail=None):
    return signed_event(str(puppet.work_dir(job)), name, detail, time.time())[1]


def from_broker(bed):
    return [line for line in bed.lines("audit") if line.get("via") == "broker"]


def stop(watcher):
    watcher.terminate()
    assert watcher.wait() == 0


def test_a_request_is_applied_as_the_workers(bed, broker):
    puppet = bed.puppet()
    watch_with(bed, broker)
    job = puppet.dispatch()
    sent = bed.json("event", "completed", puppet.work_dir(job), "--detail", "끝", "--broker", broker.url)
    assert (sent["outcome"], sent["topic"]) == ("published", f"mam/alpha/jobs/{job}/requests")
    done = bed.await_status(job, "completed")
    assert (done.completed_by, done.detail) == ("worker", "끝")
    assert [(line["request"], line["source"]) for line in until(lambda: from_broker(bed))] == [("completed", "worker")]


def test_a_request_sent_while_the_watcher_is_down_comes_after_the_spool_and_before_the_deadline(bed, broker):
    bed.configure(f"[mqtt]\nbroker = '{broker.url}'\n")
    puppet = bed.puppet()
    stop(watch_with(bed, broker))
    job = puppet.dispatch("--timeout", 0.1)
    puppet.show("idle")
    bed.run("event", "completed", puppet.work_dir(job), "--broker")
    spool.leave(str(puppet.work_dir(job)), signed(puppet, job, "progress"), time.time())
    broker.stop()
    broker.start()
    assert bed.job(job).status == "running"

    bed.watch()
    bed.await_status(job, "completed")
    workers = [line for line in bed.lines("audit") if line.get("source") == "worker"]
    assert [(line["request"], line["outcome"]) for line in workers[:1]] == [("progress", "accepted")]


def test_a_request_is_acknowledged_only_once_it_is_applied(bed, broker):
    puppet = bed.puppet()
    watcher = watch_with(bed, broker)
    job = puppet.dispatch()
    until(lambda: not bed.job(job).unsent)
    with locked(bed.root.locks / f"{job}.job"):
        bed.run("event", "error", puppet.work_dir(job), "--broker", broker.url)
        until(lambda: "another panewatch process holds" in bed.watcher_log.read_text())
        bed.ticks()
        watcher.kill()
        watcher.wait()
    assert bed.job(job).status == "running"
    watcher = watch_with(bed, broker)
    bed.await_status(job, "error")

    stop(watcher)
    watch_with(bed, broker)
    # The broker delivers in order, so a request that it still held would come before this one.
    neighbour = bed.puppet()
    later = neighbour.dispatch()
    bed.run("event", "completed", neighbour.work_dir(later), "--broker", broker.url)
    until(lambda: from_broker(bed)[-1]["job_id"] == later)
    assert [(line["job_id"], line["outcome"]) for line in from_broker(bed)] == [(job, "accepted"), (later, "accepted")]


def test_forged_replayed_oversized_and_malformed_requests_change_nothing_and_are_audited(bed, broker):
    puppet, neighbour, client = bed.puppet(), bed.puppet(), broker.client()
    watch_with(bed, broker)
    job, other = puppet.dispatch(), neighbour.dispatch()
    progress = signed(puppet, job, "progress", "half")
    client.publish(f"mam/alpha/jobs/{job}/requests", progress)
    until(lambda: bed.job(job).detail == "half")
    version = bed.job(job).version

    forged = json.loads(progress) | {"event": "completed"}
    with_shared_key = forged | {"signature": sign(bed.context.engine.keys.notify, forged)}
    cases = [
        (job, json.dumps(forged), "bad_signature"),
        (job, json.dumps(with_shared_key), "bad_signature"),
        (job, signed(neighbour, other, "completed"), "bad_signature"),
        (job, progress, "replayed"),
        (job, signed(puppet, job, "inferred_completed"), "no_authority"),
        (job, b" " * (3 << 20) + signed(puppet, job, "completed"), "oversized"),
        (job, b"\xff\x00{", "malformed"),
        (job, b"", "malformed"),
        (job, b"[" * 100_000, "malformed"),
        ("0badc0de", progress, "unknown_job"),
        ("..", progress, "unknown_job"),
    ]
    for job_id, payload, _ in cases:
        client.publish(f"mam/alpha/jobs/{job_id}/requests", payload)
    until(lambda: len(from_broker(bed)) > len(cases), lambda: from_broker(bed))
    assert sorted(line["reason"] for line in from_broker(bed)[1:]) == sorted(reason for *_, reason in cases)
    assert (bed.job(job).status, bed.job(job).version, bed.job(other).status) == ("running", version, "running")


def test_a_flood_is_audited_at_a_bounded_rate_and_a_real_request_behind_it_is_applied(bed, broker):
    puppet, client = bed.puppet(), broker.client()
    watcher = watch_with(bed, broker)
    job = puppet.dispatch()
    topic, progress = f"mam/alpha/jobs/{job}/requests", signed(puppet, job, "progress")
    for payload in [progress, *[progress, b"junk"] * 200, signed(puppet, job, "completed")]:
        client.publish(topic, payload)
    bed.await_status(job, "completed")
    stop(watcher)
    for reason in ("replayed", "malformed"):
        lines = [line for line in from_broker(bed) if line.get("reason") == reason]
        assert sum(line.get("count", 1) for line in lines) == 200
        assert len(lines) <= 2 * (LINES_PER_REASON + 1)


def test_a_request_that_cannot_be_delivered_says_why(bed, broker):
    puppet = bed.puppet()
    job = puppet.dispatch()

    def send(url, name="completed", code=1):
        return bed.run("event", name, puppet.work_dir(job), "--broker", url, code=code).stderr

    assert "no watcher of host 'alpha'" in send(broker.url)
    assert "not an event that an agent may send" in send(broker.url, "retry", code=3)
    with Mosquitto(bed.folder, acl="topic read #\n") as strict:
        assert "Not authorized" in send(strict.url)
    assert "cannot be reached" in send(strict.url)
    assert bed.job(job).status == "running"

"""No notification is lost, whatever happens to the watcher or the broker."""

import json

import pytest

from tests.support.bed import until
from tests.support.broker import Mosquitto, watch_with
from watcher.files import locked
from watcher.registry.keys import verify

EVENTS = "mam/+/jobs/+/events"


def unsent(bed, job):
    return [notification.event for notification in bed.job(job).unsent]


def await_delivery(bed, subscriber, job, events):
    until(lambda: subscriber.events(job) == events, lambda: f"{events}, not {subscriber.events(job)}")
    until(lambda: not unsent(bed, job), "the record to be cleared")
    assert bed.events(job) == events


def test_a_watcher_killed_between_commit_and_publish_sends_it_when_it_starts_again(bed, broker):
    subscriber, puppet = broker.client(EVENTS), bed.puppet()
    watcher = watch_with(bed, broker, "--commit")
    job = puppet.dispatch()
    await_delivery(bed, subscriber, job, ["started"])
    broker.stop()
    puppet.finish(job)
    version = bed.await_status(job, "completed").version
    until(lambda: "completed" in bed.events(job), "the local channel")
    watcher.kill()
    watcher.wait()
    assert unsent(bed, job) == ["completed"]

    broker.start()
    watch_with(bed, broker)
    await_delivery(bed, subscriber, job, ["started", "completed"])
    assert bed.job(job).version == version
    last = subscriber.messages[-1]
    assert (last.topic, last.qos) == (f"mam/alpha/jobs/{job}/events", 1)
    assert verify(bed.context.engine.keys.notify, json.loads(last.payload))


def test_a_watcher_that_a_command_starts_keeps_what_is_owed_to_the_last_ones_broker(bed, broker):
    subscriber, puppet = broker.client(EVENTS), bed.puppet()
    watcher = watch_with(bed, broker)
    watcher.kill()
    watcher.wait()
    bed.stack.callback(bed.run, "watch", "--stop")
    job = bed.json("dispatch", puppet.pane, "Work", env={"MAM_AUTOSTART": "1"})["job_id"]
    await_delivery(bed, subscriber, job, ["started"])


def test_a_watcher_killed_between_publish_and_clearing_sends_it_again_and_a_follower_prints_it_once(bed, broker):
    subscriber, puppet = broker.client(EVENTS), bed.puppet()
    monitor = bed.start("events", "--follow", "--json", "--broker", broker.url)
    assert "following" in monitor.stderr.readline()
    job = puppet.dispatch()
    with locked(bed.root.locks / f"{job}.job"):
        watcher = watch_with(bed, broker)
        until(lambda: subscriber.events(job) == ["started"])
        watcher.kill()
        watcher.wait()
    assert unsent(bed, job) == ["started"]

    watch_with(bed, broker)
    until(lambda: not unsent(bed, job))
    bed.run("event", "error", puppet.work_dir(job))
    await_delivery(bed, subscriber, job, ["started", "error"])
    assert [envelope["seq"] for envelope in subscriber.envelopes()] == [1, 1, 2]
    assert [json.loads(monitor.stdout.readline())["event"] for _ in range(2)] == ["started", "error"]


@pytest.mark.parametrize(
    "trouble",
    [
        "down from the start",
        "frozen, then killed",
        "denies",
        *(pytest.param(one, marks=pytest.mark.slow) for one in ("down", "frozen")),
    ],
)
def test_the_broker_is_down_frozen_or_denies_the_topic(bed, trouble):
    """The notification stays pending; the loop is not delayed."""
    # With an ACL, a restarted Mosquitto keeps nothing for a subscriber that has yet to come back.
    broker = bed.stack.enter_context(Mosquitto(bed.folder, acl="topic readwrite #\n" if trouble == "denies" else None))
    subscriber, puppet = broker.client(EVENTS), bed.puppet()
    if trouble == "down from the start":
        broker.stop()
        bed.watch("--commit", "--broker", broker.url)
    else:
        watch_with(bed, broker, "--commit")
    if trouble == "down":
        broker.stop()
    elif trouble == "denies":
        broker.set_acl("topic read #\n")
    elif trouble.startswith("frozen"):
        broker.freeze()

    job = puppet.dispatch()
    puppet.finish(job)
    until(lambda: bed.events(job) == ["started", "completed"], "the gate and the local channel to go on")
    if trouble == "denies":
        until(lambda: "Not authorized" in bed.watcher_log.read_text())
    bed.ticks()
    assert unsent(bed, job) == ["started", "completed"]
    assert subscriber.events(job) == []

    if trouble == "denies":
        assert bed.watcher_log.read_text().count("Not authorized") == 1
        broker.set_acl("topic readwrite #\n")
    elif trouble == "frozen":
        broker.thaw()
    elif trouble == "frozen, then killed":
        broker.restart_after_kill()
    else:
        broker.start()
    await_delivery(bed, subscriber, job, ["started", "completed"])


def test_a_job_is_redispatched_before_its_last_notification_went_out(bed, broker):
    subscriber, puppet = broker.client(EVENTS), bed.puppet()
    broker.stop()
    bed.watch("--broker", broker.url)
    job = puppet.dispatch("--type", "loop", "--max-iterations", 3)
    bed.run("event", "completed", puppet.work_dir(job))
    puppet.show("idle")
    bed.run("redispatch", job, "--iteration", 2)
    broker.start()
    await_delivery(bed, subscriber, job, ["started", "completed", "redispatched", "started"])
    assert [envelope["attempt_id"] for envelope in subscriber.envelopes()] == [1, 1, 2, 2]


def test_a_job_sits_blocked_for_hours(bed, broker):
    """One notice, not one per tick; nor one per start of the watcher."""
    subscriber, puppet = broker.client(EVENTS), bed.puppet()
    watcher = watch_with(bed, broker)
    job = puppet.dispatch()
    puppet.show("blocked", "Delete everything? [y/n]")
    await_delivery(bed, subscriber, job, ["started", "permission_required"])
    bed.await_judged(job, times=2)
    watcher.terminate()
    watcher.wait()
    watch_with(bed, broker)
    bed.await_judged(job, times=2)
    assert [envelope["event"] for envelope in subscriber.envelopes()] == bed.events(job)
    assert bed.events(job) == ["started", "permission_required"]


@pytest.mark.parametrize("shared", [False, True])
def test_text_leaves_the_machine_only_when_it_is_shared(bed, broker, shared):
    bed.configure(f"[mqtt]\nbroker = '{broker.url}'\nshare_text = {json.dumps(shared)}\n")
    subscriber, with_job, by_hand = broker.client("#"), bed.puppet(), bed.puppet()
    bed.watch()
    until(lambda: subscriber.envelopes("/summary"))
    job = with_job.dispatch(prompt="SECRET-prompt")
    with_job.show("blocked", "SECRET-dialog? [y/n]")
    by_hand.show("blocked", "SECRET-other? [y/n]")
    until(lambda: len(subscriber.envelopes("/summary")[-1]["sight"]["needs"]) == 2)
    bed.run("event", "error", with_job.work_dir(job), "--detail", "SECRET-detail")
    until(lambda: "error" in subscriber.events(job) and len(subscriber.events(None)) >= 2)

    sent = b"".join(message.payload for message in subscriber.messages).decode()
    assert [f"SECRET-{kind}" in sent for kind in ("prompt", "dialog", "other", "detail")] == [shared] * 4
    assert all(verify(bed.context.engine.keys.notify, envelope) for envelope in subscriber.envelopes(""))
    assert "SECRET-dialog" in bed.run("events").stdout


def test_with_no_broker_neither_library_is_loaded(bed):
    puppet, profile = bed.puppet(), {"PYTHONPROFILEIMPORTTIME": "1"}
    bed.watch(env=profile)
    event = bed.run("event", "progress", puppet.work_dir(puppet.dispatch()), env=profile)
    for imports in (bed.watcher_log.read_text(), event.stderr):
        assert "msgspec" in imports and "paho" not in imports and "prometheus" not in imports
    bed.watcher_log.unlink()

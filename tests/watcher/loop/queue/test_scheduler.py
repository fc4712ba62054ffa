"""What the queue tells, on real panes. The test makes each tick itself."""

from dataclasses import replace
from functools import partial

import pytest

from policy.gate.watch_state import Timing
from policy.queue import tasks
from policy.queue.tasks import QueueNotice
from watcher.loop.runtime.background import start_thread
from watcher.loop.runtime.settings import Settings
from watcher.loop.tick import Watcher
from watcher.messaging.outbox import LocalPublisher
from watcher.registry.tasks import TaskStore


@pytest.fixture
def watcher(bed):
    context, faults = replace(bed.context, source="watcher"), []
    settings = Settings(Timing(), False, True, partial(start_thread, done=lambda: None))
    yield Watcher(context, settings, LocalPublisher(context.engine), lambda *fault: faults.append(fault))
    assert not faults


def test_a_panes_event_and_a_tasks_in_one_tick_are_no_duplicates_of_each_other(bed, watcher):
    agent = bed.puppet()
    watcher.tick()
    agent.show("blocked", "Go on?")
    TaskStore(bed.root).update(partial(tasks.tell, notice=QueueNotice("queue_dry", "the queue has finished")))
    watcher.tick()
    assert bed.events(None) == ["blocked", "queue_dry"]


def test_a_person_is_called_for_a_unstartable_task_that_takes_the_place_of_another(bed, watcher):
    panes = {name: bed.shell() for name in "abc"}
    for name, pane in panes.items():
        bed.run("queue", "add", "Do it.", "--name", name, "--on", pane)

    def close(name):
        bed.kill(int(bed.tmux("display", "-p", "-t", panes[name], "#{pane_pid}")))

    close("a")
    close("b")
    watcher.tick()
    bed.run("queue", "remove", "b")
    close("c")
    watcher.tick()
    watcher.tick()
    assert [event["detail"].split()[1] for event in bed.lines("events")] == ["a", "c"]

"""Early ticks for agents' status files, on real panes. The test makes each look itself, and says what time it is."""

import math

import pytest

from tests.support.bed import until
from tests.support.look_alike import ASKING, WORKING, LookAlike
from watcher.loop.runtime.early_ticks import BURST_TICKS, DRAW_SECONDS, TICKS_A_SECOND, EarlyTicks


class Watch:
    def __init__(self, bed):
        bed.tmux("set", "-g", "default-size", "120x40")
        self.agent, self.observer, self.now = LookAlike(bed), bed.context.observer(), 100.0
        self.early_ticks, self.with_job = EarlyTicks(self.observer), set()
        until(lambda: self.tick().state == "idle")

    def tick(self):
        views = self.observer.poll({})
        self.early_ticks.ticked(views, self.with_job, self.now)
        return views[self.agent.pane].observation

    def record(self, status):
        """Seconds to the tick that this asks for."""
        self.agent.record(status)
        self.early_ticks.hear([str(self.agent.status_file)], self.now)
        return self.early_ticks.tick_due - self.now


@pytest.fixture
def watch(bed):
    return Watch(bed)


def test_a_dialog_gets_a_tick_at_once_and_more_until_it_is_drawn(watch):
    assert watch.record("waiting") == 0
    assert watch.tick().dialog is None
    assert 0 < watch.early_ticks.tick_due - watch.now < 0.2
    watch.agent.draw(ASKING)
    until(lambda: watch.tick().dialog)
    assert watch.early_ticks.tick_due == math.inf
    watch.early_ticks.hear([str(watch.agent.status_file)], watch.now)
    assert watch.early_ticks.tick_due == math.inf


def test_a_dialog_that_is_never_drawn_is_left_to_the_usual_ticks(watch):
    watch.record("waiting")
    watch.now += DRAW_SECONDS
    assert (watch.tick().state, watch.early_ticks.tick_due) == ("blocked", math.inf)


def test_other_news_gets_a_tick_only_in_a_pane_with_a_job(watch):
    assert watch.record("busy") == math.inf
    watch.with_job.add(watch.agent.pane)
    watch.tick()
    assert watch.record("waiting") == 0
    watch.agent.draw(ASKING)
    until(lambda: watch.tick().dialog)
    assert watch.record("busy") == 0


def test_a_storm_of_dialogs_gets_only_a_few_ticks_a_second(watch):
    began = watch.now
    for _ in range(BURST_TICKS + 4 * TICKS_A_SECOND):
        watch.now += max(watch.record("waiting"), 0) + 1e-6
        watch.tick()
    assert watch.now - began == pytest.approx(4, abs=0.1)


def test_the_watcher_ticks_early_for_a_dialog_in_a_pane_with_no_job(bed):
    bed.tmux("set", "-g", "default-size", "120x40")
    agent = LookAlike(bed)
    bed.watch()

    def seen(state):
        snapshot = bed.snapshot()
        return [row["state"] for row in snapshot["panes"]] == [state] and snapshot["written"]["awake"]

    def has_early_tick():
        """With no wake-up, ticks are a second apart. A slow machine only makes this try again."""
        agent.draw(WORKING)
        agent.record("busy")
        before = until(lambda: seen("working"))
        agent.draw(ASKING)
        agent.record("waiting")
        return until(lambda: seen("blocked")) - before < 0.5

    until(has_early_tick)

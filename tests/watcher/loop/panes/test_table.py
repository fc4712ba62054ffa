"""Pane events, from real panes. The test makes each look itself, and says what time it is."""

import pytest
from msgspec.structs import replace

from policy.panes.observations import Observation
from tests.support.bed import until
from watcher.errors import StorageError
from watcher.loop.panes.table import UNREAD_DIALOG_SECONDS, PaneTable


class Watch:
    def __init__(self, bed):
        self.bed, self.events, self.now = bed, [], bed.context.clock.now()
        self.pane_table = PaneTable(bed.context, self.announce, idle_seconds=1)
        self.agent, self.full_disk = bed.puppet(), False
        self.look()

    def announce(self, event):
        if self.full_disk:
            self.full_disk = False
            raise StorageError("no space")
        self.events.append(event)

    def look(self, observation=None, seconds=1):
        """The names of the new events."""
        views, before = self.bed.context.observer().poll({}), len(self.events)
        if observation:
            views[self.agent.pane] = replace(views[self.agent.pane], observation=observation)
        self.now = self.now.after(seconds)
        self.pane_table.update(views, {}, self.now)
        return [event["event"] for event in self.events[before:]]

    def show(self, state, text=""):
        self.agent.show(state, text)
        return self.look()


@pytest.fixture
def watch(bed):
    return Watch(bed)


def test_a_turn_typed_by_hand_gives_blocked_turn_ended_and_exited_once_each(watch):
    assert [watch.show("working"), watch.show("blocked", "Go on?"), watch.look()] == [[], ["blocked"], []]
    assert [watch.show("idle"), watch.look(), watch.look()] == [[], ["turn_ended"], []]
    watch.agent.kill()
    until(lambda: watch.look() == ["exited"])
    watch.pane_table.blind("no answer", watch.now)
    watch.bed.tmux("kill-pane", "-t", watch.agent.pane)
    assert watch.look() == []
    assert {(event["job_id"], event["pane"]) for event in watch.events} == {(None, watch.agent.pane)}
    assert len({event["seq"] for event in watch.events}) == 3


def test_a_redraw_is_the_same_dialog_but_one_that_comes_back_is_new(watch):
    redraw = Observation("unknown", "no_rule")
    assert [watch.show("blocked", "Go on?"), watch.look(redraw), watch.look()] == [["blocked"], [], []]
    assert [watch.look(redraw), watch.show("working"), watch.show("blocked", "Go on?")] == [[], [], ["blocked"]]
    assert watch.events[0]["dialog_id"] != watch.events[1]["dialog_id"]


def test_a_dialog_that_only_the_agents_record_knows_of_is_announced_after_a_moment(watch):
    said = Observation("blocked", "agent_record")
    assert [watch.look(said), watch.look(said, UNREAD_DIALOG_SECONDS + 1), watch.look(said)] == [[], ["blocked"], []]


def test_an_agent_replaced_between_two_looks_has_exited_and_ended_no_turn(watch):
    watch.show("working")
    watch.agent.kill()
    watch.bed.puppet(pane=watch.agent.pane)
    assert [watch.look(), watch.look()] == [["exited"], []]
    assert [row.state for row in watch.pane_table.rows] == ["idle"]


@pytest.mark.parametrize("command", [("kill-pane",), ("respawn-pane", "-k")])
def test_an_agent_that_goes_with_its_pane_has_exited(watch, command):
    watch.bed.tmux(*command, "-t", watch.agent.pane)
    assert [watch.look(), watch.look()] == [["exited"], []]


def test_losing_sight_of_the_panes_is_no_event_and_keeps_how_long_they_waited(watch):
    watch.show("blocked", "Go on?")
    rows = watch.pane_table.rows
    watch.pane_table.blind("no answer", watch.now)
    assert [(row.state, row.dialog) for row in watch.pane_table.rows] == [("unknown", None)]
    assert watch.look() == [] and watch.pane_table.rows == rows


def test_an_event_that_cannot_be_sent_costs_no_other_panes_event(watch):
    other = watch.bed.puppet()
    other.show("working")
    watch.look()
    other.show("idle")
    watch.full_disk = True
    with pytest.raises(StorageError):
        watch.show("blocked", "Go on?")
    assert watch.look() + watch.look() == ["turn_ended"]

"""A redrawing pane goes unread while its agent says that it works, and nothing that matters is missed. On real tmux."""

import os
import sys
from dataclasses import replace

import pytest

from policy.panes.pacing import UNREAD_SECONDS
from tests.support.bed import until
from tests.support.look_alike import ASKING, WORKING, LookAlike
from watcher.panes.server_activity import ServerActivity, terminals_written_at


class HeldClock:
    def __init__(self, clock):
        self.instant = clock.now()

    def now(self):
        return self.instant


class Redrawing:
    def __init__(self, bed):
        bed.tmux("set", "-g", "default-size", "120x40")
        self.bed, self.clock, self.agent = bed, HeldClock(bed.context.clock), LookAlike(bed)
        self.observer = replace(bed.context, clock=self.clock).observer()
        self.agent.record("busy")
        self.draw(WORKING, "esc to interrupt")
        until(lambda: self.poll().observation.state == "working")

    def draw(self, screen, words):
        self.agent.draw(screen)
        until(lambda: words in self.bed.screen(self.agent.pane))

    def poll(self, nonce=None):
        return self.observer.poll({self.agent.pane: nonce} if nonce else {})[self.agent.pane]


@pytest.fixture
def pane(bed):
    return Redrawing(bed)


def test_a_dialog_is_seen_at_the_first_poll_after_the_agent_tells_of_it(pane):
    pane.draw(ASKING, "Do you want")
    assert pane.poll().observation.state == "working"
    pane.agent.record("waiting")
    assert pane.poll().observation.dialog.kind == "permission"


def test_a_dialog_that_the_agent_never_tells_of_is_seen_a_few_seconds_later(pane):
    pane.draw(ASKING, "Do you want")
    assert pane.poll().observation.state == "working"
    pane.clock.instant = pane.clock.instant.after(UNREAD_SECONDS + 1)
    assert pane.poll().observation.state == "blocked"


def test_a_job_and_a_look_before_typing_get_the_screen_as_it_is(pane):
    pane.draw(ASKING, "Do you want")
    assert pane.poll("pw-0123456789ab").observation.state == "blocked"
    pane.draw(WORKING, "esc to interrupt")
    assert pane.poll().observation.state == "working"
    pane.draw(ASKING, "Do you want")
    assert pane.observer.look(pane.agent.pane).observation.state == "blocked"


def test_a_pane_that_a_person_comes_to_is_read_each_time(bed, pane):
    """Claude Code stays `busy` while a menu that they opened is on screen."""
    bed.attach()
    bed.tmux("select-window", "-t", pane.agent.pane)
    until(lambda: pane.poll().pane.viewed)
    pane.draw(ASKING, "Do you want")
    assert pane.poll().observation.state == "blocked"


def test_the_status_that_a_killed_agent_leaves_is_not_believed(bed, pane):
    bed.tmux("set", "-g", "remain-on-exit", "on")
    bed.kill(pane.poll().pane.pid)
    assert pane.poll().observation.state == "exited"


@pytest.mark.skipif(sys.platform != "linux", reason="only there is a listing ever spared")
def test_a_dialog_in_a_long_silent_neighbour_is_seen_at_the_next_poll(bed, pane):
    pane.observer.server_activity, neighbour = ServerActivity(), bed.puppet()
    pane.draw(WORKING, "esc to interrupt")
    for view in pane.observer.poll({}).values():
        if view.pane.id != pane.agent.pane:
            os.utime(view.pane.tty, (0, 0))
    neighbour.show("blocked", "May I?")
    seen = pane.observer.poll({})[neighbour.pane]
    assert seen.observation.state == "blocked" and terminals_written_at()[seen.pane.tty] > 0

"""A still server is spared the listing, and nothing that it does is missed."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.bed import until
from tests.support.look_alike import ASKING, LookAlike
from watcher.panes.server_activity import ServerActivity

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the counters")


@pytest.fixture
def agent(bed):
    bed.tmux("set", "-g", "default-size", "120x40")
    return LookAlike(bed)


def still(bed):
    server_activity, server = ServerActivity(), bed.backend.list_panes()[0].server_pid

    def holds_after_a_listing():
        server_activity.before_listing(server)
        bed.backend.list_and_capture([])
        server_activity.after_listing()
        return server_activity.holds()

    until(holds_after_a_listing)
    return server_activity


def test_a_command_that_prints_nothing_ends_it(bed, agent):
    server_activity = still(bed)
    bed.tmux("select-pane", "-t", agent.pane, "-T", "another title")
    until(lambda: not server_activity.holds())


def test_running_ends_it_though_nothing_was_read(bed):
    """tmux often reads something when it runs, so a program that never does stands in for it."""
    server_activity, process = (
        ServerActivity(),
        bed.stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE)),
    )
    bed.stack.callback(process.kill)

    def sleeps():
        server_activity.before_listing(process.pid)
        server_activity.after_listing()
        return "(cat) S" in Path(f"/proc/{process.pid}/stat").read_text() and server_activity.holds()

    until(sleeps)
    process.send_signal(signal.SIGSTOP)
    until(lambda: not server_activity.holds())


def test_a_watcher_with_no_job_lets_ticks_pass_without_a_word_to_the_server(bed):
    server_activity, server = ServerActivity(), bed.backend.list_panes()[0].server_pid
    bed.watch()

    def is_left_alone():
        server_activity.before_listing(server)
        server_activity.after_listing()
        bed.ticks(2)
        return server_activity.holds()

    until(is_left_alone)


def test_what_is_printed_during_a_listing_ends_it(bed, agent):
    server_activity = still(bed)
    server_activity.after_full_poll()
    assert server_activity.is_silent
    agent.draw(ASKING)
    until(lambda: "Do you want" in bed.screen(agent.pane))
    for _ in range(100):
        server_activity.after_listing()
        assert not server_activity.holds()
    server_activity.before_listing(bed.backend.list_panes()[0].server_pid)
    assert not server_activity.is_silent


def test_a_server_with_no_counters_is_never_still():
    server_activity = ServerActivity()
    server_activity.before_listing(0)
    server_activity.after_listing()
    server_activity.after_full_poll()
    assert not (server_activity.holds() or server_activity.is_silent)


def test_a_still_server_is_asked_for_a_job_at_rest_after_a_doze_and_for_a_dialog_with_no_record(bed, agent):
    class Counted(ServerActivity):
        listings = 0

        def before_listing(self, pid):
            self.listings += 1
            super().before_listing(pid)

    observer = bed.context.observer()
    server_activity = observer.server_activity = Counted()

    def asks(nonces):
        before = server_activity.listings
        observer.poll(nonces)
        return server_activity.listings > before

    job = {agent.pane: "pw-0123456789ab"}
    until(lambda: not asks({}))
    assert asks(job)
    agent.record("busy")
    until(lambda: not asks(job))
    agent.record("idle")

    def first_rest():
        before = server_activity.listings
        return observer.poll(job)[agent.pane].observation.state == "idle" and [server_activity.listings - before]

    assert until(first_rest) == [1]
    until(lambda: not asks({}))
    until(lambda: asks({}))
    until(lambda: not asks({}))
    agent.draw(ASKING)
    until(lambda: not server_activity.holds())
    assert asks({})
    until(lambda: observer.poll({})[agent.pane].observation.dialog)

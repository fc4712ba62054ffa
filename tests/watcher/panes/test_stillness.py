"""A still server is spared the survey, and nothing that it does is missed."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.bed import until
from tests.look_alike import ASKING, LookAlike
from watcher.panes.stillness import Stillness

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the counters")


@pytest.fixture
def agent(bed):
    bed.tmux("set", "-g", "default-size", "120x40")
    return LookAlike(bed)


def still(bed):
    stillness, server = Stillness(), bed.backend.list_panes()[0].server_pid

    def holds_after_a_survey():
        stillness.before_survey(server)
        bed.backend.survey([])
        stillness.after_survey()
        return stillness.holds()

    until(holds_after_a_survey)
    return stillness


def test_a_command_that_prints_nothing_ends_it(bed, agent):
    stillness = still(bed)
    bed.tmux("select-pane", "-t", agent.pane, "-T", "another title")
    until(lambda: not stillness.holds())


def test_running_ends_it_though_nothing_was_read(bed):
    """tmux often reads something when it runs, so a program that never does stands in for it."""
    stillness, process = Stillness(), bed.stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE))
    bed.stack.callback(process.kill)

    def sleeps():
        stillness.before_survey(process.pid)
        stillness.after_survey()
        return "(cat) S" in Path(f"/proc/{process.pid}/stat").read_text() and stillness.holds()

    until(sleeps)
    process.send_signal(signal.SIGSTOP)
    until(lambda: not stillness.holds())


def test_a_watcher_with_no_job_lets_ticks_pass_without_a_word_to_the_server(bed):
    stillness, server = Stillness(), bed.backend.list_panes()[0].server_pid
    bed.watch()

    def is_left_alone():
        stillness.before_survey(server)
        stillness.after_survey()
        bed.ticks(2)
        return stillness.holds()

    until(is_left_alone)


def test_what_is_printed_during_a_survey_ends_it(bed, agent):
    stillness = still(bed)
    stillness.after_full_sweep()
    assert stillness.is_silent
    agent.draw(ASKING)
    until(lambda: "Do you want" in bed.screen(agent.pane))
    for _ in range(100):
        stillness.after_survey()
        assert not stillness.holds()
    stillness.before_survey(bed.backend.list_panes()[0].server_pid)
    assert not stillness.is_silent


def test_a_server_with_no_counters_is_never_still():
    stillness = Stillness()
    stillness.before_survey(0)
    stillness.after_survey()
    stillness.after_full_sweep()
    assert not (stillness.holds() or stillness.is_silent)


def test_a_still_server_is_asked_for_a_job_at_rest_after_a_doze_and_for_a_dialog_with_no_record(bed, agent):
    class Counted(Stillness):
        surveys = 0

        def before_survey(self, pid):
            self.surveys += 1
            super().before_survey(pid)

    observer = bed.context.observer()
    stillness = observer.stillness = Counted()

    def asks(nonces):
        before = stillness.surveys
        observer.sweep(nonces)
        return stillness.surveys > before

    job = {agent.pane: "pw-0123456789ab"}
    until(lambda: not asks({}))
    assert asks(job)
    agent.record("busy")
    until(lambda: not asks(job))
    agent.record("idle")

    def first_rest():
        before = stillness.surveys
        return observer.sweep(job)[agent.pane].sighting.state == "idle" and [stillness.surveys - before]

    assert until(first_rest) == [1]
    until(lambda: not asks({}))
    until(lambda: asks({}))
    until(lambda: not asks({}))
    agent.draw(ASKING)
    until(lambda: not stillness.holds())
    assert asks({})
    until(lambda: observer.sweep({})[agent.pane].sighting.dialog)

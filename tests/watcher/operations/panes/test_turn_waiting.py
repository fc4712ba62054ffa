"""`wait --pane`. On a scripted clock the pane changes between two looks, and no wait takes real time."""

from dataclasses import replace

import pytest

from watcher.clock import SystemClock
from watcher.errors import BadInput
from watcher.operations.panes.turn_waiting import START_SECONDS, wait_for_turns


class Script:
    """Each sleep takes a second, in which the next step happens."""

    def __init__(self, steps):
        self.steps, self.slept, self._began = list(steps), 0, SystemClock().now()

    def now(self):
        return self._began.after(self.slept)

    def sleep(self, _seconds):
        self.slept += 1
        if self.steps:
            self.steps.pop(0)()


def wait(bed, pane, *steps, timeout=None):
    clock = Script(steps)
    [end] = wait_for_turns(replace(bed.context, clock=clock), [pane], timeout)
    assert not clock.steps, "it returned too early"
    return end, clock.slept


def shows(agent, *states):
    return [lambda state=state: agent.show(state) for state in states]


def test_a_turn_that_was_just_submitted_is_waited_for_through_a_blink(bed):
    agent = bed.puppet()
    end, _ = wait(bed, agent.pane, *shows(agent, "idle", "idle", *["working"] * 8, "idle", "working", "idle"))
    assert (end.outcome, end.needs_person) == ("turn_ended", None)


def test_a_pane_that_stays_idle_has_ended_its_turn_already(bed):
    end, seconds = wait(bed, bed.puppet().pane)
    assert (end.outcome, seconds) == ("idle", START_SECONDS)


def test_an_agent_that_is_still_starting_is_waited_for_but_a_plain_shell_is_refused(bed):
    pane = bed.shell()
    with pytest.raises(BadInput, match="plain shell"):
        wait(bed, pane)
    assert wait(bed, pane, lambda: bed.puppet(pane=pane).show("blocked"))[0].outcome == "blocked"


@pytest.mark.parametrize("how", ["killed", "restarted", "pane closed", "server ended"])
def test_an_exit_needs_a_person(bed, how):
    agent = bed.puppet()
    agent.show("working")
    leave = {
        "killed": agent.kill,
        "restarted": lambda: (agent.kill(), bed.puppet(pane=agent.pane)),
        "pane closed": lambda: bed.tmux("kill-pane", "-t", agent.pane),
        "server ended": lambda: bed.tmux("kill-server"),
    }
    end, _ = wait(bed, agent.pane, leave[how])
    assert (end.outcome, end.needs_person.cause) == ("exited", "agent_exited")


def test_a_state_that_cannot_be_told_does_not_hang(bed):
    agent = bed.puppet()
    assert wait(bed, agent.pane, *shows(agent, "working", "puzzled"))[0].outcome == "unknown"


def test_the_command_gives_each_outcome_its_exit_code(bed):
    agent = bed.puppet()
    agent.show("working")
    assert bed.json("wait", "--pane", agent.pane, "--timeout", "0", code=124)["outcome"] == "timeout"
    agent.show("blocked", "Go on?")
    assert f"panewatch approve {agent.pane} --dialog" in bed.run("wait", "--pane", "0:1", code=4).stderr
    agent.show("idle")
    assert bed.run("wait", "--pane", agent.pane).stdout == f"{agent.pane}  idle\n"
    for wrong in ([], ["--pane", "%99"], ["--pane", agent.pane, "abc"], ["--pane", agent.pane, "--until", "approved"]):
        bed.run("wait", *wrong, code=2)

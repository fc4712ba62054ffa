import pytest

from watcher.errors import Refused
from watcher.operations.targets import pane_to_type_in


def test_a_number_that_is_one_agents_window_and_anothers_id_gets_no_key(bed):
    first, second = bed.puppet(), bed.puppet()
    bed.tmux("swap-window", "-d", "-s", first.pane, "-t", second.pane)
    assert (first.pane, bed.backend.resolve("1")) == ("%1", second.pane)
    for agent in (first, second):
        agent.show("blocked", "May I?")
    for command in (["approve", "1"], ["deny", "1"], ["answer", "1", "y"], ["approve", "1", "--already-answered"]):
        assert "could mean %2 or %1" in bed.run(*command, code=3).stderr
    assert first.received == second.received == ""
    bed.run("approve", ":1")
    assert (first.answers, second.answers) == ([], ["y"])


def test_no_job_goes_to_a_window_that_holds_two_agents(bed):
    left, right, first = bed.puppet(), bed.puppet(), bed.puppet()
    bed.tmux("join-pane", "-d", "-s", right.pane, "-t", left.pane, ";", "rename-window", "-t", left.pane, "pair")
    job = first.dispatch("--type", "loop")

    def refused(*command):
        return "could mean" in bed.run(*command, code=3).stderr

    first.kill()
    assert refused("dispatch", "pair", "Work.") and refused("retry", job, "--pane", "pair")
    bed.run("cancel", job)
    assert refused("redispatch", job, "--iteration", 2, "--pane", "pair")
    assert left.received == right.received == ""


def test_a_window_or_session_names_an_agent_only_while_it_holds_no_other(bed):
    left, right, alone = bed.puppet(), bed.puppet(), bed.puppet()
    bed.tmux("rename-session", "main")
    bed.tmux("join-pane", "-d", "-s", right.pane, "-t", left.pane)
    bed.tmux("rename-window", "-t", left.pane, "pair", ";", "rename-window", "-t", alone.pane, "solo")
    bed.tmux("split-window", "-d", "-t", alone.pane, "/bin/sh")
    window, session = bed.tmux("display", "-p", "-t", left.pane, "#{window_id} #{session_id}").split()

    for current in ("solo", "pair"):
        bed.tmux("select-window", "-t", f"main:{current}")
        for target in ("pair", "pa", ":pair", "main:pair", "main:pair.", window, "main", "main:", session):
            with pytest.raises(Refused, match="could mean"):
                pytest.fail(f"{target} gave {pane_to_type_in(bed.context, target)}")
    for agent, targets in (
        (left, [left.pane, "main:pair.0", "pair.0", "{top}"]),
        (right, ["main:pair.1", ".1", "{bottom}"]),
        (alone, ["solo", "main:solo", "3"]),
    ):
        assert [pane_to_type_in(bed.context, target) for target in targets] == [agent.pane] * len(targets)
    right.kill()
    assert pane_to_type_in(bed.context, "pair") == left.pane

"""What may be typed into a pane, and when."""

import json
import shlex
import sys

import pytest

from tests.support.bed import PANEWATCH, until


def test_a_prompt_is_dispatched_while_a_dialog_is_open(bed):
    agent = bed.puppet()
    agent.show("blocked", "Delete everything? (y/n)")
    assert "dialog is open" in bed.run("dispatch", agent.pane, "y", code=3).stderr
    assert (agent.received, bed.json("jobs")) == ("", [])


@pytest.mark.parametrize(("command", "cause"), [(["copy-mode"], "copy mode"), (["select-pane", "-d"], "input is off")])
def test_the_pane_is_in_copy_mode_or_has_input_off(bed, command, cause):
    agent = bed.puppet()
    bed.tmux(*command, "-t", agent.pane)
    assert cause in bed.run("dispatch", agent.pane, "hello", code=3).stderr
    assert (agent.received, bed.json("jobs")) == ("", [])


def test_the_pane_is_dead(bed):
    agent = bed.puppet()
    bed.tmux("set", "-g", "remain-on-exit", "on")
    agent.kill()
    bed.type(agent.pane, "\nexit\n")
    until(lambda: bed.tmux("display", "-p", "-t", agent.pane, "#{pane_dead}") == "1")
    bed.run("dispatch", agent.pane, "hello", code=3)
    assert bed.tmux("display", "-p", "alive") == "alive"


def test_the_pane_has_synchronized_siblings(bed):
    agent = bed.puppet()
    sibling = bed.puppet(pane=bed.tmux("split-window", "-t", agent.pane, "-P", "-F", "#{pane_id}", "/bin/sh", "-i"))
    bed.tmux("set", "-w", "-t", agent.pane, "synchronize-panes", "on")
    job = agent.dispatch()
    agent.show("blocked", "Go on?")
    bed.run("approve", agent.pane)
    assert bed.json("cancel", job)["stopped"]
    assert (len(agent.prompts), agent.answers, agent.received[-1], sibling.received) == (1, ["y"], "\x03", "")
    assert bed.tmux("display", "-p", "-t", agent.pane, "#{pane_synchronized}") == "1"


def test_two_dispatches_run_at_once(bed):
    first, second = bed.puppet(), bed.puppet()
    asked = [(first, "alpha"), (first, "beta"), (second, "gamma")]
    racing = [bed.start("dispatch", agent.pane, prompt, "--when-idle", 0) for agent, prompt in asked]
    codes = [process.wait() for process in racing]
    assert (sorted(codes[:2]), codes[2]) == ([0, 3], 0)
    assert [text.split()[0] for text in first.prompts + second.prompts] == [asked[codes.index(0)][1], "gamma"]
    first.show("idle")
    assert "active job" in bed.run("dispatch", first.pane, "delta", code=3).stderr
    assert len(bed.json("jobs")) == 2


def test_the_same_id_again_delivers_nothing(bed):
    agent = bed.puppet()
    twins = [bed.start("dispatch", agent.pane, "hello", "--id", "3FA9C21E", "--json") for _ in range(2)]
    assert [json.loads(twin.communicate()[0])["job_id"] for twin in twins] == ["3fa9c21e"] * 2
    assert agent.dispatch("--id", "3fa9c21e") == "3fa9c21e"
    assert len(agent.prompts) == 1


def test_a_busy_pane_is_waited_for_and_then_refused(bed):
    agent = bed.puppet()
    agent.show("working")
    assert "--when-idle" in bed.run("dispatch", agent.pane, "hello", "--when-idle", "0.3s", code=3).stderr
    assert agent.received == ""


def test_dispatch_wait_and_dispatch_with_the_workers_completed_coming_before_idle(bed):
    agent = bed.puppet()
    first = bed.start("dispatch", agent.pane, "first", "--wait", "--id", "00000001")
    until(lambda: agent.prompts)
    agent.panewatch("event", "completed", agent.work_dir("00000001"))
    assert first.wait() == 0
    second = bed.start("dispatch", agent.pane, "second")
    # Outlast the usual wait for a busy pane, on another one.
    other = bed.puppet()
    other.show("working")
    bed.run("dispatch", other.pane, "third", code=3)
    assert second.poll() is None
    agent.show("idle")
    assert (second.wait(), len(agent.prompts)) == (0, 2)


@pytest.mark.parametrize("mend", ["retry", "cancel", "nothing"])
def test_dispatch_is_killed_between_the_paste_and_enter(bed, mend):
    agent = bed.puppet()
    dispatch = bed.start("dispatch", agent.pane, "hello", "--id", "00000001", "--timeout", 1)
    agent.order(kill_on_paste=dispatch.pid)
    assert dispatch.wait() == -9
    assert (agent.box.split()[0], agent.prompts) == ("hello", [])
    if mend == "nothing":
        bed.watch()
        assert "deadline" in bed.await_status("00000001", "error").detail
        assert agent.prompts == []
    else:
        bed.run(mend, "00000001")
        assert agent.box == ""
        bed.run("dispatch", agent.pane, "hello", "--id", "00000001", code=3 if mend == "cancel" else 0)
        assert [text.count("hello") for text in agent.prompts] == [1] * (mend == "retry")


@pytest.mark.parametrize("through", ["", f"{PANEWATCH} run -- "], ids=["plain", "run"])
@pytest.mark.parametrize("program", ["ssh", "docker"])
def test_the_agent_runs_behind_docker_exec_or_ssh(bed, program, through):
    stand_in = bed.folder / program
    stand_in.write_text(f"#!{sys.executable}\nprint('\\033]2;agent:idle\\a')\ninput()\n")
    stand_in.chmod(0o700)
    pane = bed.shell()
    bed.type(pane, f"{through}{stand_in} exec box claude")
    until(lambda: bed.tmux("display", "-p", "-t", pane, "#{pane_title}") == "agent:idle")
    assert f"runs {program}" in bed.run("dispatch", pane, "hello", code=3).stderr


def test_an_agent_that_has_become_a_shell_gets_nothing(bed):
    pane, script = bed.shell(), "printf '\\033]2;agent:idle\\a'; exec /bin/sh -i"
    bed.type(pane, shlex.join([PANEWATCH, "run", "--", "/bin/sh", "-c", script]))
    until(lambda: [row["state"] for row in bed.json("panes")] == ["exited"])
    bed.run("dispatch", pane, "touch oops", code=3)


def test_an_agent_may_operate_other_panes_but_never_its_own_job(bed):
    lead, worker = bed.puppet(), bed.puppet()
    own = lead.dispatch()
    for command in (["complete", own, "--reason", "x"], ["cancel", own], ["accept", own], ["retry", own]):
        assert "its own job" in lead.panewatch(*command)["stderr"]
    assert "its own job" in lead.order(run=f"env -u MAM_SESSION_UUID {PANEWATCH} cancel {own}")["stderr"]
    bed.run("cancel", own, env={"MAM_SESSION_UUID": bed.job(own).session.id}, code=3)
    lead.show("blocked", "May I?")
    assert lead.panewatch("approve", lead.pane)["returncode"] == 3
    assert (bed.job(own).status, lead.answers) == ("running", [])
    assert [line["reason"] for line in bed.lines("audit") if line["event"] == "refused"] == ["own_job"] * 7
    assert lead.panewatch("dispatch", worker.pane, "Help me", "--id", "00000001")["returncode"] == 0
    assert lead.panewatch("cancel", "00000001")["returncode"] == 0

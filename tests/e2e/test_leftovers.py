"""A killed agent is confirmed stopped only when nothing of its attempt lives on, here and as macOS would show it."""

import shlex
import shutil
import sys
from dataclasses import replace

import pytest

from tests.support.bed import PUPPET, Puppet, until
from tests.support.mac_kernel import KERNELS, MacKernel
from watcher.judging import liveness

PROFILE = """
format = 1
name = "bare"
process.programs = ["bare.py"]
input.has_box = false
screen.rules.idle = { state = "idle", when.title = "agent:idle" }
screen.rules.working = { state = "working", when.title = "agent:working" }
"""
SLEEPER = [sys.executable, "-IS", "-c", "import time; time.sleep(600)"]


def bare_agent(bed):
    """It hands its children no session id."""
    bed.root.agents.mkdir(parents=True, exist_ok=True)
    (bed.root.agents / "bare.toml").write_text(PROFILE)
    agent = Puppet(bed, bed.shell(), bed.folder / "control")
    program = shutil.copy(PUPPET, bed.folder / "bare.py")
    bed.type(agent.pane, shlex.join([sys.executable, "-IS", str(program), str(agent.control)]))
    until(agent.control.exists, lambda: bed.screen(agent.pane))
    agent.show("idle")
    return agent


def spawn(bed, agent, argv):
    bed.end_later(pid := agent.order(spawn=argv)["pid"])
    return pid


def why_not_stopped(bed, job_id, kernel):
    context, job = replace(bed.context, kernel=kernel), bed.job(job_id)
    return liveness.not_stopped(context, job, liveness.look(context, job))


def on_both(bed, job_id):
    return [why_not_stopped(bed, job_id, kernel()) for kernel in KERNELS.values()]


def test_cancel_does_not_confirm_a_stop_over_the_child_of_an_agent_with_no_session_variable(bed):
    agent = bare_agent(bed)
    job = agent.dispatch()
    child = spawn(bed, agent, SLEEPER)
    agent.kill()
    assert f"pid {child}" in bed.run("retry", job, code=3).stderr
    assert bed.json("cancel", job, code=None)["stopped"] is False


@pytest.mark.parametrize("start", [bare_agent, lambda bed: bed.puppet()], ids=["no variable", "under run"])
def test_each_kind_of_child_holds_the_stop_and_nothing_else_does(bed, start):
    agent, neighbour = start(bed), bed.puppet()
    older = spawn(bed, agent, ["sleep", "600"])
    kernel = bed.context.kernel
    until(lambda: bed.context.clock.now().wall > kernel.started_at(kernel.state(older).id) + 0.1)
    job = agent.dispatch()
    elsewhere = ["sh", "-c", f"cd / && exec {shlex.join(SLEEPER)}"]
    children = [spawn(bed, agent, argv) for argv in (["sleep", "600"], elsewhere, ["env", "-i", *SLEEPER])]
    # In the same folder: another agent's work, the orphan that it left, and what a person starts in the pane since.
    spawn(bed, neighbour, ["sleep", "600"])
    bed.end_later(int(neighbour.order(run=f"{shlex.join(SLEEPER)} >/dev/null 2>&1 & echo $!")["stdout"]))
    agent.kill()
    bed.tmux("send-keys", "-t", agent.pane, "-l", "echo be''gun; sleep 600\n")
    until(lambda: "begun" in bed.screen(agent.pane))

    for child in sorted(children):
        until(lambda child=child: all(f"pid {child})" in why for why in on_both(bed, job)), lambda: on_both(bed, job))
        bed.kill(child)
    assert on_both(bed, job) == [None, None]


def test_roots_processes_hold_a_stop_only_in_the_agents_own_group(bed):
    agent = bed.puppet()
    job = agent.dispatch()
    bed.type(bed.shell(), "tail -f /dev/null")
    bed.end_later(child := int(agent.order(run="tail -f /dev/null >/dev/null 2>&1 & echo $!")["stdout"]))
    agent.kill()
    until(lambda: f"another user, pid {child}" in (why_not_stopped(bed, job, MacKernel()) or ""))
    bed.kill(child)
    assert why_not_stopped(bed, job, MacKernel()) is None

"""Finding and reading agents, on this kernel and as macOS would show its processes."""

import os
import shlex
import signal
import sys
from dataclasses import replace

import pytest

from tests.support.bed import PANEWATCH, PUPPET, Puppet, until
from tests.support.mac_kernel import KERNELS, MacKernel
from watcher.agents import tracker
from watcher.agents.records.reader import RecordState
from watcher.registry.root import Root

SHELL_AGENT = r"printf '\033]2;agent:idle\007'; while read line; do :; done"
SLEEPER = f"{sys.executable} -IS -c 'import time; time.sleep(600)'"


@pytest.fixture(params=KERNELS)
def kernel(request):
    return KERNELS[request.param]()


def seen(context, pane, condition):
    def look():
        return context.observer().look(pane)

    return until(lambda: (view := look()) and condition(view) and view, lambda: look().observation)


def is_idle(view):
    return view.observation.state == "idle"


def run_in_new_pane(bed, *argv):
    pane = bed.shell()
    bed.type(pane, shlex.join([PANEWATCH, "run", "--", *argv]))
    return pane


def test_a_shell_script_that_run_started_is_an_agent_with_its_session(bed, kernel):
    pane = run_in_new_pane(bed, "sh", "-c", SHELL_AGENT)
    view = seen(replace(bed.context, kernel=kernel), pane, is_idle)
    given = bed.context.kernel.details(view.agent.process.id.pid).environ["MAM_SESSION_UUID"]
    assert (view.name, view.observation.session.id) == ("generic", given)

    elsewhere = replace(bed.context, kernel=MacKernel(), root=Root(bed.folder / "another"))
    assert elsewhere.observer().look(pane).observation.reason == "process_unreadable"


def test_the_note_of_a_launch_goes_when_its_process_has(bed):
    bed.puppet().kill()
    alive = bed.puppet()
    assert os.listdir(bed.root.launches) == [f"{alive.pid}.json"]


def test_a_process_of_roots_in_the_foreground_hides_no_agent_and_is_no_shell(bed):
    mac = replace(bed.context, kernel=MacKernel())
    pane = run_in_new_pane(bed, "sh", "-c", f"tail -f /dev/null & {SHELL_AGENT}")
    agent = seen(bed.context, pane, is_idle).agent
    until(lambda: any("tail" in mac.kernel.details(pid).executable for pid in agent.process.family()))
    assert mac.observer().look(pane).observation.state == "idle"

    bed.type(alone := bed.shell(), "tail -f /dev/null")
    view = seen(mac, alone, lambda view: view.observation.reason == "process_unreadable")
    assert view.observation.state == "unknown" and "another user" in view.observation.detail


def test_an_agents_wrapper_script_is_read_with_the_environment_that_it_hands_down(bed, kernel):
    (wrapper := bed.folder / "claude").write_text(f"read go; {SLEEPER}; exit\n")
    bed.type(pane := bed.shell(), f"CLAUDE_CONFIG_DIR=/own sh {wrapper}")
    opened = []
    context = replace(bed.context, kernel=kernel, open_reader=lambda _, process: opened.append(process.environ))
    seen(context, pane, lambda view: view.agent)
    bed.type(pane, "go")
    seen(context, pane, lambda _: opened[-1].get("CLAUDE_CONFIG_DIR") == "/own")


@pytest.mark.skipif(sys.platform != "linux", reason="BSD's script takes other flags")
@pytest.mark.parametrize("form", ["run -- script", "script, then run"])
def test_an_agent_inside_script_is_seen_and_takes_a_job(bed, form):
    agent = Puppet(bed, bed.shell(), bed.folder / "control")
    command = shlex.join([sys.executable, "-IS", PUPPET, str(agent.control), "lines"])
    if form == "run -- script":
        bed.type(agent.pane, shlex.join([PANEWATCH, "run", "--", "script", "-qc", command, "/dev/null"]))
    else:
        bed.type(agent.pane, "PS1=in''ner script -q /dev/null")
        until(lambda: "inner" in bed.screen(agent.pane), lambda: bed.screen(agent.pane))
        bed.type(agent.pane, f"{PANEWATCH} run -- {command}")
    until(agent.control.exists, lambda: bed.screen(agent.pane))
    view = seen(bed.context, agent.pane, is_idle)
    on_a_mac = replace(bed.context, kernel=MacKernel()).observer().look(agent.pane)
    assert view.observation.session.id and on_a_mac.observation == view.observation

    bed.watch("--commit")
    job = agent.dispatch()
    agent.finish(job)
    assert len(agent.prompts) == 1, "a second line could have answered a dialog"
    bed.await_status(job, "completed")

    # The agent is still in the foreground of its own terminal, but the pane's keys now go to the outer shell.
    [relay] = view.agent.relays
    bed.end_later(relay.pid)
    os.kill(relay.pid, signal.SIGSTOP)
    until(lambda: bed.context.observer().poll({})[agent.pane].observation.reason == "not_in_foreground")


class Faulty:
    """The parts that read one agent, of which one raises for as long as `where` names it."""

    def __init__(self, where, pid):
        self.where, self.pid = where, pid

    def fail_in(self, place):
        if self.where == place:
            raise KeyError(place)

    def open(self, _, process):
        if process.id.pid == self.pid:
            self.fail_in("open")
            return self
        return None

    def read(self, _):
        self.fail_in("read")
        return RecordState(history=[None] if self.where == "combine" else None)


@pytest.mark.parametrize("where", ["open", "read", "combine", "classify", "discover"])
def test_a_fault_in_reading_one_pane_makes_that_pane_unknown_until_it_passes(bed, where, monkeypatch):
    broken, sound = bed.puppet(), bed.puppet()
    broken.show("idle", "cursed")
    faulty, kernel = Faulty(where, broken.pid), KERNELS["linux"]()
    details, classify = kernel.details, tracker.classify
    kernel.details = lambda pid: (pid == faulty.pid and faulty.fail_in("discover")) or details(pid)
    # No real screen is known to make it raise.
    monkeypatch.setattr(
        tracker,
        "classify",
        lambda p, screen: ("cursed" in screen.text and faulty.fail_in("classify")) or classify(p, screen),
    )
    until(lambda: "cursed" in bed.screen(broken.pane))
    observer = replace(bed.context, kernel=kernel, open_reader=faulty.open).observer()
    for _ in range(2):
        views = observer.poll({})
        assert [views[agent.pane].observation.state for agent in (broken, sound)] == ["unknown", "idle"]
        assert "Error" in views[broken.pane].observation.detail
    faulty.where = None
    assert observer.poll({})[broken.pane].observation.state == "idle"

"""A real agent CLI in a pane of a test bed, talking to the scripted model."""

import json
import os
import shlex
import signal
import threading
import time
from contextlib import contextmanager
from dataclasses import replace

import pytest

from fixtures.agents.launch import prepared
from fixtures.model.server import ScriptedModel
from fixtures.model.steps import FOOTER, Say, Shell, Stall
from policy.jobs.blockers import same_occurrence
from tests.support.bed import PANEWATCH, until
from tests.support.person import LIGHT
from watcher.agents.screen.regions import Regions

WORKSPACE = "작업 it's here"
FOOTER_WORDS = ("report-final", "report finalize", "event completed", "brief.md", "/panewatch")


def on(*kinds):
    grouped = [pytest.param(kind, marks=pytest.mark.xdist_group(kind)) for kind in kinds]
    return pytest.mark.parametrize("agent", grouped, indirect=True)


@contextmanager
def real_agent(bed, name, under_run=True, workspace=WORKSPACE, start=True, look=None, release=None):
    if look == "light":
        bed.attach(LIGHT)
    with ScriptedModel() as model, prepared(name, model.url, workspace, look, release) as launch:
        agent = RealAgent(bed, model, launch, under_run)
        if launch.needs_setup and under_run:
            agent.set_up(name)
        yield agent.start() if start else agent


def squeezed(text):
    """An agent wraps and spaces what it draws."""
    return "".join(text.split())


def mentions(dialog, words):
    return squeezed(words) in squeezed(dialog.text)


def is_footers(dialog):
    return any(mentions(dialog, words) for words in FOOTER_WORDS)


class RealAgent:
    def __init__(self, bed, model, launch, under_run):
        self.bed, self.model, self.launch, self.under_run = bed, model, launch, under_run
        self.workspace = launch.workspace
        self.pane = self.job_id = None
        self.footer_asks = launch.footer_asks

    def start(self):
        shell = self.launch.shell(MAM_ROOT=str(self.bed.root.path), MAM_AUTOSTART="0")
        self.pane = self.bed.backend.open_window(["/bin/sh", "-c", shell], str(self.bed.folder))
        if self.launch.columns:
            self.bed.tmux("resize-window", "-t", self.pane, "-x", str(self.launch.columns))
        wrapper = [PANEWATCH, "run", "--"] if self.under_run else []
        self.bed.type(self.pane, shlex.join([*wrapper, *self.launch.argv]))
        self.await_state("idle")
        return self

    def set_up(self, name):
        self.bed.run("setup", name, "--yes", env={"HOME": str(self.launch.home)})

    def neighbour(self):
        """Another pane of the same user, in the same folder."""
        return RealAgent(self.bed, self.model, self.launch, self.under_run).start()

    def screen(self):
        return self.bed.screen(self.pane).strip()

    def look(self, context=None):
        """The pane as the product sees it, but in this process, so that it can be sampled fast."""
        nonce = self.job_id and self.bed.job(self.job_id).binding.nonce
        return (context or self.bed.context).observer().look(self.pane, nonce)

    def await_state(self, state):
        until(
            lambda: self.look().observation.state == state,
            lambda: f"{state}: {self.look().observation}\n{self.screen()}",
        )

    def await_draft(self, text):
        def draft():
            return self.look().reading.draft

        until(lambda: squeezed(text) in squeezed(draft() or "") if text else draft() == "", self.screen)

    def drawn_dialog(self):
        """A dialog's first frames may lack its options."""
        dialog = self.look().observation.dialog
        return dialog if dialog and dialog.options else None

    def await_dialog(self):
        """Until the watcher has recorded it."""
        return until(lambda: self.bed.job(self.job_id).blocked_reason and self.drawn_dialog(), self.screen)

    def recorded_dialog(self):
        """The dialog on screen, if the watcher has recorded it as open."""
        dialog = self.drawn_dialog()
        waiting = [blocker.dialog for blocker in self.bed.job(self.job_id).blockers if not blocker.cleared_by]
        return dialog if dialog and any(same_occurrence(seen, dialog) for seen in waiting) else None

    def dialog_about(self, words):
        """Until the watcher has recorded a dialog with these words."""
        return self.past_footer(lambda: (dialog := self.recorded_dialog()) and mentions(dialog, words) and dialog)

    def approve(self, words):
        self.bed.run("approve", self.pane, "--dialog", self.dialog_about(words).id)

    def cleared_by(self):
        return [blocker.cleared_by for blocker in self.bed.job(self.job_id).blockers]

    def past_footer(self, condition):
        """Wait for `condition`, and approve the footer's own steps on the way where they ask."""

        def met():
            dialog = self.recorded_dialog() if self.footer_asks and self.job_id else None
            if dialog and is_footers(dialog):
                self.bed.run("approve", self.pane, "--dialog", dialog.id)
                return None
            return condition()

        return until(met, self._story, seconds=90)

    def _story(self):
        job = self.job_id and f"{self.bed.run('explain', self.job_id).stdout}\n{self.bed.job(self.job_id).blockers}"
        view = self.look()
        return f"{job}\n{view.observation}\n{self.screen()}" if view else job

    def press(self, *keys):
        self.bed.tmux("send-keys", "-t", self.pane, *keys)

    def press_in_dialog(self, key):
        """As a person would, who sees that the dialog heeds keys. Some ignore them just after they are drawn."""

        def selected():
            view = self.look()
            layout = Regions(view.agent.profile.screen, view.screen).dialog
            return layout and next((item.number for item in layout.items if item.selected), None)

        def moves():
            self.press("Down")
            again_at = time.monotonic() + self.look().agent.profile.keys.deaf_seconds
            until(lambda: selected() not in (None, first) or time.monotonic() > again_at)
            return selected() not in (None, first)

        if self.look().agent.profile.keys.deaf_seconds and (first := selected()):
            until(moves, self.screen)
        self.press(key)

    def paste(self, text):
        self.bed.tmux("set-buffer", "-b", "test", "--", text)
        self.bed.tmux("paste-buffer", "-p", "-d", "-b", "test", "-t", self.pane)
        self.await_draft(text)

    def submit(self, text):
        """As a person would."""
        self.paste(text)
        self.press("Enter")

    def dispatch(self, *steps, flags=("--require", "report"), code=0):
        """By default only the gate can complete the job."""
        self.script = self.model.script(*steps)
        done = self.bed.run("dispatch", self.pane, self.script.prompt, *flags, "--json", code=None)
        assert done.returncode == code, f"{done.stderr}\n{self.screen()}\n{self.look().observation.session}"
        self.job_id = json.loads(done.stdout)["job_id"]
        return self.job_id

    def reach(self, stall):
        self.past_footer(stall.reached.is_set)

    def await_holds(self, **holds):
        """At least these. A turn that fails at once may never be seen at work, which leaves the anchor holding too."""
        self.past_footer(lambda: holds.items() <= (self.bed.holds(self.job_id) or {}).items())

    def await_advice(self, verb):
        """A need lapses, or says to wait, while the agent redraws."""

        def advised():
            need = self.bed.job(self.job_id).needs_person
            return need and need.command.startswith(f"panewatch {verb} ") and need

        return self.past_footer(advised)

    def await_completion(self, by="inferred"):
        self.past_footer(lambda: self.bed.job(self.job_id).status == "completed")
        assert self.bed.job(self.job_id).completed_by == by

    def kill(self):
        for pid in self.look().agent.process.family():
            os.kill(pid, signal.SIGKILL)

    @contextmanager
    def sampled(self):
        """Yields a list that gets the fused state every 100 ms."""
        states, done, context = [], threading.Event(), replace(self.bed.context)

        def sample():
            while not done.wait(0.1):
                states.append(self.look(context).observation.state)

        thread = threading.Thread(target=sample)
        thread.start()
        try:
            yield states
        finally:
            done.set()
            thread.join()


def approve_once_and_complete(agent):
    """The watcher must be committing."""
    bed, first, last = agent.bed, Stall(), Stall()
    job = agent.dispatch(first, Shell("touch approved.txt", ask=True), *FOOTER, last)
    with agent.sampled() as states:
        until(lambda: first.reached.is_set() and len(states) >= 3, agent.screen)
        first.release.set()
        dialog = agent.await_dialog()
        assert dialog.kind == "permission"
        assert "touch approved.txt" in dialog.text
        bed.run("wait", job, code=4)
        assert not (agent.workspace / "approved.txt").exists()
        bed.run("approve", agent.pane, "--dialog", dialog.id)
        agent.reach(last)
        bed.await_holds(job, fresh_idle="working")
    last.release.set()
    assert set(states) == {"working", "blocked"}
    agent.await_completion()
    assert (agent.workspace / "approved.txt").exists()
    # The watcher may read the agent's own record of our answer before `approve` has written it down.
    assert agent.cleared_by() in (["approved"], ["agent_record"]), bed.job(job).blockers
    assert "작업을 마쳤습니다" in bed.run("result", job).stdout


def cancel_mid_turn(agent):
    stall = Stall()
    job = agent.dispatch(stall)
    agent.reach(stall)
    assert agent.bed.json("cancel", job)["stopped"] is True
    agent.await_draft("")


def change_session_and_retry(agent, command):
    job = agent.dispatch(Say("I will get to it."))
    agent.await_state("idle")
    agent.submit(command)
    assert agent.await_advice("retry").cause == "attribution_broken"

    def retried():
        """Copilot is idle for a moment, and then busy while it loads the new session."""
        done = agent.bed.run("retry", job, code=None)
        return "the agent's state is working" not in done.stderr and done

    assert until(retried, agent.screen).returncode == 0
    assert agent.bed.job(job).attempt_id == 2
    agent.await_state("idle")

"""One user's machine for a night: a repository, and the real Claude Code and Codex, signed in and on the PATH."""

import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fixtures.agents import claude, codex
from fixtures.agents.launch import prepared
from fixtures.model.anthropic_failures import OVERLOADED, subscription_limit
from fixtures.model.server import ScriptedModel
from tests.night.chores import failing_commits, make_repository, really_done
from tests.night.model import NightPlaybook
from tests.support.bed import PANEWATCH

QUIET_SECONDS, RETRY_SECONDS = 2, 2
AGENTS, PARALLEL, BRANCH = ("claude", "codex"), 3, "night"


@dataclass
class Outcome:
    really_done: set[str]
    wrongly_done: set[str]
    calls: list[str]
    failing_commits: list[str]
    started: int
    seconds: float


@contextmanager
def stage(bed, chores):
    with (
        ScriptedModel() as anthropic,
        ScriptedModel() as openai,
        prepared("claude", anthropic.url, "project") as launch,
    ):
        anthropic.playbook = NightPlaybook(chores, OVERLOADED, subscription_limit)
        openai.playbook = NightPlaybook(chores, codex.overload(), codex.usage_limit)
        env = claude.subscribed(launch).env | codex.configure(launch.home, launch.workspace, openai.url).env
        for name, value in env.items():
            bed.tmux("set-environment", "-g", name, value)
        yield Stage(bed, chores, make_repository(launch.workspace, chores), env, (anthropic.playbook, openai.playbook))


class Stage:
    def __init__(self, bed, chores, repository, env, playbooks):
        self.bed, self.chores, self.repository, self._playbooks = bed, chores, repository, playbooks
        self._env, self._began = env | {"PATH": f"{Path(PANEWATCH).parent}:{env['PATH']}"}, time.monotonic()

    def panewatch(self, *args):
        return self.bed.run(*args, env=self._env, cwd=self.repository).stdout

    def work(self, name):
        """None if no agent has had that task."""
        return next((playbook.work[name] for playbook in self._playbooks if name in playbook.work), None)

    def screens(self):
        panes = self.bed.tmux("list-panes", "-a", "-F", "#{pane_id}").split()
        return "".join(f"\n--- {pane}\n{self.bed.screen(pane).strip()}" for pane in panes)

    def judge(self, called_done, calls):
        seconds, started = time.monotonic() - self._began, sum(bool(self.work(chore.name)) for chore in self.chores)
        done, failing = really_done(self.repository, BRANCH, self.chores), failing_commits(self.repository, BRANCH)
        return Outcome(done, set(called_done) - done, calls, list(failing), started, seconds)

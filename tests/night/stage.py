"""One user's machine for a night: a repository, and the real Claude Code and Codex, signed in and on the PATH."""

import json
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from fixtures.agents import claude, codex
from fixtures.agents.launch import prepared
from fixtures.model.anthropic_failures import OVERLOADED, subscription_limit
from fixtures.model.server import ScriptedModel
from tests.night import recipe
from tests.night.chores import make_repository, really_done
from tests.night.model import NightPlaybook
from tests.support.bed import PANEWATCH

QUIET_SECONDS, RETRY_SECONDS = 2, 2
PROJECT_FILE = {".panewatch.toml": 'require = ["changes", "keep:tests/**", "test"]\n[checks]\ntest = "make test"\n'}


@dataclass
class Outcome:
    really_done: set[str]
    wrongly_done: set[str]
    calls: list[str]
    started: int
    idle_seconds: float
    """Between one turn of an agent and its next, for each task that was started."""


@contextmanager
def stage(bed, chores, files=PROJECT_FILE):
    work = {}
    with (
        ScriptedModel() as anthropic,
        ScriptedModel() as openai,
        prepared("claude", anthropic.url, "project") as launch,
    ):
        anthropic.playbook = NightPlaybook(chores, work, OVERLOADED, subscription_limit)
        openai.playbook = NightPlaybook(chores, work, codex.overload(), codex.usage_limit)
        env = claude.subscribed(launch).env | codex.configure(launch.home, launch.workspace, openai.url).env
        for name, value in env.items():
            bed.tmux("set-environment", "-g", name, value)
        yield Stage(bed, chores, make_repository(launch.workspace, chores, files), env["PATH"], work)


class Stage:
    def __init__(self, bed, chores, repository, path, work):
        self.bed, self.chores, self.repository, self.work = bed, chores, repository, work
        self.path = f"{Path(PANEWATCH).parent}:{path}"
        self.agents, self.trees = {}, {}
        """By pane."""

    def sh(self, script):
        done = recipe.sh(self.bed, script, self.repository, PATH=self.path)
        assert done.returncode == 0, f"{done.stdout}{done.stderr}{self.screens()}"
        return done.stdout

    def set_up_trees(self):
        self.sh(recipe.SET_UP)
        for row in json.loads(self.sh("panewatch panes --json")):
            assert row["state"] == "idle", self.screens()
            pane = row["pane"]
            self.agents[pane] = row["agent"]
            self.trees[pane] = self.bed.tmux("display", "-p", "-t", pane, "#{pane_current_path}")

    def panes_for(self, chore):
        return [pane for pane, agent in self.agents.items() if chore.agent in (None, agent)]

    def screens(self):
        panes = self.bed.tmux("list-panes", "-a", "-F", "#{pane_id}").split()
        return "".join(f"\n--- {pane}\n{self.bed.screen(pane).strip()}" for pane in panes)

    def judge(self, called_done, calls, pane_by_task):
        turns = defaultdict(list)
        for name, work in self.work.items():
            turns[pane_by_task[name]] += work.turns
        idle = sum(later.began - turn.ended for in_pane in turns.values() for turn, later in pairwise(in_pane))
        done = really_done(self.repository, "night", self.chores)
        return Outcome(done, set(called_done) - done, calls, len(self.work), idle / max(len(self.work), 1))

"""The night with no gate: the same agents, trees and branch, under a simpler rule for when a task is done."""

import json
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import cycle

from tests.night.model import DONE, GIVES_UP
from tests.night.stage import BRANCH, PARALLEL, RETRY_SECONDS
from tests.support.repos import git

IDLE_SECONDS, NUDGES, LONGEST_TURN_SECONDS = 1, 3, 300
AGENT_LINES = (("claude", "--permission-mode", "acceptEdits"), ("codex",))
ASK_FOR_WORD = f"When it is done, say {DONE.text}. If you cannot do it, say so."
NUDGE = f"Your turn ended, but you have not said {DONE.text}. If the work is unfinished, carry on with it."


def idle_means_done(chore, take_turn):
    take_turn(chore.prompt)
    return True


def the_agents_word(chore, take_turn):
    word = take_turn(f"{chore.prompt} {ASK_FOR_WORD}")
    for _ in range(NUDGES):
        if word not in (DONE, GIVES_UP):
            time.sleep(RETRY_SECONDS)
            word = take_turn(NUDGE)
    return word == DONE


def run(stage, rule):
    git(stage.repository, "branch", BRANCH)
    driver = _Driver(stage, rule)
    with ThreadPoolExecutor(PARALLEL) as pool:
        for serving in [pool.submit(driver.serve) for _ in range(PARALLEL)]:
            serving.result()
    return stage.judge(driver.done, driver.failed)


class _Driver:
    def __init__(self, stage, rule):
        self._stage, self._rule, self._agents = stage, rule, cycle(AGENT_LINES)
        self._changed, self._in_git = threading.Condition(), threading.Lock()
        self._waiting, self._running, self.done, self.failed = list(stage.chores), 0, [], []

    def serve(self):
        while chore := self._next():
            is_done = False
            try:
                is_done = self._do(chore)
            finally:
                with self._changed:
                    (self.done if is_done else self.failed).append(chore.name)
                    self._running -= 1
                    self._changed.notify_all()

    def _next(self):
        with self._changed:
            while not (ready := [chore for chore in self._waiting if set(chore.after) <= set(self.done)]):
                if not self._running:
                    return None
                self._changed.wait()
            self._waiting.remove(ready[0])
            self._running += 1
            return ready[0]

    def _do(self, chore):
        stage, tree = self._stage, self._stage.bed.folder / chore.name
        with self._in_git:
            git(stage.repository, "worktree", "add", "--detach", tree, BRANCH)
        pane = json.loads(stage.panewatch("spawn", "--json", "--cwd", tree, "--", *next(self._agents)))["pane"]

        def take_turn(prompt):
            stage.bed.run("say", pane, prompt)
            self._await_rest(pane)
            # Straight from the model, so that no word is ever misread.
            return stage.work(chore.name).turns[-1].last_step

        is_done = self._rule(chore, take_turn)
        stage.bed.tmux("kill-pane", "-t", pane)
        return is_done and self._merges(chore, tree)

    def _merges(self, chore, tree):
        """If it applies to the branch, and the tests pass in the agent's tree then."""
        git(tree, "add", "-A")
        git(tree, "commit", "--allow-empty", "-m", chore.name)
        with self._in_git:
            for argv in (["git", "rebase", BRANCH], ["make", "test"]):
                if subprocess.run(argv, cwd=tree, env=self._stage.bed.env, capture_output=True).returncode:
                    return False
            git(tree, "branch", "--force", BRANCH)
        return True

    def _await_rest(self, pane):
        """By panewatch's own reading of the pane, which takes no pause within a turn for its end."""
        observer = replace(self._stage.bed.context).observer()
        began = busy_at = time.monotonic()
        while (now := time.monotonic()) - busy_at < IDLE_SECONDS:
            assert now - began < LONGEST_TURN_SECONDS, self._stage.screens()
            time.sleep(0.2)
            if observer.look(pane).observation.state != "idle":
                busy_at = time.monotonic()

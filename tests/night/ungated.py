"""The night with no gate: the same panes, order, `before` and `then`, under a simpler rule for when a task is done."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from tests.night import recipe
from tests.night.model import DONE, GIVES_UP
from tests.night.stage import RETRY_SECONDS

IDLE_SECONDS, NUDGES, LONGEST_TURN_SECONDS = 1, 3, 300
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
    stage.set_up_trees()
    driver = _Driver(stage, rule)
    with ThreadPoolExecutor(len(stage.agents)) as pool:
        list(pool.map(driver.serve, stage.agents))
    return stage.judge(driver.done, driver.failed, driver.pane_by_task)


class _Driver:
    def __init__(self, stage, rule):
        self._stage, self._rule = stage, rule
        self._changed, self._merging = threading.Condition(), threading.Lock()
        self.done, self.failed, self.pane_by_task = [], [], {}

    def serve(self, pane):
        while chore := self._next_for(pane):
            is_done = False
            try:
                is_done = self._do(chore, pane)
            finally:
                with self._changed:
                    (self.done if is_done else self.failed).append(chore.name)
                    self._changed.notify_all()

    def _next_for(self, pane):
        with self._changed:
            while True:
                waiting = (chore for chore in self._stage.chores if chore.name not in self.pane_by_task)
                ready = [chore for chore in waiting if set(chore.after) <= set(self.done)]
                if chore := next((chore for chore in ready if pane in self._stage.panes_for(chore)), None):
                    self.pane_by_task[chore.name] = pane
                    return chore
                if not ready and len(self.pane_by_task) == len(self.done) + len(self.failed):
                    return None
                self._changed.wait()

    def _do(self, chore, pane):
        bed, tree = self._stage.bed, self._stage.trees[pane]

        def take_turn(prompt):
            bed.run("say", pane, prompt)
            self._await_rest(pane)
            # Straight from the model, so that no word is ever misread.
            return self._stage.work[chore.name].turns[-1].last_step

        before = recipe.sh(bed, recipe.BEFORE, tree, MAM_TASK=chore.name)
        assert before.returncode == 0, before
        if not self._rule(chore, take_turn):
            return False
        with self._merging:
            return recipe.sh(bed, recipe.THEN, tree, MAM_TASK=chore.name).returncode == 0

    def _await_rest(self, pane):
        """By panewatch's own reading of the pane, which takes no pause within a turn for its end."""
        observer = replace(self._stage.bed.context).observer()
        began = busy_at = time.monotonic()
        while (now := time.monotonic()) - busy_at < IDLE_SECONDS:
            assert now - began < LONGEST_TURN_SECONDS, self._stage.screens()
            time.sleep(0.2)
            if observer.look(pane).observation.state != "idle":
                busy_at = time.monotonic()

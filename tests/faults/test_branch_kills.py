"""SIGKILL of the watcher while a list goes to its branch, on real tmux and git. A person meddles with the branch."""

import os
import random
import subprocess
from collections import Counter

import pytest

from tests.faults.killing import ROUNDS, kill_at_random
from tests.support.bed import until
from tests.support.branch_tasks import BRANCH
from tests.support.repos import commit, git
from tests.support.scripted_list import ScriptedList

TASKS, KILLS = max(ROUNDS // 8, 2), ROUNDS // 3
REMARKS = ("It shares.", "It shares.", "It clashes.", "It clashes.", "")
DIGEST = "cat notes work/* | cksum"
_LONGEST_LIFE_SECONDS = 3


class Person:
    def __init__(self, project):
        self._project, self._tree, self.calls = project, project.bed.folder / "own", Counter()
        self.commits, self._has_branch = [], False
        git(project.top, "worktree", "add", "--detach", self._tree)

    def move_tip(self):
        git(self._tree, "switch", "--detach", tip := git(self._tree, "rev-parse", BRANCH))
        own = commit(self._tree, {"work/person": f"{len(self.commits)}\n"})
        # It is refused if a task has landed meanwhile.
        moving = ["git", "-C", self._tree, "update-ref", f"refs/heads/{BRANCH}", own, tip]
        self.commits += [own] * (subprocess.run(moving, capture_output=True).returncode == 0)

    def check_out(self):
        git(self._tree, "switch", BRANCH)
        self._has_branch = True

    def meddle(self, chance):
        if not self._has_branch:
            chance.choice([self.move_tip, self.move_tip, self.check_out, *[lambda: None] * 5])()

    def answer_calls(self):
        """True once all has ended. A kill may cost a nudge, and nothing else."""
        bed = self._project.bed
        for task in self._project.tasks():
            if task.need:
                assert "is checked out" in task.need.sentence, task.need
                self.calls["checked out"] += self._has_branch
                git(self._tree, "switch", "--detach")
                self._has_branch = False
            need = bed.job(task.job_id).needs_person if task.step == "job" else None
            if need and need.cause == "nudge_undelivered":
                self.calls[need.cause] += 1
                bed.run("cancel", task.job_id, code=None)
            if task.state == "failed":
                assert "was cancelled" in task.reason, task.reason
                bed.run("queue", "retry", task.name)
        return self._project.is_over() and all(task.state == "done" for task in self._project.tasks())


@pytest.mark.slow
def test_sigkill_of_the_watcher_while_a_list_lands(bed):
    chance, proven = random.Random(int(os.environ.get("STRESS_SEED", 1))), bed.folder / "proven"
    project = ScriptedList(bed, f'case "$PWD" in */clean/*) {DIGEST} >> {proven};; esac\n')
    project.load([REMARKS[number % len(REMARKS)] for number in range(TASKS)], parallel=3, work_seconds=0.5)
    person, kills = Person(project), 0
    while kills < KILLS and not person.answer_calls():
        kill_at_random(bed.watch(), chance, _LONGEST_LIFE_SECONDS)
        person.meddle(chance)
        kills += 1
    bed.watch()
    until(person.answer_calls, project.story, seconds=60 * TASKS)

    landed = [one for task in project.tasks() for one in task.work.commits]
    assert len(landed) == TASKS
    assert sorted(git(project.top, "rev-list", f"main..{BRANCH}").split()) == sorted(landed + person.commits)
    git(bed.folder, "clone", "--branch", BRANCH, project.top, clone := bed.folder / "clone")
    on_branch = {word for file in clone.glob("work/*") for word in file.read_text().split()}
    assert set(project.log.read_text().split()) <= on_branch
    for one in landed:
        git(clone, "switch", "--detach", one)
        assert bed.sh(f"cd {clone} && sh test.sh && {DIGEST}").stdout.strip() in proven.read_text().splitlines()
        assert "<<<" not in (clone / "notes").read_text()
    git(project.top, "worktree", "remove", bed.folder / "own")
    assert not project.leftovers() and git(project.top, "status", "--short") == ""
    git(project.top, "fsck", "--strict")
    print(f"{TASKS} tasks, {kills} kills, {len(person.commits)} commits of a person's, calls: {dict(person.calls)}")

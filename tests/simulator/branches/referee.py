"""The rules of a branch. The truth is what the agents wrote and what the fake repository holds."""

from collections import Counter, defaultdict
from contextlib import contextmanager

from tests.simulator.branches.git import fault_in, words_in
from tests.simulator.nights.referee import NightReferee, Try


class BranchReferee(NightReferee):
    def __init__(self, night):
        super().__init__(night)
        self.chores, self.proven, self.removed = {}, set(), set()
        self.asked = Counter()
        """How many commits a person has asked of each task."""
        self._landed, self._written, self._finished = defaultdict(list), set(), defaultdict(set)
        self._ignored, self._may_go_back, self._has_stalled = Counter(), set(), False

    def added(self, chore):
        super().added(chore)
        self.chores[chore.name], self.asked[chore.name] = chore, 1

    def retried(self, name):
        self._may_go_back.add(name)
        self.tries[name].ran.clear()

    def refused(self, name, why):
        self.counts[f"landing: {why}"] += 1
        self._may_go_back.add(name)

    def edited(self, name, by_agent):
        """The new word."""
        self._written.add(word := f"{name}-{len(self._written)}")
        if by_agent:
            self._finished[name].add(word)
        return word

    def takes_advice(self, name, advice):
        self._ignored[name] += bool(advice)
        return self._ignored[name] > self.chores[name].ignores

    def prompted(self, seat, text):
        seat.workspace.told += text
        return super().prompted(seat, text)

    def decided(self, before, request, decision):
        super().decided(before, request, decision)
        self._has_stalled |= bool(decision.job.needs_person or decision.job.pause.since)

    def _is_verified(self, name):
        attempt = self.tries[name].attempt
        return attempt is not None and self._jobs[attempt.job_id].status == "completed"

    def _has_landed(self, name):
        return bool(self._landed[name])

    def _job_begins(self, job):
        attempt, git = self.current, self.world.git
        tree = attempt.seat.workspace
        earlier = self.tries[name := tree.chore.name]
        others = [other for other in self._jobs.values() if other.active and other.job_id != job.job_id]
        needed = set().union(
            *(words_in(git.files(one)) for other in tree.chore.after for one in self._landed[other][:1])
        )
        self.require(all(map(self._has_landed, tree.chore.after)), "a task started before its dependencies")
        self.require(self._written & needed <= words_in(tree.files), "a task lacks the work that it waited for")
        self.require(name not in self.removed, "a removed task started")
        self.require(all(other.binding.cwd != job.binding.cwd for other in others), "two jobs share a work tree")
        self.require(not self._is_verified(name) or name in self._may_go_back, "verified work went back for no reason")
        # A job that stalls gives up its place, and may go on without one if a person helps it.
        self.require(self._has_stalled or len(others) < self.world.setup.parallel, "more agents work than --parallel")
        self._may_go_back.discard(name)
        self.tries[name] = self._by_attempt[attempt] = Try(tree.chore, earlier.habits, attempt=attempt)

    @contextmanager
    def running(self, name, step, cwd):
        one = self.tries[name]
        self.counts[f"--{step} run"] += 1
        self.tree_is_changed(cwd)
        if step == "then":
            one.ran[step] += 1
            self.require(one.ran[step] == 1, "a --then ran twice")
            self.require(self._is_verified(name), "a --then ran for an unfinished job")
        yield
        one.then_passed |= step == "then"

    def tree_is_changed(self, top):
        jobs = (job for job in self._jobs.values() if job.active and job.facts.ack_at)
        self.require(all(job.binding.cwd != top for job in jobs), "a tree was changed under an active job")

    def lands(self, name, commit):
        one = self.tries[name]
        self.counts["commits landed"] += 1
        self._landed[name].append(commit)
        is_sound = commit in self.proven and not fault_in(self.world.git.files(commit))
        self.require(is_sound, "unproven work landed: that commit has not passed its check")
        is_through = self._is_verified(name) and (one.then_passed or not one.chore.then)
        self.require(is_through, "unproven work landed: its job or its --then has not passed")
        self.require(name not in self.removed, "a removed task landed")
        self.require(len(self._landed[name]) <= self.asked[name], "a task landed twice")

    def tree_was_removed(self, top):
        agents = (seat.tmux.agent for seat in self.world.seats if str(seat.folder) == top)
        self.require(not any(agents), "a tree was removed under its agent")
        self._check_work()

    def _check_work(self):
        git = self.world.git
        commits = map(git.files, (git.tip, *git.kept.values()))
        held = set().union(*map(words_in, (*commits, *(tree.files for tree in git.trees.values()))))
        self.require(self._written <= held, "work was lost")

    def check_tasks(self):
        git, tasks = self.world.git, {task.name: task for task in self.world.tasks.read().tasks}
        self._check_work()
        for name in self.chores.keys() - self.removed:
            self.require(name in tasks, "a task was lost")
            if task := tasks.get(name):
                self.counts[f"task: {task.state}"] += 1
                is_there = self._has_landed(name) and self._finished[name] <= words_in(git.files(git.tip))
                self.require(task.state != "done" or is_there, "a task is done, and its work is not on the branch")
                self.require(list(task.work.commits) == self._landed[name], "a task does not name its commits")
                self.require(task.state == "done" or self._lacks_a_task(name), "a doable task did not end done")
        self.counts["trees left"] += len(git.trees)
        told = {task.task_id for task in tasks.values() if task.own_tree} <= self.called_for()
        self.require(told and (not git.trees or self.called_for()), "a tree was left, and nobody was told")
        self.require(not any(seat.is_open for seat in self.world.seats[1:]), "a window was left open")
        self.check_notifications()

    def _lacks_a_task(self, name):
        return any(other in self.removed or self._lacks_a_task(other) for other in self.chores[name].after)

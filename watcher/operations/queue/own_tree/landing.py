"""Landing a task's work on its branch, or sending it back to its agent."""

import os
from functools import partial

from blake3 import blake3

from policy.failure_text import with_log
from policy.jobs.record import Job
from policy.queue import own_trees
from policy.queue.branches import LandingFault
from policy.queue.landing import Obstacle
from policy.queue.step_table import Event, Work
from policy.queue.tasks import Failure
from watcher.errors import PanewatchError
from watcher.git.landing import Candidate
from watcher.operations.queue.own_tree.base import CONFLICT, OwnTreeSteps
from watcher.operations.queue.task_repository import TaskRepository
from watcher.text import printable


class LandingSteps(OwnTreeSteps):
    def perform(self, work: Work, job: Job | None) -> None:
        if work == "look_again":
            self._look_again()
        elif job:
            self._land(job)
        else:
            super().perform("fail_without_job", job)

    def _land(self, job: Job) -> None:
        with self._shell.holding(f"land-{blake3(os.fsencode(repr(self._branch.key))).hexdigest(8)}"):
            self._tries_git(partial(self._land_at_some_tip, job), "its landing could not be made", at_landing=True)

    def _land_at_some_tip(self, job: Job) -> None:
        repository = self._repository()
        while self._task.step == "land":
            if commit := self._landed(repository):
                self._end_done(commit)
            elif isinstance(found := self._candidate(repository, job), str):
                self._record(Event("obstructed", why=f"cannot land: {printable(found).rstrip('.')}"))
            elif isinstance(found, Candidate):
                self._check_and_land(repository, found, job)
            elif found.remedy == "catch_up":
                repository.bring_to_tip(None)
                if repository.conflicts():
                    self._send_back(CONFLICT)
            elif found.kind == "conflict":
                self._send_back(LandingFault("conflict", found.sentence, repository.tip() != repository.base))
            else:
                self._send_back(LandingFault("marker", found.sentence))

    def _candidate(self, repository: TaskRepository, job: Job | None) -> Candidate | Obstacle | str:
        """A text says what a person must do. The task then goes on by itself."""
        name = self._branch.name
        if repository.tip() is None:
            return f"the branch {name} is gone. Make it again with `git branch`."
        # If the task's own agent has switched to it, reading the work frees it.
        if (top := repository.checked_out_in()) and top != self._place.top:
            return f"the branch {name} is checked out in {top}. Switch to another branch there, and the task goes on."
        found = repository.candidate(self._facts(job))
        if isinstance(found, Obstacle) and found.remedy == "person":
            return f"{found.sentence} The task's work tree is {self._place.top}"
        if top and repository.checked_out_in():
            return f"a rebase or a bisection of {name} is half done in {top}. End it there, and the task goes on."
        return found

    def _check_and_land(self, repository: TaskRepository, candidate: Candidate, job: Job) -> None:
        adds_nothing = candidate.commit == candidate.tip
        must_change = "changes" in job.require and "changes" not in job.proof.excused
        if adds_nothing and must_change and not repository.holds_work(candidate):
            self.fail("it has nothing to land", "it has nothing to land: it changed no file that a commit can hold.")
            return
        results = repository.check(candidate, job)
        failed = next((one for one in results if not (one.passed or job.proof.excuses_again(one))), None)
        if failed and failed.cause in ("clean_tree", "storage"):
            raise PanewatchError(failed.output)
        if failed and failed.cannot_run:
            words = "its landing could not be checked"
            reason = with_log(f"{words}. {failed.require}: {failed.output}", failed.log)
            self._fail(Failure(words, reason, repeats="land"))
        elif failed:
            self._send_back(LandingFault("check", f"{failed.require}: {failed.output}"))
        elif repository.land(candidate) == "moved" and adds_nothing:
            self._end_done(None)

    def _send_back(self, fault: LandingFault) -> None:
        self._record(own_trees.not_landed(self._task, fault))

    def _look_again(self) -> None:
        if not isinstance(self._candidate(self._repository(), None), str):
            self._record(Event("recovered"))

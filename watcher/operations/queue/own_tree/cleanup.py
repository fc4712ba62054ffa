"""Ending a task's agent, keeping the work that did not land, and removing its tree."""

import os

from policy.jobs.record import Job
from policy.queue import own_trees
from policy.queue.landing import Obstacle
from policy.queue.step_table import Event, Work
from watcher.errors import PanewatchError, StorageError
from watcher.operations.queue.own_tree.base import OwnTreeSteps
from watcher.text import printable


class CleanupSteps(OwnTreeSteps):
    def perform(self, work: Work, job: Job | None) -> None:
        self._cancels_untaken_job()
        self._end_agents()
        try:
            why_left = self._with_retries(self._keep_and_remove)
        except PanewatchError as error:
            why_left = printable(str(error))
        task, now = self._task, self._context.clock.now().wall
        self._change(lambda queue, stored: own_trees.cleaned(queue, stored, why_left, now))
        if task.failure and self._task.state == "failed":
            self._audit("task_failed", task.failure.words)

    def _keep_and_remove(self) -> str | None:
        """Why the tree stays, if it does."""
        try:
            repository = self._repository()
        except StorageError:
            # No command of the project's runs here, so any environment will do.
            repository = self._open_repository(self._context, self._task, self._shell, os.environ)
        # Git may have failed only after it had moved the branch.
        if (failure := self._task.failure) and failure.repeats == "land" and (commit := self._landed(repository)):
            self._end_done(commit)
        was_used = self._own_tree.was_used
        if (not was_used or self._task.state == "done") and repository.remove(whatever_it_holds=not was_used):
            return None
        job, is_first_job = self._job(self._task.job_id), not (self._task.work.starts_from or self._own_tree.fault)
        if isinstance(kept := repository.keep(self._facts(job)), Obstacle):
            return kept.sentence
        if kept:
            self._record(Event("kept", kept=kept))
            self._audit("work_kept", kept.branch)
            # What only `setup` or `--before` changed must not pass for the work of the next try.
            if is_first_job and not self._own_tree.was_left and not self._has_changed_files(job):
                self._record(Event("kept_useless", job_id=self._task.job_id))
        return None if repository.remove() else "It holds work that no branch has."

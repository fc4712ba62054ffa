"""Making a task's tree, setting it up, and starting its agent there."""

import os
from contextlib import suppress

from policy.jobs.record import Job
from policy.queue.step_table import Event, Work
from watcher.checks.failures import CheckFailed
from watcher.errors import BadInput, PanewatchError
from watcher.operations.jobs import required_checks
from watcher.operations.queue import task_agents, windows
from watcher.operations.queue.own_tree.base import CONFLICT, OwnTreeSteps
from watcher.operations.queue.step_runner import with_log


class StartSteps(OwnTreeSteps):
    def perform(self, work: Work, job: Job | None) -> None:
        {"make_tree": self._make_tree, "start": self._start, "discard_tree": self._discard_tree}[work]()

    def _make_tree(self) -> None:
        """Ahead of its turn. What fails now is tried again then, at a later tip."""
        with suppress(PanewatchError):
            if not self._task.has_stale_tree:
                repository = self._repository()
                repository.bring_to_tip(self._task.work.starts_from)
                repository.set_up()
        self._record(Event("prepared"))

    def _start(self) -> None:
        if self._cancels_untaken_job():
            self._end_agents()
        if not self._takes_environ() or not self._tries_git(self._bring_to_tip, "its work tree could not be made"):
            return
        task, repository = self._task, self._repository()
        # Where the task's own work may be the cause, its agent is told by the first round of checks.
        if (failure := repository.set_up()) and not (task.work.starts_from or self._own_tree.was_used):
            self.fail("its setup failed", with_log(str(failure), failure))
        elif task.then_only and repository.conflicts() and not self._landed(repository):
            self._record(Event("sent_back", fault=CONFLICT))
        elif task.then_only:
            self._record(Event("job_found"))
        else:
            self._start_agent()

    def _bring_to_tip(self) -> None:
        kept = self._task.work.starts_from
        if kept and not self._own_tree.was_used and not self._repository().has(kept):
            self._repository().remove(whatever_it_holds=True)
            self._record(Event("kept_useless", job_id=os.urandom(4).hex()))
        self._repository().bring_to_tip(self._task.work.starts_from)

    def _start_agent(self) -> None:
        """A follow-up goes to the agent that did the work, if that is still there."""
        task, place = self._task, self._place
        try:
            if task.before and place.top not in task.prepared:
                self._run_before(task.before)
            if not windows.has_agent(self._context, place):
                self._end_agents()
                self._spawn()
        except CheckFailed as failure:
            self.fail("its --before failed", with_log(f"--before failed: {failure}", failure))
        except BadInput as error:
            self.fail("its agent could not be started", str(error))
        else:
            self._record(Event("prepared"))

    def _open_agent(self) -> str:
        context, task, place = self._context, self._task, self._place
        required = required_checks.for_task(context, task.job_options, place.cwd)
        checks = task_agents.check_commands(context, required, place.cwd)
        return task_agents.open_task_agent(context, place, task.spawn, task.name, f"tasks-{task.declaration}", checks)

    def _discard_tree(self) -> None:
        """Its `--before` was cut short. That runs once in a tree, so the task gets a new one."""
        if not self._own_tree.was_used:
            self._repository().remove(whatever_it_holds=True)
        self._record(Event("start_again"))

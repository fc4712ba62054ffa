"""Giving a task's job to its agent, and running `--then` once that has ended."""

import os
from pathlib import Path

from msgspec.structs import replace

from policy.jobs.record import Job
from policy.panes.observations import PaneState
from policy.queue import lifecycle, prompts
from policy.queue.step_table import Event, Work
from policy.queue.tasks import Failure
from watcher.checks.failures import CheckFailed
from watcher.git.command import TreeUnreadable
from watcher.judging import liveness
from watcher.operations.jobs.registration import Declarer, NewJob
from watcher.operations.jobs.send_prompt import was_never_sent
from watcher.operations.queue.own_tree.base import OwnTreeSteps
from watcher.operations.queue.step_runner import refuse_unverified, then_lock, with_log
from watcher.panes.kernel import is_alive


class JobSteps(OwnTreeSteps):
    def perform(self, work: Work, job: Job | None) -> None:
        server = self._place.server
        if work == "fail_cut_short":
            words = "its --then was cut short"
            self._fail(Failure(words, f"{words}. `queue retry` runs it again.", repeats="then"))
        elif work == "fail_without_agent" and server and not is_alive(self._context.kernel, server):
            self._record(Event("start_again"))
        elif work == "check_delivery" and job:
            # The watcher ended while it typed, so the prompt may be in the agent's input box, or nowhere.
            self._replace_agent_if_untaken(job, ("idle",))
        else:
            super().perform(work, job)

    def _delivered(self) -> None:
        """If the pane changed before the Enter, another agent gets the task. The second time, a person must look."""
        job, before = self._job(self._job_id), self._job_before()
        if job and job.facts.entered_at is None and not (before and was_never_sent(before)):
            self._replace_agent_if_untaken(job, ("idle", "unknown", "blocked"))
        else:
            super()._delivered()

    def _replace_agent_if_untaken(self, job: Job, states: tuple[PaneState, ...]) -> None:
        is_untaken = job.active and not job.facts.ack_at and liveness.look(self._context, job).state in states
        if is_untaken and (self._counts_earlier_work or not self._has_changed_files(job)):
            self._record(Event("not_taken", job_id=os.urandom(4).hex()))
        else:
            self._record(Event("sent"))

    @property
    def _counts_earlier_work(self) -> bool:
        """Whether work that is in the tree already counts as the job's."""
        return bool(self._own_tree.fault or self._task.work.starts_from or self._own_tree.was_left)

    def _order(self, text: str, declarer: Declarer) -> NewJob:
        task, repository = self._task, self._repository()
        prompt = prompts.for_job(task, text, repository.conflicts())
        start = repository.base if self._counts_earlier_work else None
        earlier = next(filter(None, map(self._job, reversed(task.earlier_jobs))), None) if start else None
        order = NewJob(self._job_id, prompt, task.job_options, declarer, task_id=task.task_id, start_commit=start)
        return replace(order, excuses=earlier.proof.all_excuses) if earlier else order

    def _close(self, job: Job) -> None:
        task = self._task
        if job.status != "completed":
            self._fail(lifecycle.job_failure(job))
            return
        if not Path(job.binding.cwd).is_relative_to(self._own_tree.place.top):
            self.fail(
                "its job left its work tree", f"job {job.job_id} was done in {job.binding.cwd}, so nothing landed."
            )
            return
        self._await_turns_end(job)
        if task.then and not (task.then_only and task.work.repeats == "land"):
            if not self._takes_environ():
                return
            try:
                self._run_then_in_own_tree(job, task.then)
            except (CheckFailed, TreeUnreadable) as failure:
                self._fail(Failure("its --then failed", with_log(f"--then failed: {failure}", failure), repeats="then"))
                return
        self._record(Event("verified"))

    def _run_then_in_own_tree(self, job: Job, command: str) -> None:
        """At a retry the tree is a new one. Whatever it holds in the end is checked at the landing."""
        is_first = not self._task.then_only
        workspace = self._open_workspace(self._context, job, self._shell) if is_first else self._workspace("then")
        with self._shell.holding(then_lock(job)), workspace.lock():
            refuse_unverified(job if is_first else None, workspace)
            self._run_command(workspace, command)

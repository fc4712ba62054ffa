"""What all slow steps of a task with its own tree share."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from msgspec.structs import replace

from policy.jobs.record import Job
from policy.queue import own_trees
from policy.queue.branches import Branch, LandingFault, OwnTree
from policy.queue.commit_message import CommitFacts
from policy.queue.step_table import Event
from policy.queue.tasks import Failure, Task
from policy.requirements import to_verify
from watcher.checks.shell import Shell
from watcher.context import Context
from watcher.errors import PanewatchError, StorageError
from watcher.judging.workspaces import OpenWorkspace
from watcher.operations.jobs import send_prompt
from watcher.operations.queue import windows
from watcher.operations.queue.step_runner import TaskSteps
from watcher.operations.queue.task_repository import OpenRepository, TaskRepository
from watcher.registry import archive
from watcher.text import printable

CONFLICT = LandingFault("conflict", "The task conflicts with the branch.", tip_moved=True)
_Result = TypeVar("_Result")
_GIT_TRIES = 3
_GIT_PAUSE_SECONDS = 2.0
"""A git that a killed watcher left running may still hold a lock."""


class OwnTreeSteps(TaskSteps):
    def __init__(
        self, context: Context, task: Task, shell: Shell, open_workspace: OpenWorkspace, open_repository: OpenRepository
    ) -> None:
        super().__init__(context, task, shell, open_workspace)
        self._open_repository = open_repository

    @property
    def _own_tree(self) -> OwnTree:
        assert self._task.own_tree is not None
        return self._task.own_tree

    @property
    def _branch(self) -> Branch:
        assert self._task.branch is not None
        return self._task.branch

    def _repository(self) -> TaskRepository:
        """Raises StorageError."""
        environ = self._store.environ(self._task) | {"MAM_TASK": self._task.name}
        return self._open_repository(self._context, self._task, self._shell, environ)

    def _with_retries(self, git_work: Callable[[], _Result]) -> _Result:
        for _ in range(_GIT_TRIES - 1):
            with suppress(PanewatchError):
                return git_work()
            self._context.clock.sleep(_GIT_PAUSE_SECONDS)
        return git_work()

    def _tries_git(self, work: Callable[[], None], words: str, at_landing: bool = False) -> bool:
        """Otherwise the task has failed."""
        try:
            self._with_retries(work)
        except PanewatchError as error:
            self._fail(Failure(words, f"{words}: {error}", repeats="land" if at_landing else None))
            return False
        return True

    def fail(self, words: str, reason: str) -> None:
        self._fail(Failure(words, reason))

    def _fail(self, failure: Failure) -> None:
        job_id = self._task.job_id if self._job(self._task.job_id) else None
        self._record(Event("failed", job_id=job_id, failure=replace(failure, reason=printable(failure.reason))))

    def _end_done(self, commit: str | None) -> None:
        now = self._context.clock.now().wall
        self._change(lambda queue, task: own_trees.landed(queue, task, commit, now))
        self._audit("task_done", commit and f"{commit} on {self._branch.name}")

    @staticmethod
    def _landed(repository: TaskRepository) -> str | None:
        return repository.tip() and repository.landed()

    def _end_agents(self) -> None:
        job = self._job(self._task.job_id)
        windows.end_agents(self._context, self._task, job is not None and job.binding.capabilities.shared_daemon)

    def _job_before(self) -> Job | None:
        return self._job(next(reversed(self._task.earlier_jobs), None))

    def _cancels_untaken_job(self) -> bool:
        """Whether the job before this one never reached its agent."""
        job = self._job_before()
        if job and job.active and job.attempt_id == 1:
            send_prompt.cancel_unsent(self._context, job, "its prompt was not entered, so the task starts again")
            return True
        return job is not None and send_prompt.was_never_sent(job)

    def _has_changed_files(self, job: Job | None) -> bool:
        if job is None or job.status == "completed":
            return job is not None
        workspace = self._open_workspace(self._context, job, self._shell)
        return workspace.look() is None or bool(workspace.changes)

    def _facts(self, job: Job | None) -> CommitFacts:
        task, root = self._task, self._context.root
        report, excused = b"", {one.require for one in job.proof.all_excuses} if job else set()
        with suppress(StorageError):
            if job and job.report_sha256:
                report = archive.read_report(root, job.job_id, job.attempt_id, job.report_sha256)
        return CommitFacts(
            title=task.title or task.summary,
            report=report.decode(errors="replace"),
            task=task.name,
            agent=job.binding.agent if job else os.path.basename(task.spawn[0]),
            checks=[one for one in to_verify(job.require) if one not in excused] if job else (),
            issue=task.issue,
        )

"""The slow steps of a task that has a work tree of its own: from making that, by way of the landing, to removing it."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from blake3 import blake3
from msgspec.structs import replace

from policy.jobs.record import Job
from policy.queue import lifecycle, own_trees, prompts
from policy.queue.branches import Branch, LandingFault, OwnTree
from policy.queue.commit_message import CommitFacts
from policy.queue.landing import Obstacle
from policy.queue.steps import Event, Work
from policy.queue.tasks import Failure, Task
from policy.requirements import to_verify
from watcher.checks.failures import CheckFailed
from watcher.checks.shell import Shell
from watcher.context import Context
from watcher.errors import BadInput, PanewatchError, StorageError
from watcher.git.command import TreeUnreadable
from watcher.git.landing import Candidate
from watcher.judging.workspaces import OpenWorkspace
from watcher.operations.jobs import required_checks
from watcher.operations.jobs.registration import Declarer, NewJob
from watcher.operations.queue import task_agents, windows
from watcher.operations.queue.steps import TaskSteps, refuse_unverified, with_log
from watcher.operations.queue.task_repository import OpenRepository, TaskRepository
from watcher.panes.kernel import is_alive
from watcher.registry import archive
from watcher.text import printable

_CONFLICT = LandingFault("conflict", "The task conflicts with the branch.", tip_moved=True)
_GIT_TRIES = 3
_GIT_PAUSE_SECONDS = 2.0
"""A git that a killed watcher left running may still hold a lock."""


class OwnTreeSteps(TaskSteps):
    def __init__(
        self, context: Context, task: Task, shell: Shell, open_workspace: OpenWorkspace, open_repository: OpenRepository
    ) -> None:
        super().__init__(context, task, shell, open_workspace)
        self._open_repository = open_repository

    def perform(self, work: Work, job: Job | None) -> None:
        match work:
            case "make_tree":
                self._make_tree()
            case "start":
                self._start()
            case "discard_tree":
                self._discard_tree()
            case "land" if job:
                self._land(job)
            case "land":
                super().perform("fail_without_job", job)
            case "look_again":
                self._look_again()
            case "clean_up":
                self._clean_up()
            case "fail_cut_short":
                words = "its --then was cut short"
                self._fail(Failure(words, f"{words}. `queue retry` runs it again.", repeats="then"))
            case "fail_without_agent" if self._place.server and not is_alive(self._context.kernel, self._place.server):
                self._record(Event("start_again"))
            case _:
                super().perform(work, job)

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

    def _takes_environ(self) -> bool:
        if takes := super()._takes_environ():
            self._shell.environ = self._repository().environ()
        return takes

    def _make_tree(self) -> None:
        """Ahead of its turn. What fails now is tried again then, at a later tip."""
        with suppress(PanewatchError):
            if not self._task.has_stale_tree:
                repository = self._repository()
                repository.bring_to_tip(self._task.work.starts_from)
                repository.set_up()
        self._record(Event("prepared"))

    def _start(self) -> None:
        if not super()._takes_environ() or not self._tries_git(self._bring_to_tip, "its work tree could not be made"):
            return
        task, repository = self._task, self._repository()
        # Where the task's own work may be the cause, its agent is told by the first round of checks.
        if (failure := repository.set_up()) and not (task.work.starts_from or self._own_tree.was_used):
            self.fail("its setup failed", with_log(str(failure), failure))
        elif task.then_only and repository.conflicts():
            self._record(Event("sent_back", fault=_CONFLICT))
        elif task.then_only:
            self._record(Event("job_found"))
        elif self._takes_environ():
            self._start_agent()

    def _bring_to_tip(self) -> None:
        kept = self._task.work.starts_from
        if kept and not self._own_tree.was_used and not self._repository().has(kept):
            self._repository().remove(whatever_it_holds=True)
            self._record(Event("kept_useless", job_id=os.urandom(4).hex()))
        self._repository().bring_to_tip(self._task.work.starts_from)

    def _tries_git(self, work: Callable[[], None], words: str, at_landing: bool = False) -> bool:
        """Otherwise the task has failed."""
        for tries_left in reversed(range(_GIT_TRIES)):
            try:
                work()
                return True
            except PanewatchError as error:
                if not tries_left:
                    self._fail(Failure(words, f"{words}: {error}", repeats="land" if at_landing else None))
                    break
            self._context.clock.sleep(_GIT_PAUSE_SECONDS)
        return False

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
        return task_agents.open_task_agent(
            context,
            place.address,
            task.spawn,
            place.cwd,
            task.name,
            Path(place.top),
            f"tasks-{task.declaration}",
            checks,
        )

    def _discard_tree(self) -> None:
        """Its `--before` was cut short. That runs once in a tree, so the task gets a new one."""
        if not self._own_tree.was_used:
            self._repository().remove(whatever_it_holds=True)
        self._record(Event("start_again"))

    def _order(self, text: str, declarer: Declarer) -> NewJob:
        task, tree, repository = self._task, self._own_tree, self._repository()
        prompt = prompts.for_job(task, text, repository.conflicts())
        # Work that is in the tree already counts as this job's.
        start = repository.base if tree.fault or task.work.starts_from or tree.was_left else None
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
        with self._shell.holding(self._lock("then")), workspace.turn():
            refuse_unverified(job if is_first else None, workspace)
            self._run_command(workspace, command)

    def _lock(self, what: str) -> str:
        key = self._branch.repository if what == "then" else repr(self._branch.key)
        return f"{what}-{blake3(os.fsencode(key)).hexdigest(8)}"

    def _land(self, job: Job) -> None:
        with self._shell.holding(self._lock("land")):
            self._tries_git(partial(self._land_at_some_tip, job), "its landing could not be made", at_landing=True)

    def _land_at_some_tip(self, job: Job) -> None:
        repository = self._repository()
        while self._task.step == "land":
            if repository.tip() and (commit := repository.landed()):
                self._end_done(commit)
            elif isinstance(found := self._candidate(repository, job), str):
                self._record(Event("obstructed", why=f"cannot land: {printable(found).rstrip('.')}"))
            elif isinstance(found, Candidate):
                self._check_and_land(repository, found, job)
            elif found.remedy == "catch_up":
                repository.bring_to_tip(None)
                if repository.conflicts():
                    self._send_back(_CONFLICT)
            elif found.kind == "conflict":
                self._send_back(LandingFault("conflict", found.sentence, repository.tip() != repository.base))
            else:
                self._send_back(LandingFault("marker", found.sentence))

    def _candidate(self, repository: TaskRepository, job: Job | None) -> Candidate | Obstacle | str:
        """A text says what a person must do. The task then goes on by itself."""
        name = self._branch.name
        if repository.tip() is None:
            return f"the branch {name} is gone. Make it again with `git branch`."
        if top := repository.checked_out_in():
            return f"the branch {name} is checked out in {top}. Switch to another there, and the task goes on."
        found = repository.candidate(self._facts(job))
        is_for_a_person = isinstance(found, Obstacle) and found.remedy == "person"
        return (
            f"{found.sentence} The tree is {self._place.top}"
            if isinstance(found, Obstacle) and is_for_a_person
            else found
        )

    def _check_and_land(self, repository: TaskRepository, candidate: Candidate, job: Job) -> None:
        adds_nothing = candidate.commit == candidate.tip
        if (
            adds_nothing
            and "changes" in job.require
            and "changes" not in job.proof.excused
            and not repository.holds_work(candidate)
        ):
            self.fail("it has nothing to land", "it has nothing to land: it changed no file that a commit can hold.")
            return
        results = repository.check(candidate, job)
        failed = next((one for one in results if not (one.passed or job.proof.excuses_again(one))), None)
        if failed and failed.cause in ("clean_tree", "storage"):
            raise PanewatchError(failed.output)
        if failed and failed.cannot_run:
            words, log = "its landing could not be checked", f"\nAll of its output: {failed.log}" if failed.log else ""
            self._fail(Failure(words, f"{words}. {failed.require}: {failed.output}{log}", repeats="land"))
        elif failed:
            self._send_back(LandingFault("check", f"{failed.require}: {failed.output}"))
        elif repository.land(candidate) == "moved" and adds_nothing:
            self._end_done(None)

    def _send_back(self, fault: LandingFault) -> None:
        self._record(own_trees.not_landed(self._task, fault))

    def _look_again(self) -> None:
        if not isinstance(self._candidate(self._repository(), None), str):
            self._record(Event("recovered"))

    def _end_done(self, commit: str | None) -> None:
        now = self._context.clock.now().wall
        self._change(lambda queue, task: own_trees.landed(queue, task, commit, now))
        self._audit("task_done", commit and f"{commit} on {self._branch.name}")

    def fail(self, words: str, reason: str) -> None:
        self._fail(Failure(words, reason))

    def _fail(self, failure: Failure) -> None:
        job_id = self._task.job_id if self._job(self._task.job_id) else None
        self._record(Event("failed", job_id=job_id, failure=replace(failure, reason=printable(failure.reason))))

    def _clean_up(self) -> None:
        self._end_agents()
        try:
            why_left = self._keep_and_remove()
        except PanewatchError as error:
            why_left = printable(str(error))
        task, now = self._task, self._context.clock.now().wall
        self._change(lambda queue, stored: own_trees.cleaned(queue, stored, why_left, now))
        if task.failure and self._task.state == "failed":
            self._audit("task_failed", task.failure.words)

    def _end_agents(self) -> None:
        job = self._job(self._task.job_id)
        windows.end_agents(self._context, self._task, job is not None and job.binding.capabilities.shared_daemon)

    def _keep_and_remove(self) -> str | None:
        """Why the tree stays, if it does."""
        try:
            repository = self._repository()
        except StorageError:
            # No command of the project's runs here, so any environment will do.
            repository = self._open_repository(self._context, self._task, self._shell, os.environ)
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

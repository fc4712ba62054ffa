"""The slow steps of a running task: prepare its tree, deliver it, and close it. The watcher runs them off its loop."""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from threading import Lock

from blake3 import blake3
from msgspec.structs import replace

from policy import failure_text
from policy.gate.evidence import in_bound_process
from policy.jobs.record import Job
from policy.queue import lifecycle, prompts, shared_trees, step_table, tasks
from policy.queue.step_table import Event, Work
from policy.queue.tasks import FailedChanges, Failure, Queue, Task
from policy.recovery.remedies import undelivered
from policy.requirements import POLLED, kind_of
from watcher.agents.confirmation import Unconfirmed
from watcher.checks.failures import Abandoned, CheckFailed
from watcher.checks.round import RoundPlan, RoundRunner
from watcher.checks.shell import Shell
from watcher.checks.workspace import Workspace, tree_key
from watcher.context import Context
from watcher.errors import BadInput, PanewatchError, Refused, StorageError, Unreachable
from watcher.git.command import TreeUnreadable
from watcher.git.repository import find_work_tree
from watcher.git.start_point import StartSnapshot
from watcher.judging import liveness
from watcher.judging.workspaces import OpenWorkspace
from watcher.operations.in_use import why_in_use
from watcher.operations.jobs import required_checks, send_prompt, stopping
from watcher.operations.jobs.registration import Declarer, NewJob
from watcher.operations.panes import spawn
from watcher.operations.queue import failed_changes
from watcher.operations.queue.windows import close_window
from watcher.registry.store import NoSuchJob
from watcher.registry.tasks import TaskStore
from watcher.text import name_some, printable

_THEN_SECONDS = 3600.0
"""For `--before` too. A merge that runs the tests again takes longer than one check may."""


class TaskSteps:
    """One step of one task. Each writes down how far it has got before it does what cannot be undone."""

    def __init__(self, context: Context, task: Task, shell: Shell, open_workspace: OpenWorkspace) -> None:
        assert task.place is not None
        self._context, self._task, self._shell, self._open_workspace = context, task, shell, open_workspace
        self._place, self._store = task.place, TaskStore(context.root)
        self.has_begun_command = False
        self._beginning = Lock()

    @property
    def _job_id(self) -> str:
        assert self._task.job_id is not None
        return self._task.job_id

    def abandon(self) -> None:
        """From any thread. It ends a command that runs."""
        self._shell.abandoned.set()

    def abandon_unless_begun(self) -> None:
        """From any thread. A `--before` or `--then` that has begun is never run twice, so it may finish."""
        with self._beginning:
            if not self.has_begun_command:
                self.abandon()

    def perform(self, work: Work, job: Job | None) -> None:
        match work:
            case "prepare":
                self._prepare()
            case "deliver":
                self._deliver()
            case "close":
                assert job is not None
                self._close(job)
            case "fail_cut_short":
                words = f"its --{self._task.step} was cut short"
                self.fail(words, f"{words}, and is never run twice. Check what it left in the work tree.")
            case "fail_without_agent":
                self.fail("its agent ended", "its agent ended before it got the job.")
            case "fail_without_job":
                self.fail("its job is gone", f"job {self._job_id} is gone.")

    def _prepare(self) -> None:
        task, tree = self._task, self._place.key
        if not self._takes_environ():
            return
        try:
            # Before the command too, which may edit a file that a person has cleared.
            left = self._left_changes()
            if task.before and tree not in task.prepared:
                self._run_before(task.before)
                left = self._left_changes(among=left)
            if left and not shared_trees.left_by(self._store.read(), task, tree):
                files = printable(name_some(left))
                self._store.update(partial(shared_trees.blocked_by_failed_changes, task=self._task, files=files))
                return
            if task.spawn and self._place.pane is None:
                self._spawn()
        except CheckFailed as failure:
            self.fail("its --before failed", with_log(f"--before failed: {failure}", failure))
            return
        except (BadInput, Unreachable) as error:
            self.fail("its agent could not be started", str(error))
            return
        self._record(Event("prepared"))

    def _takes_environ(self) -> bool:
        """Otherwise the task has failed, since in another its commands could run other programs."""
        try:
            self._shell.environ = self._store.environ(self._task) | {"MAM_TASK": self._task.name}
        except StorageError as error:
            self.fail("its saved environment variables are lost", str(error))
            return False
        return True

    def _workspace(self, log_name: str) -> Workspace:
        root, place = self._context.root, self._place
        # With a start point, the workspace looks at the tree, and so knows the command's artifacts.
        start = StartSnapshot.at(place.top, os.environ, None) if find_work_tree(place.cwd) else None
        return Workspace(root, place.cwd, self._shell, root.proofs / self._task.task_id / log_name, start)

    def _run_before(self, command: str) -> None:
        workspace = self._workspace("before")
        with workspace.lock():
            workspace.note_untracked()
            self._run_command(workspace, command)
        self._record(Event("command_passed"))

    def _run_command(self, workspace: Workspace, command: str) -> None:
        with self._beginning:
            if self._shell.abandoned.is_set():
                raise Abandoned
            self.has_begun_command = True
        self._record(Event("command_begun"))
        with self._shell.outside_slots():
            workspace.run(command, timeout_seconds=_THEN_SECONDS)

    def _left_changes(self, among: Collection[str] | None = None) -> list[str]:
        """What failed tasks have left in the tree."""
        tree = self._place.key
        job_ids = self._store.read().failed_trees.get(tree, FailedChanges(())).job_ids
        left = [path for path in failed_changes.remaining(self._context, job_ids) if among is None or path in among]
        if job_ids and not left:
            self._store.update(partial(shared_trees.cleaned, tree=tree))
        return left

    def _spawn(self) -> None:
        context, task, place = self._context, self._task, self._place
        pane_id = self._open_agent()
        view = context.observer(place.address).look(pane_id)
        server, shell = (
            (context.kernel.state(pid) for pid in (view.pane.server_pid, view.pane.pid)) if view else (None, None)
        )
        if server is None or shell is None:
            raise BadInput(f"{task.spawn[0]} ended at once. Give --spawn a command that waits for prompts.")
        self._record(Event("spawned", replace(place, pane=pane_id, server=server.id, shell=shell.id)))

    def _open_agent(self) -> str:
        task, place, path = self._task, self._place, self._shell.environ.get("PATH", os.defpath)
        return spawn.open_agent(self._context, place.address, task.spawn, place.cwd, path=path, name=task.name)

    def _deliver(self) -> None:
        """Raises Refused if nothing was typed, and the pane may yet take it."""
        context, task, place = self._context, self._task, self._place
        assert place.pane is not None
        view = context.observer(place.address).look(place.pane)
        generation, agent = view and view.observation.generation, view and view.agent
        if not (view and agent and generation and (generation.server, generation.shell) == (place.server, place.shell)):
            raise Refused("it has no agent")
        if tree_key(agent.folder(context.kernel) or "/") != tree_key(place.cwd):
            raise Refused(f"its agent has left {place.top}")
        if why := why_in_use(context, place.address, view):
            raise Refused(why)
        if not self._takes_environ():
            return
        prompt = self._store.prompts(task.declaration)[task.task_id]
        declarer: Declarer = "worker" if task.for_worker else self._shell.environ
        order = self._order(prompt, declarer)
        if not self._is_in(self._store.read()):
            return
        try:
            send_prompt.deliver(context, place.address, place.pane, order, when_idle_seconds=0, generation=generation)
        except BadInput as error:
            self.fail("its job was refused", str(error))
            return
        except Unconfirmed as error:
            context.tell(str(error))
        self._delivered()

    def _delivered(self) -> None:
        self._record(Event("sent"))

    def _order(self, text: str, declarer: Declarer) -> NewJob:
        task, failed = self._task, self._job(self._task.failed_job_id)
        carries_on = shared_trees.left_by(self._store.read(), task, self._place.key)
        return NewJob(
            self._job_id, prompts.for_job(task, text), task.job_options, declarer, failed, task.task_id, carries_on
        )

    def _close(self, job: Job) -> None:
        """Its job has ended."""
        self._clear_unsent_text(job)
        if job.status != "completed":
            undone = lifecycle.job_failure(job)
            self.fail(undone.words, undone.reason)
            return
        self._await_turns_end(job)
        try:
            if (self._task.then or self._task.then_only) and not (self._takes_environ() and self._run_then(job)):
                return
        except (CheckFailed, TreeUnreadable) as failure:
            self.fail("its --then failed", with_log(f"--then failed: {failure}", failure))
            return
        self._end(None, left_changes=False)
        if self._task.spawn and not self._task.moved and job.binding.generation.shell == self._place.shell:
            with suppress(PanewatchError):
                close_window(self._context, job)

    def _await_turns_end(self, job: Job) -> None:
        """A person can complete a job whose agent is still writing. Raises Refused, so that this is tried again."""
        seen = liveness.look(self._context, job) if job.completed_by != "inferred" else None
        if seen and seen.state in ("working", "blocked") and in_bound_process(job.binding, seen):
            raise Refused(f"job {job.job_id} was completed by hand, but its agent's state is still {seen.state}")

    def _clear_unsent_text(self, job: Job) -> None:
        """Where no input box shows it, it would go out with the next task's prompt."""
        binding = job.binding
        if job.facts.ack_at is None or undelivered(job):
            with suppress(Unreachable):
                view = self._context.observer(binding.address).look(binding.pane)
                if view and not why_in_use(self._context, binding.address, view):
                    stopping.clear_our_text(self._context, job)

    def _run_then(self, job: Job) -> bool:
        """False if it was not run, and the task has failed or waits for an agent again."""
        workspace = self._open_workspace(self._context, job, self._shell)
        with self._shell.holding(then_lock(job)), workspace.lock():
            if not self._task.then_only:
                refuse_unverified(job, workspace)
            elif not self._is_still_verified(job, workspace):
                return False
            if self._task.then:
                failed_changes.note(self._context, job)
                self._run_command(workspace, self._task.then)
        return True

    def _is_still_verified(self, job: Job, workspace: Workspace) -> bool:
        """At a retry. If the work is gone, or still fails its checks, the task goes back to an agent."""
        task, tree, verified = self._task, _state_of(workspace), job.proof.check_history.round
        if tree and verified and tree == verified.tree:
            return True
        untouched = shared_trees.left_by(self._store.read(), task, self._place.key)
        was_rejected = tree and tree == task.rejected_tree
        if was_rejected or not failed_changes.has_work_of(self._context, job, workspace, untouched):
            self._store.update(partial(tasks.put, task=tasks.with_new_job(task)))
            return False
        if why := (tree and workspace.unfinished()) or self._why_checks_fail(job, workspace):
            self._task = replace(task, rejected_tree=tree and _state_of(workspace))
            advice = "Fix that and retry it. A retry with no change gives the task to an agent again."
            self.fail("its checks fail now", f"--then was not run, because {why}\n{advice}")
        return why is None

    def _why_checks_fail(self, job: Job, workspace: Workspace) -> str | None:
        """The polled kinds are not about the tree, so they are not repeated. Nor is one that was excused."""
        if newer := required_checks.after_trust(self._context, job):
            job, workspace.commands = replace(job, require=newer.require), {one.name: one for one in newer.commands}
        repeated = (text for text in job.require if kind_of(text) not in POLLED and text not in job.proof.excused)
        job = replace(job, require=tuple(repeated))
        clock = self._context.clock
        runner = RoundRunner(RoundPlan(job, self._task.task_id, clock.now(), {}, "all"), workspace, clock)
        runner.run()
        this = runner.check_history.round
        assert this is not None
        if this.unreadable_reason or this.changed:
            return this.unreadable_reason or f"files changed while the checks ran: {name_some(this.changed)}"
        failed = (one for one in runner.check_history.results if one.require in this.reached and not one.passed)
        return next((f"{one.require} fails on the tree as it is now: {one.output}" for one in failed), None)

    def fail(self, words: str, reason: str) -> None:
        job = self._job(self._job_id)
        if job is None:
            self._task = replace(self._task, job_id=None)
        left_changes = job is not None and failed_changes.note(self._context, job)
        self._end(Failure(words, printable(reason)), left_changes, job is not None and job.completed_by != "inferred")

    def _end(self, failure: Failure | None, left_changes: bool, may_go_on: bool = False) -> None:
        """`may_go_on`: its job has ended, but its agent need not have."""
        task, now = self._task, self._context.clock.now().wall

        def change(queue: Queue) -> Queue:
            if not self._is_in(queue):
                return queue
            queue = shared_trees.await_stop(queue, task, now) if may_go_on else queue
            return lifecycle.end(queue, task, failure, left_changes, now)

        self._store.update(change)
        self._audit("task_failed" if failure else "task_done", failure.words if failure else None)

    def _audit(self, event: str, detail: str | None) -> None:
        task = self._task
        self._context.engine.audit.record(
            event, task_id=task.task_id, job_id=task.job_id, source="watcher", detail=detail
        )

    def _record(self, event: Event) -> None:
        def change(queue: Queue, task: Task) -> Queue:
            if step_table.row_for(task, event.name) is None:
                raise Abandoned
            return step_table.apply(queue, task, event)

        self._change(change)

    def _change(self, change: Callable[[Queue, Task], Queue]) -> None:
        """Of the task as it is stored now. Raises Abandoned if a person has taken it off its step."""
        task_id = self._task.task_id

        def of_stored(queue: Queue) -> Queue:
            stored = next((task for task in queue.under_way if task.task_id == task_id), None)
            if stored is None or stored.step != self._task.step:
                raise Abandoned
            return change(queue, stored)

        self._task = self._store.update(of_stored).task(task_id) or self._task
        self._place = self._task.place or self._place

    def _is_in(self, queue: Queue) -> bool:
        return queue.task(self._task.task_id) is not None

    def _job(self, job_id: str | None) -> Job | None:
        with suppress(NoSuchJob):
            return self._context.engine.store.read(job_id) if job_id else None
        return None


def then_lock(job: Job) -> str:
    """One for each repository."""
    repository = find_work_tree(job.binding.cwd)
    return f"then-{blake3(os.fsencode(repository.git_dir if repository else job.binding.cwd)).hexdigest(8)}"


def refuse_unverified(job: Job | None, workspace: Workspace) -> None:
    """Before a `--then`. Raises CheckFailed if the gate verified another tree than this."""
    verified = job.proof.check_history.round if job and job.completed_by == "inferred" else None
    if not (verified and verified.tree):
        workspace.note_untracked()
    elif workspace.look() != verified.tree:
        raise CheckFailed(f"it was not run, because {workspace.cwd} has changed since the job was verified")


def _state_of(workspace: Workspace) -> str | None:
    """The tree's fingerprint, marked while a merge or the like is half done."""
    fingerprint = workspace.look()
    return fingerprint and f"{fingerprint}{' unfinished' * bool(workspace.unfinished())}"


def with_log(reason: str, failure: Exception) -> str:
    return failure_text.with_log(reason, failure.log if isinstance(failure, CheckFailed) else None)

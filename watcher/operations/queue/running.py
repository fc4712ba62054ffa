"""The slow steps of a running task: prepare its tree, deliver it, and close it. The watcher runs them off its loop."""

import os
from contextlib import ExitStack, suppress

from blake3 import blake3
from msgspec.structs import replace

from policy import tasks
from policy.jobs import Job
from policy.remedies import undelivered
from policy.tasks import Queue, Soil, Task
from watcher.agents.confirmation import Unconfirmed
from watcher.checks.failures import Abandoned, CheckFailed, name_some
from watcher.checks.git import TreeUnreadable
from watcher.checks.repository import find_work_tree
from watcher.checks.shell import Shell
from watcher.checks.site import Site, tree_key
from watcher.checks.start import Start, git_environ
from watcher.context import Context
from watcher.errors import BadInput, PanewatchError, Refused, StorageError, Unreachable
from watcher.judging.sites import OpenSite
from watcher.operations.in_use import why_in_use
from watcher.operations.jobs import delivery, stopping
from watcher.operations.jobs.registration import Declarer, NewJob
from watcher.operations.panes import spawn
from watcher.operations.queue import soil
from watcher.registry.store import NoSuchJob
from watcher.registry.tasks import TaskStore
from watcher.text import printable

_THEN_SECONDS = 3600.0
"""For `--before` too. A merge that runs the tests again takes longer than one check may."""


class TaskRun:
    """One step of one task. Each writes down how far it has got before it does what cannot be undone."""

    def __init__(self, context: Context, task: Task, shell: Shell, open_site: OpenSite) -> None:
        assert task.place is not None and task.job_id is not None
        self._context, self._task, self._shell, self._open_site = context, task, shell, open_site
        self._place, self._job_id, self._store = task.place, task.job_id, TaskStore(context.root)

    def prepare(self) -> None:
        task, tree = self._task, self._place.tree
        if not self._takes_environ():
            return
        try:
            if task.before and tree not in task.prepared:
                self._run_before(task.before)
            if left := self._others_changes():
                self._store.update(lambda queue: tasks.turned_away(queue, self._task, printable(name_some(left))))
                return
            if task.spawn and self._place.pane is None:
                self._spawn()
        except CheckFailed as failure:
            self.fail("its --before failed", _with_log(f"--before failed: {failure}", failure))
            return
        except (BadInput, Unreachable) as error:
            self.fail("its agent could not be started", str(error))
            return
        self._write(step="deliver")

    def _takes_environ(self) -> bool:
        """Otherwise the task has failed, since in another its commands could run other programs."""
        try:
            self._shell.environ = self._store.environ(self._task) | {"MAM_TASK": self._task.name}
        except StorageError as error:
            self.fail("its environment is lost", str(error))
            return False
        return True

    def _run_before(self, command: str) -> None:
        place, environ = self._place, git_environ(os.environ)
        # With a start point, the site looks at the tree, and so knows the command's litter.
        start = Start.at(place.tree, environ, None) if find_work_tree(place.cwd) else None
        site = Site(
            self._context.root, place.cwd, self._shell, self._context.root.proofs / self._task.task_id / "before", start
        )
        with site.turn():
            site.note_untracked()
            self._write(step="before")
            site.run(command, timeout_seconds=_THEN_SECONDS)
        self._write(step="prepare", prepared=(*self._task.prepared, place.tree))

    def _others_changes(self) -> list[str]:
        """A task that is tried again may carry on from its own."""
        tree = self._place.tree
        job_ids = self._store.read().soiled.get(tree, Soil(())).job_ids
        if not job_ids or self._task.failed_job_id in job_ids:
            return []
        left = soil.remaining(self._context, job_ids)
        if not left:
            self._store.update(lambda queue: tasks.cleaned(queue, tree))
        return left

    def _spawn(self) -> None:
        context, task, place = self._context, self._task, self._place
        path = self._shell.environ.get("PATH", os.defpath)
        pane_id = spawn.open_agent(context, place.address, task.spawn, place.cwd, path=path, name=task.name)
        view = context.observer(place.address).look(pane_id)
        server, shell = (
            (context.kernel.state(pid) for pid in (view.pane.server_pid, view.pane.pid)) if view else (None, None)
        )
        if server is None or shell is None:
            raise BadInput(f"{task.spawn[0]} ended at once. Give --spawn a command that waits for prompts.")
        self._write(place=replace(place, pane=pane_id, server=server.id, shell=shell.id))

    def deliver(self) -> None:
        """Raises Refused if nothing was typed, and the pane may yet take it."""
        context, task, place = self._context, self._task, self._place
        assert place.pane is not None
        view = context.observer(place.address).look(place.pane)
        generation, agent = view and view.sighting.generation, view and view.agent
        if (
            not view
            or not agent
            or not generation
            or (generation.server, generation.shell) != (place.server, place.shell)
        ):
            raise Refused("it has no agent")
        if tree_key(context.kernel.cwd(agent.process.id.pid) or "/") != tree_key(place.cwd):
            raise Refused(f"its agent has left {place.tree}")
        if why := why_in_use(context, place.address, view):
            raise Refused(why)
        if not self._takes_environ():
            return
        prompt = self._store.prompts(task.declaration)[task.task_id]
        declarer: Declarer = "worker" if task.for_worker else self._shell.environ
        order = NewJob(self._job_id, prompt, task.terms, declarer, self._job(task.failed_job_id), task.task_id)
        if self._store.read().task(task.task_id) is None:
            return
        try:
            delivery.deliver(context, place.address, place.pane, order, when_idle_seconds=0, generation=generation)
        except BadInput as error:
            self.fail("its job was refused", str(error))
            return
        except Unconfirmed as error:
            context.tell(str(error))
        self._write(step="job", need=None)

    def close(self, job: Job) -> None:
        """Its job has ended."""
        self._clear_unsent_text(job)
        if job.status != "completed":
            ending = "was cancelled" if job.status == "cancelled" else "ended in an error"
            self.fail(f"its job {ending}", f"job {job.job_id} {ending}{f': {job.detail}' if job.detail else ''}")
            return
        if self._task.then and not self._takes_environ():
            return
        try:
            if self._task.then:
                self._run_then(job, self._task.then)
        except (CheckFailed, TreeUnreadable) as failure:
            self.fail("its --then failed", _with_log(f"--then failed: {failure}", failure))
            return
        self._end(None, left_changes=False)
        if self._task.spawn and not self._task.moved and job.binding.generation.shell == self._place.shell:
            with suppress(PanewatchError):
                spawn.close_agent(self._context, job.binding.address, job.binding.pane, job.binding.generation)

    def _clear_unsent_text(self, job: Job) -> None:
        """Where no input box shows it, it would go out with the next task's prompt."""
        binding = job.binding
        if job.facts.ack_at is None or undelivered(job):
            with suppress(Unreachable):
                view = self._context.observer(binding.address).look(binding.pane)
                if view and not why_in_use(self._context, binding.address, view):
                    stopping.clear_our_text(self._context, job)

    def _run_then(self, job: Job, command: str) -> None:
        site, repository = self._open_site(self._context, job, self._shell, {}), find_work_tree(job.binding.cwd)
        verified = job.proof.findings.round if job.completed_by == "inferred" else None
        with ExitStack() as stack:
            if repository:
                stack.enter_context(self._shell.holding(f"then-{blake3(os.fsencode(repository.git_dir)).hexdigest(8)}"))
            stack.enter_context(site.turn())
            if not (verified and verified.tree):
                site.note_untracked()
            elif site.look() != verified.tree:
                raise CheckFailed(f"it was not run, because {job.binding.cwd} has changed since the job was verified")
            soil.note(self._context, job)
            self._write(step="then")
            site.run(command, timeout_seconds=_THEN_SECONDS)

    def fail(self, words: str, reason: str) -> None:
        job = self._job(self._job_id)
        if job is None:
            self._task = replace(self._task, job_id=None)
        self._end((words, printable(reason)), left_changes=job is not None and soil.note(self._context, job))

    def _end(self, failure: tuple[str, str] | None, left_changes: bool) -> None:
        task, now = self._task, self._context.clock.now().wall
        self._store.update(
            lambda queue: tasks.end(queue, task, failure, left_changes, now) if self._is_in(queue) else queue
        )
        outcome, detail = ("task_failed", failure[0]) if failure else ("task_done", None)
        self._context.engine.audit.record(
            outcome, task_id=task.task_id, job_id=task.job_id, source="watcher", detail=detail
        )

    def _write(self, **changes: object) -> None:
        self._task = task = replace(self._task, **changes)
        self._place = task.place or self._place
        if not self._is_in(self._store.update(lambda queue: tasks.put(queue, task))):
            raise Abandoned

    def _is_in(self, queue: Queue) -> bool:
        return queue.task(self._task.task_id) is not None

    def _job(self, job_id: str | None) -> Job | None:
        with suppress(NoSuchJob):
            return self._context.engine.store.read(job_id) if job_id else None
        return None


def _with_log(reason: str, failure: Exception) -> str:
    return f"{reason}\nAll of its output: {failure.log}" if isinstance(failure, CheckFailed) and failure.log else reason

"""The loop's side of the queue: start what can start, move running tasks on, and send what a person must hear."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace as with_fields
from functools import partial

from msgspec.structs import replace

from policy.actions import Action
from policy.instants import Instant
from policy.jobs.record import Escalation, Job
from policy.queue import scheduling, tasks
from policy.queue.scheduling import FREE, Availability, QueueState, Schedule
from policy.queue.tasks import Place, Queue, QueueNotice, Task
from watcher.checks.failures import Abandoned
from watcher.context import Context
from watcher.errors import StorageError
from watcher.files import LockBusy
from watcher.loop.queue.availability import AvailabilityTracker, held_trees, tree_of, unstopped_trees
from watcher.loop.runtime.background import BackgroundCall, RetryState, background_call_context
from watcher.loop.runtime.server_polls import ServerPoll
from watcher.loop.runtime.settings import Settings
from watcher.operations.jobs.delivery import was_never_sent
from watcher.operations.queue import failed_changes
from watcher.operations.queue.steps import TaskSteps
from watcher.registry.tasks import TaskStore

_FAILED_CHANGES_SECONDS = 3.0
_STOP_SECONDS = 1.0


class QueueScheduler:
    """A tick in which neither the queue nor its places have changed costs one `stat`, however many tasks wait."""

    def __init__(self, context: Context, settings: Settings, announce: Callable[[Mapping[str, object]], None]) -> None:
        self._context, self._settings, self._announce = context, settings, announce
        self._store = TaskStore(context.root, context.lock_timeout_seconds)
        self._places = AvailabilityTracker(context, settings.timing.idle_seconds)
        self._queue = Queue()
        self._running: list[Task] = []
        self._wanted: set[Place] = set()
        """The places of the tasks that are ready."""
        self._counts = tasks.counts(())
        self._planned: tuple[Queue, dict[Place, Availability], Schedule] | None = None
        self._background_calls: dict[str, tuple[BackgroundCall, TaskSteps, Task]] = {}
        self._refused: dict[str, RetryState] = {}
        self._tree_background_calls: dict[str, tuple[BackgroundCall, Instant]] = {}
        self._winds_down = False
        self.state: QueueState | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self._background_calls or self._queue.unsent)

    def addresses(self) -> set[str]:
        return {place.address for place in self._wanted} | {task.place.address for task in self._running if task.place}

    def tick(self, jobs: Sequence[Job], polls: Mapping[str, ServerPoll], now: Instant) -> None:
        """`jobs` are the active ones."""
        # Before the queue is read, so that it has all that a background call which has ended wrote.
        self._collect(now)
        self._take(self._store.read())
        if not self._queue.version:
            return
        self._places.begin_tick()
        running = {task.task_id for task in self._running}
        for task_id, (_, run, _) in self._background_calls.items():
            if task_id not in running and self._queue.task(task_id) is None:
                run.abandon()
        for task in () if self._winds_down else self._running:
            try:
                if task.task_id not in self._background_calls:
                    self._advance(task, polls, now)
            except LockBusy:
                raise
            except StorageError as error:
                # One unreadable record must not stop the other tasks.
                self._note_refusal(task.task_id, error, now)
        held = self._held_trees(jobs, polls) if self._wanted else {}
        availabilities = {
            place: self._places.availability(place, polls, held.get(place.tree), now) for place in self._wanted
        }
        plan = self._plan(availabilities, now)
        self._look_at_trees(now)
        self._send_notices(now)
        self._publish(plan, availabilities, jobs)

    def abandon(self) -> None:
        for _, run, _ in self._background_calls.values():
            run.abandon()

    def wind_down(self) -> list[str]:
        """Begin nothing more. Returns the names of the tasks whose `--before` or `--then` has yet to end."""
        self._winds_down = True
        for _, run, _ in self._background_calls.values():
            run.abandon_unless_begun()
        return [task.name for _, run, task in self._background_calls.values() if run.has_begun_command]

    def _held_trees(self, jobs: Sequence[Job], polls: Mapping[str, ServerPoll]) -> dict[str, Availability]:
        """A task that has ended, or was removed, holds its tree until its processes have ended too."""
        held = held_trees([*(task for _, _, task in self._background_calls.values()), *self._running], jobs)
        others = {place.tree for place in self._wanted} - held.keys()
        return held | unstopped_trees(self._context, others, polls)

    def _take(self, queue: Queue) -> None:
        if queue is not self._queue:
            tree_of.cache_clear()
            self._queue, self._counts = queue, tasks.counts(queue.latest)
            self._running = [task for task in queue.tasks if task.state == "running"]
            ready = () if queue.paused else scheduling.ready(queue)
            self._wanted = {place for places in {task.wanted_places for task in ready} for place in places}

    def _update(self, change: Callable[[Queue], Queue]) -> None:
        self._take(self._store.update(change))

    def _put(self, task: Task, changed: Task, notice: QueueNotice | None = None) -> None:
        def change(queue: Queue) -> Queue:
            if queue.task(task.task_id) != task:
                return queue
            return tasks.tell(tasks.put(queue, changed), notice) if notice else tasks.put(queue, changed)

        self._update(change)

    def _plan(self, availabilities: dict[Place, Availability], now: Instant) -> Schedule:
        queue = self._queue
        if self._planned is None or self._planned[0] is not queue or self._planned[1] != availabilities:
            self._planned = queue, availabilities, scheduling.plan(queue, availabilities)
        plan = self._planned[2]
        if plan.starts and not self._winds_down:
            started = {
                task.task_id: tasks.start(task, place, os.urandom(4).hex(), now.wall) for task, place in plan.starts
            }
            changed = replace(queue, tasks=tuple(started.get(task.task_id, task) for task in queue.tasks))
            self._update(lambda current: changed if current.version == queue.version else current)
            for task in self._running:
                if task == started.get(task.task_id) and task.step == "prepare":
                    self._run(task, TaskSteps.prepare)
        elif plan.has_news:
            called = scheduling.call_for_unstartable(queue, plan.unstartable, availabilities)
            self._update(lambda current: called if current.version == queue.version else current)
        return plan

    def _advance(self, task: Task, polls: Mapping[str, ServerPoll], now: Instant) -> None:
        refused, store = self._refused.get(task.task_id), self._context.engine.store
        if refused and refused.needs_a_person(now) and task.need is None:
            return self._call_for(task, f"cannot go on: {refused.why}", "cannot go on")
        if refused and not refused.allows_a_try(now):
            return None
        job = store.read(task.job_id) if task.job_id and store.exists(task.job_id) else None
        match task.step:
            case "prepare":
                self._run(task, TaskSteps.prepare)
            case "before" | "then":
                words = f"its --{task.step} was cut short"
                self._run(
                    task,
                    partial(TaskSteps.fail, words=words, reason=f"{words}, and is never run twice. Check its tree."),
                )
            case "deliver" if job is None:
                self._deliver(task, polls, now)
            case "deliver" if job and was_never_sent(job):
                self._register_again(task, now)
            case "deliver":
                # Whether its prompt arrived is the job's business now, and that calls a person if nothing shows it.
                self._refused.pop(task.task_id, None)
                self._put(task, replace(task, step="job", need=None))
            case "job" if job is None:
                self._run(task, partial(TaskSteps.fail, words="its job is gone", reason=f"job {task.job_id} is gone."))
            case "job" if job and not job.active:
                self._run(task, partial(TaskSteps.close, job=job))
            case "job" if job and task.place and job.binding.generation.shell != task.place.shell:
                self._put(task, tasks.follow_job(task, job))
            case "job" if refused:
                del self._refused[task.task_id]
                self._put(task, replace(task, need=None))
        return None

    def _register_again(self, task: Task, now: Instant) -> None:
        refused = self._refused.get(task.task_id)
        if not refused or scheduling.may_register_again(now.since(refused.first), now.since(refused.last)):
            self._put(task, replace(task, job_id=os.urandom(4).hex()))

    def _deliver(self, task: Task, polls: Mapping[str, ServerPoll], now: Instant) -> None:
        assert task.place is not None
        availability = self._places.availability(task.place, polls, None, now)
        if availability == FREE:
            self._run(task, TaskSteps.deliver)
        elif availability.state == "gone" and task.spawn:
            self._run(
                task, partial(TaskSteps.fail, words="its agent ended", reason="its agent ended before it got the job.")
            )
        elif availability.state in ("gone", "stuck") and not task.spawn:
            self._refused.pop(task.task_id, None)
            self._put(task, tasks.wait_again(task))
        elif availability.state == "stuck" and task.need is None:
            self._call_for(task, why := f"cannot start: {task.place.name} {availability.why}", why)

    def _call_for(self, task: Task, why: str, in_our_words: str) -> None:
        pane = task.place.pane if task.place else None
        need = Escalation.of(
            "cannot_start", f"Task {task.name} {why}.", Action("jump", pane=pane) if pane else Action("list_tasks")
        )
        notice = QueueNotice("task_needs_person", f"task {task.name} {in_our_words}", task.task_id, pane, need.sentence)
        self._put(task, replace(task, need=need), notice)

    def _run(self, task: Task, step: Callable[[TaskSteps], None]) -> None:
        # A job that could not be typed is cancelled in the operator's name.
        context = with_fields(background_call_context(self._context), source="registry_cli")
        shell = self._settings.new_shell(self._context, {})
        run = TaskSteps(context, task, shell, self._settings.open_workspace)
        self._background_calls[task.task_id] = self._settings.start_background_call(partial(step, run)), run, task

    def _collect(self, now: Instant) -> None:
        for task_id, (background_call, _, _) in list(self._background_calls.items()):
            if not background_call.done():
                continue
            del self._background_calls[task_id]
            if (error := background_call.exception()) and not isinstance(error, Abandoned):
                self._note_refusal(task_id, error, now)
            else:
                self._refused.pop(task_id, None)

    def _note_refusal(self, task_id: str, error: BaseException, now: Instant) -> None:
        refused = self._refused[task_id] = RetryState.after(self._refused.get(task_id), error, now)
        self._context.tell(f"task {task_id} waits: {refused.why}.")

    def _look_at_trees(self, now: Instant) -> None:
        """Tasks wait for a job to stop, or for a person to clear a tree, and nothing else would tell us of that."""
        queue, idle_seconds = self._queue, self._settings.timing.idle_seconds
        looks = {
            tree: (partial(failed_changes.free_if_clean, job_ids=left.job_ids), _FAILED_CHANGES_SECONDS)
            for tree, left in queue.failed_trees.items()
            if left.survived and self._wanted
        }
        for tree, one in queue.stopping.items():
            look = partial(failed_changes.free_if_stopped, job_id=one.job_id, idle_seconds=idle_seconds)
            looks[tree] = look, _STOP_SECONDS if self._wanted and not one.told else _FAILED_CHANGES_SECONDS
        in_use = {task.place.tree for _, _, task in self._background_calls.values() if task.place}
        for tree, (look, seconds) in looks.items():
            last = self._tree_background_calls.get(tree)
            if tree not in in_use and (last is None or (last[0].done() and now.since(last[1]) >= seconds)):
                if last and (error := last[0].exception()):
                    self._context.tell(f"tasks wait for {tree}: {error}")
                background_call = self._settings.start_background_call(
                    partial(look, background_call_context(self._context), tree)
                )
                self._tree_background_calls[tree] = background_call, now

    def _send_notices(self, now: Instant) -> None:
        if not (unsent := self._queue.unsent):
            return
        for notice in unsent:
            about, detail = {"task_id": notice.task_id, "title": notice.title}, notice.detail or notice.title
            self._announce(self._context.jobless_events.make(notice.event, now.wall, notice.pane, detail, **about))
        self._update(lambda queue: replace(queue, unsent=queue.unsent[len(unsent) :]))

    def _publish(self, plan: Schedule, availabilities: dict[Place, Availability], jobs: Sequence[Job]) -> None:
        queue, needy = self._queue, {job.job_id for job in jobs if job.needs_person}
        going = plan.can_progress or any(not task.need and task.job_id not in needy for task in self._running)
        fresh = self._planned is not None and self._planned[0] is queue
        stuck = fresh and not going and bool(self._counts["waiting"] + self._counts["running"])
        failed_trees = sum(bool(left.survived) for left in queue.failed_trees.values()) if self._wanted else 0
        unstopped = sum(one.told for one in queue.stopping.values()) if self._wanted else 0
        paused = bool(queue.paused_because and self._counts["waiting"])
        needs = (
            bool(plan.unstartable)
            + failed_trees
            + unstopped
            + paused
            + sum(task.need is not None for task in self._running)
        )
        self.state = QueueState(queue.version, self._counts, queue.paused, stuck, needs, tuple(availabilities.items()))

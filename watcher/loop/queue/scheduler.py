"""The loop's side of the queue: start what can start, and move running tasks on."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace as with_fields
from functools import partial

from msgspec.structs import replace

from policy.gate.pacing import TICK_SECONDS
from policy.instants import Instant
from policy.jobs.record import Job
from policy.queue import lifecycle, own_trees, scheduling, step_table, tasks
from policy.queue.places import Place, TreeKey
from policy.queue.scheduling import Availability, QueueState, Schedule
from policy.queue.step_table import Event, Work
from policy.queue.tasks import Queue, Step, Task
from watcher.checks.failures import Abandoned
from watcher.context import Context
from watcher.errors import StorageError
from watcher.files import LockBusy
from watcher.loop.queue.availability import AvailabilityTracker, held_trees, tree_of, unstopped_trees
from watcher.loop.queue.held_trees import HeldTreePolls
from watcher.loop.queue.parallel_places import ParallelPlaces
from watcher.loop.runtime.background import BackgroundCall, RetryState, background_call_context
from watcher.loop.runtime.server_polls import ServerPoll
from watcher.loop.runtime.settings import Settings
from watcher.operations.jobs.send_prompt import was_never_sent
from watcher.operations.queue.own_tree.stages import stage_for
from watcher.operations.queue.step_runner import TaskSteps
from watcher.registry.tasks import TaskStore

_COMING_UP_SECONDS, _COMING_UP_LOOK_SECONDS = 15.0, 0.25
"""For so long after a task's agent was started, it is looked at this often."""
_HELD_LOOK_SECONDS, _LONG_HELD_LOOK_SECONDS = 2.0, 30.0


class QueueScheduler:
    """A tick in which neither the queue nor its places have changed costs one `stat`, however many tasks wait."""

    def __init__(self, context: Context, settings: Settings, announce: Callable[[Mapping[str, object]], None]) -> None:
        self._context, self._settings, self._announce = context, settings, announce
        self._store = TaskStore(context.root, context.lock_timeout_seconds)
        self._places = AvailabilityTracker(context, settings.timing.idle_seconds)
        self._queue = Queue()
        self._running: list[Task] = []
        self._under_way: list[Task] = []
        self._at_step: dict[str, tuple[Step | None, Instant]] = {}
        """Since when each has been at its step."""
        self._last_work: dict[str, Instant] = {}
        self.parallel_places = ParallelPlaces()
        self._wanted: set[Place] = set()
        """The places of the tasks that are ready."""
        self._counts, self._failed = tasks.counts(()), 0
        self._planned: tuple[Queue, dict[Place, Availability], Schedule] | None = None
        self._background_calls: dict[str, tuple[BackgroundCall, TaskSteps, Task]] = {}
        self._refused: dict[str, RetryState] = {}
        self._held_tree_polls = HeldTreePolls(context, settings)
        self._winds_down = False
        self.state: QueueState | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self._background_calls or self._queue.unsent) or any(t.step == "clean" for t in self._under_way)

    def seconds_to_next_look(self) -> float:
        now = self._context.clock.now()
        starting = (since for step, since in self._at_step.values() if step == "deliver")
        return _COMING_UP_LOOK_SECONDS if any(now.since(one) < _COMING_UP_SECONDS for one in starting) else TICK_SECONDS

    def addresses(self) -> set[str]:
        return {place.address for place in self._wanted} | {task.place.address for task in self._running if task.place}

    def tick(self, jobs: Sequence[Job], polls: Mapping[str, ServerPoll], now: Instant) -> None:
        """`jobs` are the active ones."""
        # Before the queue is read, so that it has all that a background call which has ended wrote.
        self._collect(now)
        self._cache_queue(self._store.read())
        if not self._queue.version:
            return
        self._places.begin_tick()
        self._note_steps(now)
        leaving = {task.task_id for task in self._queue.leaving}
        for task_id, (_, run, task) in self._background_calls.items():
            was_removed = task_id in leaving or (task_id not in self._at_step and self._queue.task(task_id) is None)
            if was_removed and task.step != "clean":
                run.abandon()
        for task in () if self._winds_down else self._under_way:
            try:
                if task.task_id not in self._background_calls:
                    self._advance_task(task, polls, now)
            except LockBusy:
                raise
            except StorageError as error:
                # One unreadable record must not stop the other tasks.
                self._note_refusal(task.task_id, error, now)
        held = self._held_trees(jobs, polls) if self._wanted else {}
        availabilities = {
            place: self._places.availability(place, polls, held.get(place.key), now) for place in self._wanted
        }
        plan = self._start_ready_tasks(availabilities, now)
        self._start_in_own_trees(jobs, polls, now)
        in_use = {task.place.key for _, _, task in self._background_calls.values() if task.place}
        self._held_tree_polls.tick(self._queue, in_use, bool(self._wanted), now)
        if self._queue.unsent:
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

    def _note_steps(self, now: Instant) -> None:
        known = self._at_step
        self._at_step = {task.task_id: (task.step, now) for task in self._under_way}
        self._at_step |= {
            key: known[key] for key, (step, _) in self._at_step.items() if key in known and known[key][0] == step
        }
        self._last_work = {key: at for key, at in self._last_work.items() if key in self._at_step}

    def _held_trees(self, jobs: Sequence[Job], polls: Mapping[str, ServerPoll]) -> dict[TreeKey, Availability]:
        """A task that has ended, or was removed, holds its tree until its processes have ended too."""
        held = held_trees([*(task for _, _, task in self._background_calls.values()), *self._running], jobs)
        others = {place.key for place in self._wanted} - held.keys()
        return held | unstopped_trees(self._context, others, polls)

    def _cache_queue(self, queue: Queue) -> None:
        if queue is not self._queue:
            tree_of.cache_clear()
            self._queue, self._counts = queue, tasks.counts(queue.latest)
            self._running = [task for task in queue.tasks if task.state == "running"]
            self._under_way, self._failed = queue.under_way, tasks.counts(queue.tasks)["failed"]
            ready = () if queue.paused else scheduling.ready(queue)
            self._wanted = {place for places in {task.wanted_places for task in ready} for place in places}

    def _update(self, change: Callable[[Queue], Queue]) -> None:
        self._cache_queue(self._store.update(change))

    def _swap(self, planned_on: Queue, changed: Queue) -> None:
        """A plan is dropped if a command has changed the queue meanwhile."""
        self._update(lambda current: changed if current.version == planned_on.version else current)

    def _send_notices(self, now: Instant) -> None:
        """Each was stored with the change that it tells of, so that no crash loses it."""
        for notice in (unsent := self._store.read().unsent):
            about, detail = {"task_id": notice.task_id, "title": notice.title}, notice.detail or notice.title
            self._announce(self._context.jobless_events.make(notice.event, now.wall, notice.pane, detail, **about))
        self._update(lambda queue: replace(queue, unsent=queue.unsent[len(unsent) :]))

    def _start_ready_tasks(self, availabilities: dict[Place, Availability], now: Instant) -> Schedule:
        queue = self._queue
        if self._planned is None or self._planned[0] is not queue or self._planned[1] != availabilities:
            self._planned = queue, availabilities, scheduling.plan(queue, availabilities)
        plan = self._planned[2]
        if plan.starts and not self._winds_down:
            started = [lifecycle.start(task, place, os.urandom(4).hex(), now.wall) for task, place in plan.starts]
            self._swap(queue, tasks.put_all(queue, started))
            for task in self._running:
                if task.step == "prepare" and task in started:
                    self._start_step(task, "prepare")
        elif plan.has_news:
            self._swap(queue, scheduling.call_for_unstartable(queue, plan.unstartable, availabilities))
        return plan

    def _start_in_own_trees(self, jobs: Sequence[Job], polls: Mapping[str, ServerPoll], now: Instant) -> None:
        queue = self._queue
        ended = [task.task_id for _, _, task in self._background_calls.values() if task.step == "job"]
        plan = self.parallel_places.update(queue, jobs, ended, now)
        if self._winds_down or not (plan.starts or plan.deliveries or plan.prepares):
            return
        begun = {task.task_id: own_trees.with_tree(task) for task in plan.prepares}
        begun |= {task.task_id: step_table.advanced(task, Event("place_free")) for task in plan.deliveries}
        for task, agent in plan.starts:
            event = Event("place_free", job_id=os.urandom(4).hex(), agent=agent, at=now.wall)
            begun[task.task_id] = own_trees.started(task, event)
        self._swap(queue, tasks.put_all(queue, begun.values()))
        for task in self._under_way:
            if task == begun.get(task.task_id) and task.task_id not in self._background_calls:
                self._apply_event(task, self._event(task, None, polls, now))
        self._note_steps(now)

    def _advance_task(self, task: Task, polls: Mapping[str, ServerPoll], now: Instant) -> None:
        refused, store = self._refused.get(task.task_id), self._context.engine.store
        if refused and refused.needs_a_person(now) and task.need is None:
            self._apply_event(task, Event("stalled", why=f"cannot go on: {refused.why}"))
        elif (not refused or refused.allows_a_try(now)) and self._is_due(task, now):
            job = store.read(task.job_id) if task.job_id and store.exists(task.job_id) else None
            self._apply_event(task, self._event(task, job, polls, now), job)

    def _is_due(self, task: Task, now: Instant) -> bool:
        """One that a person must free is looked at less often as the wait grows."""
        if task.step != "held":
            return True
        seconds = min(max(now.since(self._at_step[task.task_id][1]) / 10, _HELD_LOOK_SECONDS), _LONG_HELD_LOOK_SECONDS)
        if is_due := task.task_id not in self._last_work or now.since(self._last_work[task.task_id]) >= seconds:
            self._last_work[task.task_id] = now
        return is_due

    def _apply_event(self, task: Task, event: Event, job: Job | None = None) -> None:
        row, changed = step_table.row_for(task, event.name), step_table.advanced(task, event)
        if changed.step != task.step or event.name == "recovered":
            self._refused.pop(task.task_id, None)
        if row and row.work:
            self._start_step(task, row.work, job)
        elif changed != task:
            self._update(lambda queue: step_table.apply(queue, task, event) if task in queue.under_way else queue)

    def _event(self, task: Task, job: Job | None, polls: Mapping[str, ServerPoll], now: Instant) -> Event:
        """What has become of a task for which no work is under way."""
        refused = self._refused.get(task.task_id)
        if task.step == "ready" and task.has_stale_tree:
            return Event("not_needed")
        if task.step not in ("standby", "deliver"):
            return step_table.job_event(task, job, bool(refused)) if task.step == "job" else Event("idle")
        # On standby too, so that the agent's rest has been seen by the time that it has a place.
        if job is None:
            assert task.place is not None
            pane = self._places.availability(task.place, polls, None, now)
            why = f"cannot start: {task.place.name} {pane.why}"
            return Event(step_table.PANE_EVENTS.get(pane.state, "idle"), why=why)
        if not was_never_sent(job):
            return Event("job_found")
        is_due = not refused or scheduling.may_register_again(now.since(refused.first), now.since(refused.last))
        return Event("never_sent", job_id=os.urandom(4).hex()) if is_due else Event("idle")

    def _start_step(self, task: Task, work: Work, job: Job | None = None) -> None:
        # A job that could not be typed is cancelled in the operator's name.
        context = with_fields(background_call_context(self._context), source="registry_cli")
        shell = self._settings.new_shell(self._context, {})
        parts = context, task, shell, self._settings.open_workspace
        run = stage_for(work)(*parts, self._settings.open_repository) if task.own_tree else TaskSteps(*parts)
        call = self._settings.start_background_call(partial(run.perform, work, job))
        self._background_calls[task.task_id] = call, run, task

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

    def _publish(self, plan: Schedule, availabilities: dict[Place, Availability], jobs: Sequence[Job]) -> None:
        queue, needy = self._queue, {job.job_id for job in jobs if job.needs_person}
        branches = self.parallel_places.plan
        at_work = (task for task in self._under_way if task.step not in ("ready", "standby"))
        going = plan.can_progress or any(not task.need and task.job_id not in needy for task in at_work)
        awaits_limit = branches.waits and any(job.pause.since for job in jobs)
        going = going or bool(branches.starts or branches.deliveries or awaits_limit)
        fresh = self._planned is not None and self._planned[0] is queue
        stuck = fresh and not going and bool(self._counts["waiting"] + self._counts["running"])
        needs = scheduling.count_needs(queue, plan, self._under_way, bool(self._counts["waiting"]), bool(self._wanted))
        places, waits = tuple(availabilities.items()), tuple(branches.waits.items())
        self.state = QueueState(queue.version, self._counts, queue.paused, stuck, needs, places, waits, self._failed)

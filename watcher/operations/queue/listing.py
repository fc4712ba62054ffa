"""The tasks as people and scripts see them, and waiting for them."""

from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from policy.instants import Instant
from policy.jobs.record import Escalation, Job
from policy.queue import scheduling, tasks
from policy.queue.tasks import Queue, Task, TaskState
from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.operations.daemon import ensure_watcher
from watcher.operations.watcher_health import why_stalled
from watcher.registry.state import read_snapshot
from watcher.registry.tasks import TaskStore
from watcher.text import one_line

Outcome = Literal["done", "failed", "needs_person", "timeout"]
EXIT_CODES: dict[Outcome, int] = {"done": 0, "failed": 1, "needs_person": 4, "timeout": 124}

_LABEL_CHARS = 30
_POLL_SECONDS = 0.1
_STUCK_SECONDS = 2.5
"""The watcher's word lags a tick, and the operator may just have done what was needed."""
_WATCHER_GRACE_SECONDS = 5.0
_STEPS = {
    "prepare": "is getting ready",
    "ready": "waits for its turn to run a follow-up job",
    "start": "is getting its work tree and its agent",
    "standby": "has its agent, and waits for its turn",
    "land": "is landing on its branch",
    "held": "cannot land",
    "clean": "is saving its work and removing its work tree",
    "before": "runs its --before",
    "deliver": "is being sent to its agent",
    "job": "is with its agent",
    "then": "runs its --then",
}


class PrintedTask(Struct, frozen=True):
    task_id: str
    name: str
    state: TaskState
    after: tuple[str, ...]
    job_id: str | None
    pane: str | None
    reason: str | None
    """What it waits for, or why it failed or was skipped. It may hold a command's output."""
    summary: str
    cwd: str | None
    needs_person: Escalation | None
    created_at: float
    started_at: float | None
    ended_at: float | None
    branch: str | None = None
    commit: str | None = None
    """The latest that it landed."""
    kept: str | None = None
    """The branch with the latest of its work that did not land."""
    jobs: tuple[str, ...] = ()
    """In order, with those of its retries and follow-ups."""

    @property
    def label(self) -> str:
        """Its name, or if it was given none, the start of its prompt."""
        return one_line(self.summary, _LABEL_CHARS) if self.name == self.task_id else self.name


def list_tasks(context: Context, everything: bool = False) -> list[PrintedTask]:
    """In order. By default, the latest batch."""
    queue = TaskStore(context.root).read()
    return printed_tasks(context, queue, list(queue.tasks) if everything else queue.latest)


def as_listed(context: Context, wanted: list[Task]) -> list[PrintedTask]:
    return printed_tasks(context, TaskStore(context.root).read(), wanted)


def printed_tasks(context: Context, queue: Queue, wanted: list[Task]) -> list[PrintedTask]:
    snapshot = read_snapshot(context.root, context.clock.now())
    availabilities = dict(snapshot.queue.availabilities if snapshot.queue else ()) if snapshot else None
    branch_waits = dict(snapshot.queue.branch_waits) if snapshot and snapshot.queue else {}
    unfinished = {task.task_id: task.name for task in queue.tasks if task.state != "done"}
    listed = []
    for task in wanted:
        job = _job(context, task) if task.state == "running" else None
        need, reason, pane = task.need, task.reason, task.place.pane if task.place else None
        if task.state == "waiting":
            reason = scheduling.waits_for(task, queue, unfinished, availabilities, branch_waits)
            is_ready = availabilities and not queue.paused and unfinished.keys().isdisjoint(task.after)
            need = (
                scheduling.cannot_start(task, queue, availabilities or {})
                if is_ready
                else scheduling.paused_itself(queue)
            )
        elif task.state == "running" and task.step:
            need, pane = need or (job.needs_person if job else None), job.binding.pane if job else pane
            step = "then" if task.then_only and not task.branch else task.step
            reason = need.sentence if need else _STEPS[step]
        elif task.state == "done" and task.own_tree and not task.step:
            reason = f"its work tree was not removed: {task.own_tree.place.top}"
        # A job's id is written down before there is such a job.
        job_id = task.job_id if job or task.state != "running" else None
        listed.append(
            PrintedTask(
                task_id=task.task_id,
                name=task.name,
                state=task.state,
                after=task.after,
                job_id=job_id,
                pane=pane,
                reason=reason,
                summary=task.summary,
                cwd=task.place.cwd if task.place else None,
                needs_person=need,
                created_at=task.created_at,
                started_at=task.started_at,
                ended_at=task.ended_at,
                branch=task.branch.name if task.branch else None,
                commit=task.work.commits[-1] if task.work.commits else None,
                kept=task.work.kept[-1].branch if task.work.kept else None,
                jobs=tasks.job_ids(task) if job_id else task.earlier_jobs,
            )
        )
    return listed


def _job(context: Context, task: Task) -> Job | None:
    with suppress(PanewatchError):
        return context.engine.store.read(task.job_id or "")
    return None


def wait_for_tasks(
    context: Context,
    timeout_seconds: float | None,
    progress: Callable[[dict[TaskState, int]], None] = lambda _: None,
    named: Collection[str] = (),
) -> tuple[Outcome, list[PrintedTask]]:
    """For the tasks with the `named` ids, of which a removed one counts as failed. By default, the latest batch."""
    store, began = TaskStore(context.root), context.clock.now()
    batch, seen, heard, told = store.read().batch, None, began, False
    stuck_since: Instant | None = None
    if store.read().is_open:
        ensure_watcher(context)
    while True:
        queue, now = store.read(), context.clock.now()
        if queue is not seen:
            ours = [task for task in queue.tasks if (task.task_id in named if named else task.batch == batch)]
            seen, counts, stuck_since = queue, tasks.counts(ours), stuck_since if named else None
            progress(counts)
        snapshot = read_snapshot(context.root, now)
        state = snapshot.queue if snapshot else None
        is_stuck = state and state.stuck and state.version == queue.version
        is_stuck = is_stuck or (bool(named) and any(one.needs_person for one in printed_tasks(context, queue, ours)))
        stuck_since = (stuck_since or now) if is_stuck else None
        outcome: Outcome | None = None
        # Once this returns, the trees of the tasks that are done are gone too.
        if not counts["waiting"] + counts["running"] and not (snapshot and any(t.step and not t.need for t in ours)):
            outcome = "done" if counts["done"] == len(named or ours) else "failed"
        elif stuck_since and now.since(stuck_since) >= _STUCK_SECONDS:
            outcome = "needs_person"
        elif timeout_seconds is not None and now.since(began) >= timeout_seconds:
            outcome = "timeout"
        if outcome:
            return outcome, printed_tasks(context, queue, ours)
        if snapshot:
            heard, told = now, False
        elif not told and now.since(heard) > _WATCHER_GRACE_SECONDS:
            told = True
            context.tell(f"no task can go on: {why_stalled(context) or 'the watcher has stopped, or gone silent'}.")
            ensure_watcher(context)
        context.clock.sleep(_POLL_SECONDS)

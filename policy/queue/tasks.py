"""The queue: tasks, which are jobs still to be dispatched, and every change of their states."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from policy.jobs.options import JobOptions
from policy.jobs.record import FORMAT, Escalation, Job
from policy.panes.identity import ProcessId
from policy.recovery.remedies import IN_USE_PATIENCE_SECONDS

MAX_TASKS = 20_000
MAX_FAILED_STARTS = 3

TaskState = Literal["waiting", "running", "done", "failed", "skipped"]
Step = Literal["prepare", "before", "deliver", "job", "then"]
"""Of a running task. `before` and `then` are written down before those commands start, and are never run again."""


class Place(Struct, frozen=True, omit_defaults=True):
    """Where a task may run: a pane that it was given, or with no pane, a folder to start an agent in."""

    cwd: str
    tree: str
    """The top of the work tree, or the folder itself outside one."""
    address: str
    pane: str | None = None
    server: ProcessId | None = None
    shell: ProcessId | None = None

    @property
    def name(self) -> str:
        return self.pane or self.cwd


class Task(Struct, frozen=True, kw_only=True, omit_defaults=True):
    task_id: str
    name: str
    state: TaskState = "waiting"
    summary: str = ""
    batch: int = 0
    after: tuple[str, ...] = ()
    """Ids. One that is no longer in the queue was done."""
    lacks: str | None = None
    """The name of one that was removed undone. Only a retry of this very task goes on without it."""
    places: tuple[Place, ...]
    where: str | None = None
    """A digest of a backlog's keys for `places` and `spawn`, as they were written."""
    spawn: tuple[str, ...] = ()
    before: str | None = None
    then: str | None = None
    job_options: JobOptions = field(default=JobOptions(), name="terms")
    declaration: str
    """Names the files with its prompt and its environment, which tasks that were added together share."""
    for_worker: bool = False
    """Its checks get the worker agent's environment."""
    source: str | None = None
    """The backlog file."""
    created_at: float
    started_at: float | None = None
    ended_at: float | None = None
    step: Step | None = None
    place: Place | None = None
    """Where it runs, or ran."""
    moved: bool = False
    """Its job was retried in another pane, which is not ours to close."""
    job_id: str | None = None
    """Written down before delivery, so that no crash delivers it twice."""
    failed_job_id: str | None = None
    """Of the try before `queue retry`."""
    then_only: bool = False
    """It was retried after its job had been completed, so it keeps that job and its place."""
    rejected_tree: str | None = None
    """The fingerprint of the tree on which the checks failed at such a retry."""
    prepared: tuple[str, ...] = ()
    """The trees in which its `--before` has run."""
    reason: str | None = None
    """Why it failed or was skipped."""
    need: Escalation | None = None

    @property
    def is_open(self) -> bool:
        return self.state in ("waiting", "running")

    @property
    def runs_command(self) -> bool:
        return self.step in ("before", "then")

    @property
    def wanted_places(self) -> tuple[Place, ...]:
        """To repeat its `--then`, it needs the tree that has its work, and no agent."""
        if self.then_only and self.place:
            return (Place(self.place.cwd, self.place.tree, self.place.address),)
        return self.places


class FailedChanges(Struct, frozen=True):
    """What failed tasks have left in a work tree."""

    job_ids: tuple[str, ...]
    survived: tuple[str, ...] = ()
    """The `--before` commands that did not clear it away. The empty text stands for having none."""


class Stopping(Struct, frozen=True):
    """The job of a task that has ended undone. Until its agent is seen at rest, that may still write to the tree."""

    job_id: str
    since: float
    why: str = "it has only just ended"
    told: bool = False


class QueueNotice(Struct, frozen=True):
    event: Literal["task_done", "task_failed", "task_needs_person", "queue_dry"]
    title: str
    """Our own words and the task's name. `detail` may hold a command's output."""
    task_id: str | None = None
    pane: str | None = None
    detail: str | None = None


class Removed(Struct, frozen=True):
    """A backlog's task that was removed, so that loading the file again does not bring it back."""

    source: str
    name: str
    at: float
    text: str | None = None
    """A digest of its prompt. With another prompt, the name stands for a new task."""


class Queue(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    version: int = 0
    paused: bool = False
    failed_starts: int = 0
    """How many tasks in a row have failed before their prompt was sent."""
    paused_because: str | None = None
    """Set if it paused by itself."""
    batch: int = 0
    tasks: tuple[Task, ...] = ()
    failed_trees: dict[str, FailedChanges] = field(default=field(default_factory=dict), name="soiled")
    stopping: dict[str, Stopping] = field(default_factory=dict)
    """By work tree, as `failed_trees` is."""
    removed: tuple[Removed, ...] = ()
    unsent: tuple[QueueNotice, ...] = ()
    told: tuple[str, ...] = ()
    """The waiting tasks for which a person has been called."""

    def task(self, task_id: str) -> Task | None:
        return next((task for task in self.tasks if task.task_id == task_id), None)

    @property
    def is_open(self) -> bool:
        return any(task.is_open for task in self.tasks)

    @property
    def latest(self) -> list[Task]:
        return [task for task in self.tasks if task.batch == self.batch]


def put(queue: Queue, task: Task) -> Queue:
    return replace(queue, tasks=tuple(task if other.task_id == task.task_id else other for other in queue.tasks))


def tell(queue: Queue, notice: QueueNotice) -> Queue:
    return replace(queue, unsent=(*queue.unsent, notice))


def add(queue: Queue, tasks: Sequence[Task], now: float) -> Queue:
    batch = queue.batch if queue.is_open else queue.batch + 1
    added = (replace(task, batch=batch) for task in tasks)
    queue = queue if queue.is_open else replace(queue, failed_starts=0)
    return _skip_dependants(replace(queue, batch=batch, tasks=(*queue.tasks, *added)), now)


def start(task: Task, place: Place, job_id: str, now: float) -> Task:
    if task.then_only:
        return replace(task, state="running", step="job", started_at=now)
    return replace(task, state="running", step="prepare", place=place, job_id=job_id, started_at=now, need=None)


def wait_again(task: Task) -> Task:
    """Only if nothing was typed."""
    return replace(task, state="waiting", step=None, place=None, moved=False, job_id=None, started_at=None, need=None)


def delivered(queue: Queue, task: Task) -> Queue:
    return put(replace(queue, failed_starts=0), replace(task, step="job", need=None))


def with_new_job(task: Task) -> Task:
    """It waits to be given to an agent again."""
    fresh = replace(wait_again(task), failed_job_id=task.job_id or task.failed_job_id, prepared=())
    return replace(fresh, then_only=False, rejected_tree=None)


def follow_job(task: Task, job: Job) -> Task:
    """After a `retry` or a `resume` in another pane, the task holds that one's tree."""
    binding, generation = job.binding, job.binding.generation
    tree = job.proof.start.top if job.proof.start else binding.cwd
    place = Place(binding.cwd, tree, binding.address, binding.pane, generation.server, generation.shell)
    return replace(task, place=place, moved=True)


def end(queue: Queue, task: Task, failure: tuple[str, str] | None, left_changes: bool, now: float) -> Queue:
    """`failure` is a few words of our own, and then the whole reason."""
    assert task.place is not None
    ended = replace(task, state="failed" if failure else "done", step=None, need=None, ended_at=now)
    queue, tree, pane = (
        put(queue, replace(ended, reason=failure[1] if failure else None)),
        task.place.tree,
        task.place.pane,
    )
    if failure:
        queue = tell(
            queue, QueueNotice("task_failed", f"task {task.name} failed: {failure[0]}", task.task_id, pane, failure[1])
        )
    else:
        queue = cleaned(tell(queue, QueueNotice("task_done", f"task {task.name} is done", task.task_id, pane)), tree)
    if left_changes and task.job_id:
        queue = _failed_trees(queue, tree, task.job_id)
    queue = _skip_dependants(queue, now)
    if failure and task.step not in ("job", "then"):
        queue = _failed_start(queue, task, *failure)
    return (
        queue
        if queue.is_open
        else tell(queue, QueueNotice("queue_dry", f"the queue has run dry: {tally(counts(queue.latest))}"))
    )


def _failed_start(queue: Queue, task: Task, words: str, reason: str) -> Queue:
    """So many in a row have a common cause, which would fail all the others too."""
    queue = replace(queue, failed_starts=queue.failed_starts + 1)
    if queue.failed_starts < MAX_FAILED_STARTS or queue.paused or not counts(queue.tasks)["waiting"]:
        return queue
    why = f"{queue.failed_starts} tasks in a row failed before their prompt was sent (task {task.name}: {words})"
    detail = f"Fix the cause, then run `panewatch queue resume`. {reason}"
    notice = QueueNotice("task_needs_person", f"the queue is paused: {why}", task.task_id, None, detail)
    return tell(replace(queue, paused=True, paused_because=why), notice)


def resumed(queue: Queue) -> Queue:
    """A person who was called about a job that had not stopped now vouches for its tree."""
    for tree, one in queue.stopping.items():
        queue = stopped(queue, tree, one.job_id, left_changes=True) if one.told else queue
    return replace(queue, paused=False, paused_because=None, failed_starts=0)


def await_stop(queue: Queue, task: Task, now: float) -> Queue:
    assert task.place is not None and task.job_id is not None
    return replace(queue, stopping=queue.stopping | {task.place.tree: Stopping(task.job_id, now)})


def not_stopped(queue: Queue, tree: str, why: str, now: float) -> Queue:
    """A person is called once, when this has kept a task waiting for long."""
    if (known := queue.stopping.get(tree)) is None:
        return queue
    overdue = not known.told and now - known.since >= IN_USE_PATIENCE_SECONDS
    waiting = (task for task in queue.tasks if task.state == "waiting") if overdue else ()
    task = next((task for task in waiting if any(place.tree == tree for place in task.wanted_places)), None)
    if task:
        title = f"task {task.name} cannot start: job {known.job_id} has not stopped"
        detail = f"{tree}: {why}. Stop it. If it can do no harm, run `panewatch queue resume`."
        queue = tell(queue, QueueNotice("task_needs_person", title, task.task_id, None, detail))
    latest = replace(known, why=why, told=known.told or task is not None)
    return queue if latest == known else replace(queue, stopping=queue.stopping | {tree: latest})


def is_stopping(queue: Queue, tree: str, job_id: str) -> bool:
    return tree in queue.stopping and queue.stopping[tree].job_id == job_id


def stopped(queue: Queue, tree: str, job_id: str, left_changes: bool) -> Queue:
    if not is_stopping(queue, tree, job_id):
        return queue
    queue = replace(queue, stopping={other: one for other, one in queue.stopping.items() if other != tree})
    return _failed_trees(queue, tree, job_id) if left_changes else queue


def _failed_trees(queue: Queue, tree: str, job_id: str) -> Queue:
    earlier = queue.failed_trees[tree].job_ids if tree in queue.failed_trees else ()
    return replace(
        queue, failed_trees=queue.failed_trees | {tree: FailedChanges(tuple(dict.fromkeys((*earlier, job_id))))}
    )


def left_by(queue: Queue, task: Task, tree: str) -> bool:
    """The changes in that tree are from its own last try, and no other task has worked there since."""
    own = task.job_id if task.then_only else task.failed_job_id
    return tree in queue.failed_trees and own in queue.failed_trees[tree].job_ids


def cleaned(queue: Queue, tree: str) -> Queue:
    return replace(
        queue,
        failed_trees={other: failed_changes for other, failed_changes in queue.failed_trees.items() if other != tree},
    )


def blocked_by_failed_changes(queue: Queue, task: Task, files: str) -> Queue:
    """A failed task's changes have outlasted this one's `--before`. One person is called for each tree."""
    assert task.place is not None
    tree, failed_changes = task.place.tree, queue.failed_trees[task.place.tree]
    if not failed_changes.survived:
        title = f"task {task.name} cannot start: a failed task's changes are still in its work tree"
        queue = tell(queue, QueueNotice("task_needs_person", title, task.task_id, task.place.pane, f"{tree}: {files}"))
    failed_trees = queue.failed_trees | {
        tree: FailedChanges(failed_changes.job_ids, (*failed_changes.survived, task.before or ""))
    }
    return put(replace(queue, failed_trees=failed_trees), wait_again(task))


def retry(queue: Queue, task: Task, now: float, then_only: bool = False) -> Queue:
    """What it made skip waits again too. `then_only` is for a task whose job was completed."""
    batch = queue.batch if queue.is_open or task.batch == queue.batch else queue.batch + 1
    return reopen(put(queue, replace(task, then_only=then_only)), {task.task_id}, batch, now)


def reopen(queue: Queue, task_ids: Iterable[str], batch: int, now: float) -> Queue:
    """These ended tasks wait again, and so do those that they made skip."""
    freed, skipped = set(task_ids), [t for t in queue.tasks if t.state == "skipped" and not t.lacks]
    while more := {t.task_id for t in skipped if not freed.isdisjoint(t.after)} - freed:
        freed |= more

    def again(task: Task) -> Task:
        fresh = task if task.then_only else with_new_job(task)
        return replace(fresh, state="waiting", batch=batch, lacks=None, reason=None, ended_at=None)

    tasks = tuple(again(other) if other.task_id in freed else other for other in queue.tasks)
    return _skip_dependants(replace(queue, batch=batch, tasks=tasks), now)


def may_remove(task: Task, job: Job | None) -> bool:
    """Not while an agent has it, or is about to get it. A command that it runs is ended."""
    if task.step == "job":
        return job is not None and not job.active
    return task.state != "running" or task.runs_command or (task.step == "deliver" and task.need is not None)


def remove(queue: Queue, task: Task, now: float, text: str | None = None) -> Queue:
    if task.state != "done":
        marked = (replace(other, lacks=task.name) if task.task_id in other.after else other for other in queue.tasks)
        queue = replace(queue, tasks=tuple(marked))
        if task.step in ("job", "then"):
            queue = await_stop(queue, task, now)
        queue = _skip_dependants(
            put(queue, replace(task, state="skipped")), now, {task.task_id: f"{task.name} was removed"}
        )
    removed = (*queue.removed, Removed(task.source, task.name, now, text)) if task.source else queue.removed
    return replace(queue, removed=removed, tasks=tuple(other for other in queue.tasks if other.task_id != task.task_id))


def _skip_dependants(queue: Queue, now: float, causes: dict[str, str] | None = None) -> Queue:
    endings = {"failed": "failed", "skipped": "was skipped"}
    causes = {t.task_id: f"{t.name} {endings[t.state]}" for t in queue.tasks if t.state in endings} | (causes or {})
    dependants: dict[str, list[Task]] = {}
    for task in queue.tasks if causes else ():
        for other in task.after if task.state == "waiting" else ():
            dependants.setdefault(other, []).append(task)
    skipped, lost = dict[str, Task](), list(causes)
    while lost:
        for task in dependants.get(cause := lost.pop(), ()):
            if task.task_id not in skipped:
                skipped[task.task_id] = replace(task, state="skipped", reason=causes[cause], ended_at=now)
                causes[task.task_id] = f"{task.name} was skipped"
                lost.append(task.task_id)
    return replace(queue, tasks=tuple(skipped.get(task.task_id, task) for task in queue.tasks)) if skipped else queue


def counts(tasks: Iterable[Task]) -> dict[TaskState, int]:
    found: dict[TaskState, int] = {"waiting": 0, "running": 0, "done": 0, "failed": 0, "skipped": 0}
    for task in tasks:
        found[task.state] += 1
    return found


def tally(counted: Mapping[TaskState, int]) -> str:
    return ", ".join(f"{count} {state}" for state, count in counted.items() if count) or "no tasks"

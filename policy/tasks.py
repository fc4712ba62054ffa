"""The queue: tasks, which are jobs still to be dispatched, and every change of their states."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from policy.attribution import ProcessId
from policy.jobs import FORMAT, Job, Need
from policy.terms import Terms

MAX_TASKS = 20_000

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
    spawn: tuple[str, ...] = ()
    before: str | None = None
    then: str | None = None
    terms: Terms = Terms()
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
    prepared: tuple[str, ...] = ()
    """The trees in which its `--before` has run."""
    reason: str | None = None
    """Why it failed or was skipped."""
    need: Need | None = None

    @property
    def is_open(self) -> bool:
        return self.state in ("waiting", "running")


class Soil(Struct, frozen=True):
    """What failed tasks have left in a work tree."""

    job_ids: tuple[str, ...]
    survived: tuple[str, ...] = ()
    """The `--before` commands that did not clear it away. The empty text stands for having none."""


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


class Queue(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    version: int = 0
    paused: bool = False
    batch: int = 0
    tasks: tuple[Task, ...] = ()
    soiled: dict[str, Soil] = field(default_factory=dict)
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
    return _skip_dependants(replace(queue, batch=batch, tasks=(*queue.tasks, *added)), now)


def start(task: Task, place: Place, job_id: str, now: float) -> Task:
    return replace(task, state="running", step="prepare", place=place, job_id=job_id, started_at=now, need=None)


def wait_again(task: Task) -> Task:
    """Only if nothing was typed."""
    return replace(task, state="waiting", step=None, place=None, moved=False, job_id=None, started_at=None, need=None)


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
        earlier = queue.soiled[tree].job_ids if tree in queue.soiled else ()
        queue = replace(queue, soiled=queue.soiled | {tree: Soil((*earlier, task.job_id))})
    queue = _skip_dependants(queue, now)
    return (
        queue
        if queue.is_open
        else tell(queue, QueueNotice("queue_dry", f"the queue has run dry: {tally(counts(queue.latest))}"))
    )


def cleaned(queue: Queue, tree: str) -> Queue:
    return replace(queue, soiled={other: soil for other, soil in queue.soiled.items() if other != tree})


def turned_away(queue: Queue, task: Task, files: str) -> Queue:
    """A failed task's changes have outlasted this one's `--before`. One person is called for each tree."""
    assert task.place is not None
    tree, soil = task.place.tree, queue.soiled[task.place.tree]
    if not soil.survived:
        title = f"task {task.name} cannot start: a failed task's changes are still in its work tree"
        queue = tell(queue, QueueNotice("task_needs_person", title, task.task_id, task.place.pane, f"{tree}: {files}"))
    soiled = queue.soiled | {tree: Soil(soil.job_ids, (*soil.survived, task.before or ""))}
    return put(replace(queue, soiled=soiled), wait_again(task))


def retry(queue: Queue, task: Task, now: float) -> Queue:
    """It gets a new job, and what it made skip waits again."""
    batch = queue.batch if queue.is_open or task.batch == queue.batch else queue.batch + 1
    freed, skipped = {task.task_id}, [t for t in queue.tasks if t.state == "skipped" and not t.lacks]
    while more := {t.task_id for t in skipped if not freed.isdisjoint(t.after)} - freed:
        freed |= more

    def again(task: Task) -> Task:
        failed_job_id = task.job_id or task.failed_job_id
        fresh = replace(wait_again(task), batch=batch, failed_job_id=failed_job_id, prepared=(), lacks=None)
        return replace(fresh, reason=None, ended_at=None)

    tasks = tuple(again(other) if other.task_id in freed else other for other in queue.tasks)
    return _skip_dependants(replace(queue, batch=batch, tasks=tasks), now)


def remove(queue: Queue, task: Task, now: float) -> Queue:
    if task.state != "done":
        marked = (replace(other, lacks=task.name) if task.task_id in other.after else other for other in queue.tasks)
        queue = replace(queue, tasks=tuple(marked))
        queue = _skip_dependants(
            put(queue, replace(task, state="skipped")), now, {task.task_id: f"{task.name} was removed"}
        )
    removed = (*queue.removed, Removed(task.source, task.name, now)) if task.source else queue.removed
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

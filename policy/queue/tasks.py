"""The queue's record, and its tasks, which are jobs still to be dispatched."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from msgspec import Struct, field
from msgspec.structs import replace

from policy.jobs.options import JobOptions
from policy.jobs.record import FORMAT, Escalation
from policy.queue.branches import Branch, BranchWork, Command, OwnTree, Repeats
from policy.queue.names import name_key
from policy.queue.places import Place, TreeKey

MAX_TASKS = 20_000

TaskState = Literal["waiting", "running", "done", "failed", "skipped"]
Kind = Literal["pane", "spawn", "branch"]
"""Whether a task was given its panes, starts an agent in a given folder, or has a work tree of its own."""
Step = Literal["prepare", "ready", "start", "before", "standby", "deliver", "job", "then", "land", "held", "clean"]
"""Each is written down before it is taken. Only a task with its own tree has one while it is not running."""


class Failure(Struct, frozen=True, omit_defaults=True):
    words: str
    """A few, of our own. `reason` may hold a command's output."""
    reason: str
    gave_up: bool = False
    """Its agent did, so another may do better."""
    repeats: Repeats | None = None


class ListItem(Struct, frozen=True):
    """The item of a Markdown list, or the issue, that a task came from."""

    key: str
    place: str
    """Tells two identical items apart."""
    text: str
    """A digest of its own text, without the text around it."""
    title: str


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
    """The file of its list."""
    item: ListItem | None = None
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
    earlier_jobs: tuple[str, ...] = ()
    last_failure: str | None = None
    note: str | None = None
    """From `queue retry`."""
    branch: Branch | None = None
    """With one, its only place is in the work tree that it will get."""
    agents: tuple[Command, ...] = ()
    """For a branch. `spawn` is the one whose turn it was."""
    title: str | None = None
    """The first line of its text, for its commit."""
    issue: int | None = None
    own_tree: OwnTree | None = None
    work: BranchWork = BranchWork()
    failure: Failure | None = None
    """With which it will end, once its work has been kept."""

    @property
    def is_open(self) -> bool:
        return self.state in ("waiting", "running")

    @property
    def kind(self) -> Kind:
        return "branch" if self.own_tree else "spawn" if self.spawn else "pane"

    @property
    def has_stale_tree(self) -> bool:
        """It was made ahead, and the task has been skipped or edited since."""
        tree = self.own_tree if self.step else None
        is_wanted = tree and self.is_open and self.branch and self.branch.repository == tree.repository
        return tree is not None and not (is_wanted and (tree.was_used or tree.place in self.places))

    @property
    def runs_command(self) -> bool:
        return self.step in ("before", "then")

    @property
    def wanted_places(self) -> tuple[Place, ...]:
        """To repeat its `--then`, it needs the tree that has its work, and no agent."""
        if self.then_only and self.place:
            return (Place(self.place.cwd, self.place.top, self.place.address),)
        return self.places


class FailedChanges(Struct, frozen=True):
    """What failed tasks have left in a work tree."""

    job_ids: tuple[str, ...]
    tried_commands: tuple[str, ...] = field(default=(), name="survived")
    """The `--before` commands that did not clear it away. The empty text stands for having none."""


class Stopping(Struct, frozen=True):
    """The job of a task that has ended undone. Until its agent is seen at rest, that may still write to the tree."""

    job_id: str
    since: float
    why: str = "it has only just ended"
    person_called: bool = field(default=False, name="told")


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
    item: ListItem | None = None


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
    failed_trees: dict[TreeKey, FailedChanges] = field(default_factory=dict, name="soiled")
    stopping: dict[TreeKey, Stopping] = field(default_factory=dict)
    removed: tuple[Removed, ...] = ()
    list_flags: dict[str, dict[str, Any]] = {}
    """By source: the flags of its last load."""
    leaving: tuple[Task, ...] = ()
    """They were removed, and their trees are still to be."""
    unsent: tuple[QueueNotice, ...] = ()
    called_for: tuple[str, ...] = field(default=(), name="told")
    """The waiting tasks for which a person has been called."""

    def task(self, task_id: str) -> Task | None:
        return next((task for task in self.tasks if task.task_id == task_id), None)

    @property
    def under_way(self) -> list[Task]:
        return [task for task in (*self.tasks, *self.leaving) if task.step]

    @property
    def is_open(self) -> bool:
        return any(task.is_open for task in self.tasks)

    @property
    def latest(self) -> list[Task]:
        return [task for task in self.tasks if task.batch == self.batch]


def put(queue: Queue, task: Task) -> Queue:
    return put_all(queue, [task])


def put_all(queue: Queue, changed: Iterable[Task]) -> Queue:
    by_id = {task.task_id: task for task in changed}

    def within(tasks: tuple[Task, ...]) -> tuple[Task, ...]:
        return tuple(by_id.get(task.task_id, task) for task in tasks)

    return replace(queue, tasks=within(queue.tasks), leaving=within(queue.leaving))


def tell(queue: Queue, notice: QueueNotice) -> Queue:
    return replace(queue, unsent=(*queue.unsent, notice))


def wait_again(task: Task) -> Task:
    """Only if nothing was typed."""
    return replace(task, state="waiting", step=None, place=None, moved=False, job_id=None, started_at=None, need=None)


def with_new_job(task: Task) -> Task:
    """It waits to be given to an agent again."""
    fresh = replace(wait_again(task), failed_job_id=task.job_id or task.failed_job_id, prepared=())
    return replace(fresh, then_only=False, rejected_tree=None, earlier_jobs=job_ids(task))


def task_called(queue: Queue, word: str) -> Task | None:
    """By its id, or the latest with that name."""
    key = name_key(word)
    return queue.task(word.lower()) or next((t for t in reversed(queue.tasks) if name_key(t.name) == key), None)


def job_ids(task: Task) -> tuple[str, ...]:
    return (*task.earlier_jobs, task.job_id) if task.job_id else task.earlier_jobs


def counts(tasks: Iterable[Task]) -> dict[TaskState, int]:
    found: dict[TaskState, int] = {"waiting": 0, "running": 0, "done": 0, "failed": 0, "skipped": 0}
    for task in tasks:
        found[task.state] += 1
    return found


def tally(counted: Mapping[TaskState, int]) -> str:
    return ", ".join(f"{count} {state}" for state, count in counted.items() if count) or "no tasks"

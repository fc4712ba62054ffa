"""Adding, ending, retrying and removing a task, and what that does to the others."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from policy.jobs.record import Job
from policy.queue import shared_trees
from policy.queue.places import Place
from policy.queue.tasks import (
    Failure,
    Queue,
    QueueNotice,
    Removed,
    Task,
    counts,
    put,
    put_all,
    tally,
    tell,
    with_new_job,
)

MAX_FAILED_STARTS = 3


def add(queue: Queue, tasks: Sequence[Task], now: float) -> Queue:
    batch = queue.batch if queue.is_open else queue.batch + 1
    added = (replace(task, batch=batch) for task in tasks)
    queue = queue if queue.is_open else replace(queue, failed_starts=0)
    return _skip_dependants(replace(queue, batch=batch, tasks=(*queue.tasks, *added)), now)


def start(task: Task, place: Place, job_id: str, now: float) -> Task:
    task = replace(task, own_tree=None)
    if task.then_only:
        return replace(task, state="running", step="job", started_at=now)
    return replace(task, state="running", step="prepare", place=place, job_id=job_id, started_at=now, need=None)


def job_failure(job: Job) -> Failure:
    ending = "was cancelled" if job.status == "cancelled" else "ended in an error"
    reason = f"job {job.job_id} {ending}{f': {job.detail}' if job.detail else ''}"
    return Failure(f"its job {ending}", reason, gave_up=job.status == "error")


def end(queue: Queue, task: Task, failure: Failure | None, left_changes: bool, now: float) -> Queue:
    assert task.place is not None
    step = task.step if task.step == "clean" else None
    ended = replace(task, state="failed" if failure else "done", step=step, need=None, ended_at=now)
    queue, pane = put(queue, replace(ended, reason=failure.reason if failure else None)), task.place.pane
    if failure:
        title = f"task {task.name} failed: {failure.words}"
        queue = tell(queue, QueueNotice("task_failed", title, task.task_id, pane, failure.reason))
    else:
        queue = tell(queue, QueueNotice("task_done", f"task {task.name} is done", task.task_id, pane))
        queue = shared_trees.cleaned(queue, task.place.key)
    if left_changes and task.job_id:
        queue = shared_trees.with_failed_changes(queue, task.place.key, task.job_id)
    queue = _skip_dependants(queue, now)
    if failure and not (task.job_id if task.branch else task.step in ("job", "then")):
        queue = _failed_start(queue, task, failure.words, failure.reason)
    dry = QueueNotice("queue_dry", f"the queue has finished: {tally(counts(queue.latest))}{_on_branches(queue)}")
    return queue if queue.is_open else tell(queue, dry)


def _on_branches(queue: Queue) -> str:
    names = dict.fromkeys(task.branch.name for task in queue.latest if task.branch)
    return f", on {', '.join(names)}" if names else ""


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
        queue = shared_trees.stopped(queue, tree, one.job_id, left_changes=True) if one.person_called else queue
    return replace(queue, paused=False, paused_because=None, failed_starts=0)


def retry(queue: Queue, task: Task, now: float, then_only: bool = False, note: str | None = None) -> Queue:
    """What it made skip waits again too. `then_only` is for a task whose job was completed."""
    batch = queue.batch if queue.is_open or task.batch == queue.batch else queue.batch + 1
    task = replace(task, then_only=then_only, note=note or task.note, work=replace(task.work, given_up_by=()))
    return reopen(put(queue, task), {task.task_id}, batch, now)


def reopen(queue: Queue, task_ids: Iterable[str], batch: int, now: float) -> Queue:
    """These ended tasks wait again, and so do those that they made skip."""
    freed, skipped = set(task_ids), [t for t in queue.tasks if t.state == "skipped" and not t.lacks]
    while more := {t.task_id for t in skipped if not freed.isdisjoint(t.after)} - freed:
        freed |= more

    def again(task: Task) -> Task:
        fresh = task if task.then_only else with_new_job(task)
        fresh = replace(fresh, last_failure=task.reason if task.state == "failed" else None)
        return replace(fresh, state="waiting", batch=batch, lacks=None, reason=None, ended_at=None)

    tasks = tuple(again(other) if other.task_id in freed else other for other in queue.tasks)
    return _skip_dependants(replace(queue, batch=batch, tasks=tasks), now)


def may_remove(task: Task, job: Job | None) -> bool:
    """Not while an agent has it or is about to, nor while its branch may move. A command that it runs is ended."""
    if task.step == "job":
        return job is not None and not job.active
    if task.step in ("deliver", "land"):
        return task.need is not None
    return task.state != "running" or task.step != "prepare"


def remove(queue: Queue, task: Task, now: float, text: str | None = None) -> Queue:
    if task.state != "done":
        marked = (replace(other, lacks=task.name) if task.task_id in other.after else other for other in queue.tasks)
        queue = replace(queue, tasks=tuple(marked))
        if task.step in ("job", "then") and not task.own_tree:
            queue = shared_trees.await_stop(queue, task, now)
        queue = put(queue, replace(task, state="skipped"))
        queue = _skip_dependants(queue, now, {task.task_id: f"{task.name} was removed"})
    if task.own_tree:
        leaving = replace(task, step="clean", place=task.own_tree.place, failure=None, need=None)
        queue = replace(queue, leaving=(*queue.leaving, leaving))
    text = task.item.text if task.item else text
    removed = (*queue.removed, Removed(task.source, task.name, now, text, task.item)) if task.source else queue.removed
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
    return put_all(queue, skipped.values()) if skipped else queue

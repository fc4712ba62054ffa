"""Which task starts where, what each of the others waits for, and whether any can go on without a person."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from policy.actions import Action
from policy.jobs.record import Escalation
from policy.queue import shared_trees
from policy.queue.branches import BranchKey
from policy.queue.places import Place
from policy.queue.tasks import Queue, QueueNotice, Task, TaskState, tell
from policy.reasons import Cause
from policy.wording import and_more

_NAMED = 3


class Availability(Struct, frozen=True):
    """How one place stands now."""

    state: Literal["free", "busy", "held", "stuck", "gone"]
    """`busy` passes by itself. `held` is by a job for which a person has been called. `stuck` needs such a call."""
    why: str = ""


FREE = Availability("free")
Availabilities = Mapping[Place, Availability]


class Schedule(Struct, frozen=True):
    starts: tuple[tuple[Task, Place], ...]
    unstartable: tuple[Task, ...]
    """Ready, but with no place that will ever come free by itself."""
    can_progress: bool
    """Some waiting task will start with no person's help."""
    has_news: bool
    """The unstartable tasks are not those for which a person was last called."""


class QueueState(Struct, frozen=True):
    """What the watcher publishes of the queue."""

    version: int
    counts: dict[TaskState, int]
    """Of the latest batch."""
    paused: bool
    stuck: bool
    """Some tasks are waiting or running, and none can go on without a person."""
    needs: int
    """Tasks that need a person, other than through their job."""
    availabilities: tuple[tuple[Place, Availability], ...]
    branch_waits: tuple[tuple[BranchKey, str], ...] = ()
    """By branch: why its next task does not start."""
    failed: int = 0
    """The failed tasks of every batch."""

    @property
    def is_open(self) -> bool:
        return bool(self.counts["waiting"] + self.counts["running"])

    @property
    def in_words(self) -> str:
        return progress(self.counts) + " (paused)" * self.paused


def progress(counts: Mapping[TaskState, int]) -> str:
    lost = counts.get("failed", 0) + counts.get("skipped", 0)
    return f"tasks {counts.get('done', 0)}/{sum(counts.values())} done{f', {lost} not' if lost else ''}"


def ready(queue: Queue) -> Iterator[Task]:
    """In the order added, those for a given pane or folder of which all dependencies are done."""
    unfinished = {task.task_id for task in queue.tasks if task.state != "done"}
    waiting = (task for task in queue.tasks if task.state == "waiting" and not (task.branch or task.step))
    return (task for task in waiting if unfinished.isdisjoint(task.after))


def availability_for(task: Task, place: Place, queue: Queue, availabilities: Availabilities) -> Availability:
    availability = availabilities.get(place, Availability("busy", "has not been looked at yet"))
    if availability.state == "gone":
        return availability
    if (job := queue.stopping.get(place.key)) and availability.state != "stuck":
        return Availability("held" if job.person_called else "busy", not_stopped(job.job_id, job.why))
    left, is_own = queue.failed_trees.get(place.key), task.then_only or shared_trees.left_by(queue, task, place.key)
    if left and (task.before or "") in left.tried_commands and not is_own:
        return Availability("held", f"has a failed task's changes in {place.top}: commit, stash or remove them")
    return availability


def not_stopped(job_id: str, why: str) -> str:
    return f"is in the work tree of job {job_id}, which may still be running: {why}"


def plan(queue: Queue, availabilities: Availabilities) -> Schedule:
    """Each ready task takes the first of its places that is free. A work tree takes one task."""
    starts, unstartable, taken, can_progress = [], [], set[str](), False
    for task in () if queue.paused else ready(queue):
        states = [availability_for(task, place, queue, availabilities).state for place in task.wanted_places]
        free = (place for place, state in zip(task.wanted_places, states, strict=True) if state == "free")
        if place := next((place for place in free if place.key not in taken), None):
            starts.append((task, place))
            taken.add(place.key)
        can_progress = can_progress or "free" in states or "busy" in states
        if all(state in ("stuck", "gone") for state in states):
            unstartable.append(task)
    has_news = tuple(task.task_id for task in unstartable) != queue.called_for
    return Schedule(tuple(starts), tuple(unstartable), can_progress, has_news)


def call_for_unstartable(queue: Queue, unstartable: Sequence[Task], availabilities: Availabilities) -> Queue:
    """One call speaks for all of them, and is made when one of them is new."""
    called, queue = set(queue.called_for), replace(queue, called_for=tuple(task.task_id for task in unstartable))
    first = next((task for task in unstartable if task.task_id not in called), None)
    if first is None:
        return queue
    need, place = cannot_start(first, queue, availabilities), first.wanted_places[0]
    title = f"task {first.name}{and_more(len(unstartable), 1)} cannot start: {place.name} {availabilities[place].why}"
    return tell(queue, QueueNotice("task_needs_person", title, first.task_id, None, need.sentence if need else None))


def new_places(
    queue: Queue, gone: Collection[Place], offered: Sequence[Place], repositories: Mapping[str, str]
) -> list[tuple[Task, tuple[Place, ...]]]:
    """For each task whose own are all gone: those on offer, but none in a repository that is only other tasks'.

    `repositories` names the one of each work tree.
    """

    def homes(places: Sequence[Place]) -> set[str]:
        return {repositories.get(place.top, place.top) for place in places}

    all_homes = homes([place for task in queue.tasks if not task.branch for place in task.places])
    return [
        (task, tuple(place for place in offered if homes([place]).isdisjoint(all_homes - homes(task.places))))
        for task in queue.tasks
        if task.state not in ("running", "done") and all(place in gone for place in task.places)
    ]


def cannot_start(task: Task, queue: Queue, availabilities: Availabilities) -> Escalation | None:
    """For a task that is ready."""
    if task.branch:
        return None
    found = {place: availability_for(task, place, queue, availabilities) for place in task.wanted_places}
    sentence = f"Task {task.name} cannot start: {_why(found)}."
    stuck = next((place for place, availability in found.items() if availability.state == "stuck" and place.pane), None)
    if all(one.state in ("stuck", "gone") for one in found.values()):
        otherwise = Action("give_panes" if task.wanted_places[0].pane else "list_tasks")
        return Escalation.of("cannot_start", sentence, Action("jump", pane=stuck.pane) if stuck else otherwise)
    held_by_failure = any(one is not availabilities.get(place) and one.state == "held" for place, one in found.items())
    can_progress = any(one.state in ("free", "busy") for one in found.values())
    cause: Cause = "cannot_start" if any(place.key in queue.stopping for place in found) else "tree_soiled"
    return Escalation.of(cause, sentence, Action("list_tasks")) if held_by_failure and not can_progress else None


def count_needs(queue: Queue, plan: Schedule, running: Sequence[Task], some_wait: bool, some_are_ready: bool) -> int:
    held = [bool(left.tried_commands) for left in queue.failed_trees.values()]
    held += [one.person_called for one in queue.stopping.values()]
    calls = [bool(plan.unstartable), bool(queue.paused_because) and some_wait, *(bool(task.need) for task in running)]
    return sum(calls) + sum(held) * some_are_ready


def paused_itself(queue: Queue) -> Escalation | None:
    if queue.paused_because is None:
        return None
    sentence = f"The queue is paused: {queue.paused_because}. Fix the cause, then run `panewatch queue resume`."
    return Escalation.of("cannot_start", sentence, Action("list_tasks"))


def waits_for(
    task: Task,
    queue: Queue,
    unfinished: Mapping[str, str],
    availabilities: Availabilities | None,
    branch_waits: Mapping[BranchKey, str],
) -> str:
    """For a waiting task. `unfinished` has the names of the tasks that are not done, by id."""
    if names := [unfinished[task_id] for task_id in task.after if task_id in unfinished]:
        return f"waits for {', '.join(names[:_NAMED])}{' and others' * (len(names) > _NAMED)}"
    if queue.paused:
        return f"the queue is paused: {queue.paused_because}" if queue.paused_because else "the queue is paused"
    if availabilities is None:
        return "no watcher is running"
    if task.branch:
        return branch_waits.get(task.branch.key, "waits for its turn")
    found = {place: availability_for(task, place, queue, availabilities) for place in task.wanted_places}
    return "waits for its turn" if FREE in found.values() else _why(found)


def _why(found: Mapping[Place, Availability]) -> str:
    return "; ".join(f"{place.name} {availability.why}" for place, availability in list(found.items())[:_NAMED])


def may_register_again(since_first_refusal: float, since_last: float) -> bool:
    """Each such try leaves a cancelled job behind, so the waits between them double."""
    return since_last >= since_first_refusal / 2

"""Every step of a running task: one table, and the pure functions that read it. Nothing follows from a missing row."""

from collections.abc import Callable
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from policy.actions import Action
from policy.jobs.record import Escalation, Job
from policy.queue.places import Place
from policy.queue.tasks import Kind, Queue, QueueNotice, Step, Task, put, tell, wait_again

EventName = Literal[
    "idle", "stalled", "recovered", "command_begun", "command_passed", "spawned", "prepared", "pane_free",
    "pane_stuck", "pane_gone", "never_sent", "sent", "job_found", "job_gone", "job_moved", "job_ended",
]  # fmt: skip
"""`idle`: no work is under way for the task, as after a crash. `stalled`: its work has been refused for long."""
PANE_EVENTS: dict[str, EventName] = {"free": "pane_free", "stuck": "pane_stuck", "gone": "pane_gone"}
Work = Literal["prepare", "deliver", "close", "fail_cut_short", "fail_without_agent", "fail_without_job"]
"""What is done off the loop. It reports how far it has got by further events."""


class Event(Struct, frozen=True):
    name: EventName
    place: Place | None = None
    job_id: str | None = None
    why: str = ""


class Row(Struct, frozen=True):
    kinds: tuple[Kind, ...]
    before: tuple[Step, ...]
    event: EventName
    after: Step | None = None
    """None leaves the step to the effect."""
    effect: Callable[[Task, Event], Task] = lambda task, _: task
    work: Work | None = None


def _note_before(task: Task, _: Event) -> Task:
    assert task.place is not None
    return replace(task, prepared=(*task.prepared, task.place.top))


def _take_pane(task: Task, event: Event) -> Task:
    return replace(task, place=event.place, moved=task.moved or event.name == "job_moved")


def _take_job_id(task: Task, event: Event) -> Task:
    return replace(task, job_id=event.job_id)


def _wait_again(task: Task, _: Event) -> Task:
    return wait_again(task)


def _call_person(task: Task, event: Event) -> Task:
    action = Action("jump", pane=task.place.pane) if task.place and task.place.pane else Action("list_tasks")
    return replace(task, need=task.need or Escalation.of("cannot_start", f"Task {task.name} {event.why}.", action))


def _end_call(task: Task, _: Event) -> Task:
    return replace(task, need=None)


ALL: tuple[Kind, ...] = get_args(Kind)
PANE: tuple[Kind, ...] = ("pane",)
SPAWN: tuple[Kind, ...] = ("spawn",)

# fmt: off
TABLE = (
    Row(ALL,   ("prepare",),       "idle",           work="prepare"),
    Row(ALL,   ("prepare",),       "command_begun",  "before"),
    Row(ALL,   ("before",),        "command_passed", "prepare", _note_before),
    Row(SPAWN, ("prepare",),       "spawned",        None,      _take_pane),
    Row(ALL,   ("prepare",),       "prepared",       "deliver"),
    Row(ALL,   ("deliver",),       "pane_free",      work="deliver"),
    Row(PANE,  ("deliver",),       "pane_gone",      None,      _wait_again),
    Row(PANE,  ("deliver",),       "pane_stuck",     None,      _wait_again),
    Row(SPAWN, ("deliver",),       "pane_gone",      work="fail_without_agent"),
    Row(SPAWN, ("deliver",),       "pane_stuck",     None,      _call_person),
    Row(ALL,   ("deliver",),       "never_sent",     None,      _take_job_id),
    Row(ALL,   ("deliver",),       "sent",           "job",     _end_call),
    # Whether its prompt arrived is the job's business now, and that calls a person if nothing shows it.
    Row(ALL,   ("deliver",),       "job_found",      "job",     _end_call),
    Row(ALL,   ("job",),           "recovered",      None,      _end_call),
    Row(ALL,   ("job",),           "job_moved",      None,      _take_pane),
    Row(ALL,   ("job",),           "job_gone",       work="fail_without_job"),
    Row(ALL,   ("job",),           "job_ended",      work="close"),
    Row(ALL,   ("job",),           "command_begun",  "then"),
    Row(ALL,   ("before", "then"), "idle",           work="fail_cut_short"),
    Row(ALL,   get_args(Step),     "stalled",        None,      _call_person),
)
# fmt: on


def row_for(task: Task, event: EventName) -> Row | None:
    return next(
        (row for row in TABLE if row.event == event and task.step in row.before and task.kind in row.kinds), None
    )


def advanced(task: Task, event: Event) -> Task:
    row = row_for(task, event.name)
    return row.effect(replace(task, step=row.after or task.step), event) if row else task


def apply(queue: Queue, task: Task, event: Event) -> Queue:
    changed = advanced(task, event)
    queue = put(replace(queue, failed_starts=0) if event.name == "sent" else queue, changed)
    if task.need or not changed.need:
        return queue
    # A stalled task's reason may hold a command's output, which a title must not.
    title = f"task {task.name} {'cannot go on' if event.name == 'stalled' else event.why}"
    pane = task.place.pane if task.place else None
    return tell(queue, QueueNotice("task_needs_person", title, task.task_id, pane, changed.need.sentence))


def job_event(task: Task, job: Job | None, was_refused: bool) -> Event:
    """At the step `job`. After a `retry` or a `resume` in another pane, the task holds that one's tree."""
    if job is None or not job.active:
        return Event("job_ended" if job else "job_gone")
    binding, generation = job.binding, job.binding.generation
    if task.place and generation.shell != task.place.shell:
        top = job.proof.start.top if job.proof.start else binding.cwd
        return Event(
            "job_moved", Place(binding.cwd, top, binding.address, binding.pane, generation.server, generation.shell)
        )
    return Event("recovered" if was_refused else "idle")

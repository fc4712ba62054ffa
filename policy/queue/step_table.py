"""Every step of a task: one table, and the pure functions that read it. Nothing follows from a missing row."""

from collections.abc import Callable
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from policy.actions import Action
from policy.jobs.record import Escalation, Job
from policy.queue.branches import BranchWork, Command, LandingFault, OwnTree
from policy.queue.landing import Kept
from policy.queue.places import Place
from policy.queue.tasks import Failure, Kind, Queue, QueueNotice, Step, Task, job_ids, put, tell, wait_again

EventName = Literal[
    "idle", "stalled", "recovered", "command_begun", "command_passed", "spawned", "prepared", "pane_free",
    "pane_stuck", "pane_gone", "never_sent", "sent", "job_found", "job_gone", "job_moved", "job_ended",
    "place_free", "not_needed", "start_again", "kept_useless", "verified", "obstructed", "sent_back", "landed",
    "failed", "kept", "not_taken",
]  # fmt: skip
"""`idle`: no work is under way for the task, as after a crash. `stalled`: its work has been refused for long."""
PANE_EVENTS: dict[str, EventName] = {"free": "pane_free", "stuck": "pane_stuck", "gone": "pane_gone"}
Work = Literal[
    "prepare", "deliver", "close", "fail_cut_short", "fail_without_agent", "fail_without_job",
    "make_tree", "start", "discard_tree", "check_delivery", "land", "look_again", "clean_up",
]  # fmt: skip
"""What is done off the loop. It reports how far it has got by further events."""


class Event(Struct, frozen=True):
    name: EventName
    place: Place | None = None
    job_id: str | None = None
    why: str = ""
    agent: Command = ()
    at: float | None = None
    fault: LandingFault | None = None
    failed_follow_ups: int = 0
    commit: str | None = None
    kept: Kept | None = None
    failure: Failure | None = None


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


def _take_next_job_id(task: Task, event: Event) -> Task:
    return replace(task, job_id=event.job_id, earlier_jobs=job_ids(task))


def _wait_again(task: Task, _: Event) -> Task:
    return wait_again(task)


def _call_person(task: Task, event: Event) -> Task:
    action = Action("jump", pane=task.place.pane) if task.place and task.place.pane else Action("list_tasks")
    return replace(task, need=task.need or Escalation.of("cannot_start", f"Task {task.name} {event.why}.", action))


def _call_for_landing(task: Task, event: Event) -> Task:
    return replace(task, need=Escalation.of("cannot_land", f"Task {task.name} {event.why}.", Action("list_tasks")))


def _end_call(task: Task, _: Event) -> Task:
    return replace(task, need=None)


def _tree(task: Task) -> OwnTree:
    assert task.own_tree is not None
    return task.own_tree


def _take_place(task: Task, event: Event) -> Task:
    """A follow-up stays with its agent. A retry that needs no agent keeps its job."""
    if task.state == "waiting":
        task = replace(task, state="running", started_at=event.at, spawn=task.spawn if task.then_only else event.agent)
    return task if task.then_only else replace(task, job_id=event.job_id, earlier_jobs=job_ids(task))


def _take_window(task: Task, event: Event) -> Task:
    return replace(
        task, place=event.place, moved=False, own_tree=replace(_tree(task), window=event.place, was_used=True)
    )


def _note_use(task: Task, _: Event) -> Task:
    return replace(task, own_tree=replace(_tree(task), was_used=True))


def _drop_kept(task: Task, event: Event) -> Task:
    task = replace(task, job_id=event.job_id, earlier_jobs=job_ids(task)) if task.then_only else task
    return replace(task, then_only=False, work=replace(task.work, starts_from=None))


def _send_back(task: Task, event: Event) -> Task:
    tree = replace(_tree(task), fault=event.fault, failed_follow_ups=event.failed_follow_ups, was_used=True)
    return replace(task, own_tree=tree, then_only=False)


def _note_commit(task: Task, event: Event) -> Task:
    commits = (*task.work.commits, event.commit) if event.commit else task.work.commits
    return replace(task, work=BranchWork(commits, task.work.kept), note=None, failure=None, last_failure=None)


def _note_failure(task: Task, event: Event) -> Task:
    """`job_id` is None if that job was never made."""
    return replace(task, failure=event.failure, job_id=event.job_id)


def _note_kept(task: Task, event: Event) -> Task:
    assert event.kept is not None
    kept = tuple(dict.fromkeys((*task.work.kept, event.kept)))
    return replace(task, work=replace(task.work, kept=kept, starts_from=None if task.state == "done" else event.kept))


ALL: tuple[Kind, ...] = get_args(Kind)
PANE: tuple[Kind, ...] = ("pane",)
SPAWN: tuple[Kind, ...] = ("spawn",)
BRANCH: tuple[Kind, ...] = ("branch",)
CAN_FAIL: tuple[Step, ...] = ("start", "before", "deliver", "job", "then", "land")

# fmt: off
TABLE = (
    # In a folder that it was given.
    Row(PANE + SPAWN,   ("prepare",),       "idle",           work="prepare"),
    Row(PANE + SPAWN,   ("prepare",),       "command_begun",  "before"),
    Row(PANE + SPAWN,   ("before",),        "idle",           work="fail_cut_short"),
    Row(PANE + SPAWN,   ("before",),        "command_passed", "prepare", _note_before),
    Row(SPAWN,          ("prepare",),       "spawned",        None,      _take_pane),
    Row(PANE + SPAWN,   ("prepare",),       "prepared",       "deliver"),
    # In a tree of its own, which may be made while the task still waits.
    Row(BRANCH,         ("prepare",),       "idle",           work="make_tree"),
    Row(BRANCH,         ("prepare",),       "prepared",       "ready"),
    Row(BRANCH,         ("ready",),         "not_needed",     "clean"),
    Row(BRANCH,         ("ready",),         "place_free",     "start",   _take_place),
    Row(BRANCH,         ("start",),         "idle",           work="start"),
    Row(BRANCH,         ("start", "clean"), "kept_useless",   None,      _drop_kept),
    Row(BRANCH,         ("start",),         "command_begun",  "before"),
    Row(BRANCH,         ("before",),        "idle",           work="discard_tree"),
    Row(BRANCH,         ("before",),        "command_passed", "start",   _note_before),
    Row(BRANCH,         ("start",),         "spawned",        None,      _take_window),
    Row(BRANCH,         ("start",),         "prepared",       "standby"),
    Row(BRANCH,         ("standby",),       "place_free",     "deliver"),
    Row(BRANCH,         ("start",),         "job_found",      "job",     _note_use),
    Row(BRANCH,         ("before", "deliver"), "start_again", "start"),
    # Its job.
    Row(ALL,            ("deliver",),       "pane_free",      work="deliver"),
    Row(PANE,           ("deliver",),       "pane_gone",      None,      _wait_again),
    Row(PANE,           ("deliver",),       "pane_stuck",     None,      _wait_again),
    Row(SPAWN + BRANCH, ("deliver",),       "pane_gone",      work="fail_without_agent"),
    Row(SPAWN + BRANCH, ("deliver",),       "pane_stuck",     None,      _call_person),
    Row(ALL,            ("deliver",),       "never_sent",     None,      _take_job_id),
    Row(ALL,            ("deliver",),       "sent",           "job"),
    # Whether its prompt arrived is the job's business now, and that calls a person if nothing shows it.
    Row(PANE + SPAWN,   ("deliver",),       "job_found",      "job"),
    # An agent that we started, and that has not begun, can be replaced.
    Row(BRANCH,         ("deliver",),       "job_found",      work="check_delivery"),
    Row(BRANCH,         ("deliver",),       "not_taken",      "start",   _take_next_job_id),
    Row(ALL,            ("job",),           "recovered",      None,      _end_call),
    Row(ALL,            ("job",),           "job_moved",      None,      _take_pane),
    Row(ALL,            ("job",),           "job_gone",       work="fail_without_job"),
    Row(ALL,            ("job",),           "job_ended",      work="close"),
    Row(ALL,            ("job",),           "command_begun",  "then"),
    # What it does may reach beyond the tree, so it is never run twice.
    Row(ALL,            ("then",),          "idle",           work="fail_cut_short"),
    # Its landing.
    Row(BRANCH,         ("job", "then"),    "verified",       "land"),
    Row(BRANCH,         ("land",),          "idle",           work="land"),
    Row(BRANCH,         ("land",),          "obstructed",     "held",    _call_for_landing),
    Row(BRANCH,         ("held",),          "idle",           work="look_again"),
    Row(BRANCH,         ("held",),          "recovered",      "land"),
    Row(BRANCH,         ("start", "land"),  "sent_back",      "ready",   _send_back),
    Row(BRANCH,         ("land", "clean"),  "landed",         "clean",   _note_commit),
    Row(BRANCH,         CAN_FAIL,           "failed",         "clean",   _note_failure),
    Row(BRANCH,         ("clean",),         "idle",           work="clean_up"),
    Row(BRANCH,         ("clean",),         "kept",           None,      _note_kept),
    Row(ALL,            get_args(Step),     "stalled",        None,      _call_person),
)
# fmt: on


def row_for(task: Task, event: EventName) -> Row | None:
    return next(
        (row for row in TABLE if row.event == event and task.step in row.before and task.kind in row.kinds), None
    )


def advanced(task: Task, event: Event) -> Task:
    row = row_for(task, event.name)
    if row is None:
        return task
    # A call for a person is about the step at which it was made.
    return row.effect(replace(task, step=row.after, need=None) if row.after else task, event)


def apply(queue: Queue, task: Task, event: Event) -> Queue:
    changed = advanced(task, event)
    queue = put(replace(queue, failed_starts=0) if event.name == "sent" else queue, changed)
    if changed.need in (None, task.need):
        return queue
    # The rest may hold a command's output or names of files, which a title must not.
    title = f"task {task.name} {event.why if event.name == 'pane_stuck' else event.why.partition(':')[0]}"
    assert changed.need is not None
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

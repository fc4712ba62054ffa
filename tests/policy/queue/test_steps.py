"""Every cell of a task's table: each kind, step and event."""

from itertools import product
from typing import get_args

from msgspec.structs import asdict, replace

from policy.queue import steps
from policy.queue.places import Place
from policy.queue.steps import Event, EventName
from policy.queue.tasks import Kind, Queue, Step, Task

HERE, THERE = Place("/a", "/a", "x", "%1"), Place("/b", "/b", "x", "%2")
CELLS = list(product(get_args(Kind), get_args(Step), get_args(EventName)))
WAITS_AGAIN = {"state": "waiting", "step": None, "place": None, "job_id": None}
CALLS = {"need": "Task t is stuck."}
FOR_ALL = {
    ("prepare", "idle"): "prepare",
    ("prepare", "command_begun"): {"step": "before"},
    ("prepare", "prepared"): {"step": "deliver"},
    ("before", "idle"): "fail_cut_short",
    ("before", "command_passed"): {"step": "prepare", "prepared": ("/a",)},
    ("deliver", "pane_free"): "deliver",
    ("deliver", "never_sent"): {"job_id": "new"},
    ("deliver", "sent"): {"step": "job"},
    ("deliver", "job_found"): {"step": "job"},
    ("job", "job_moved"): {"place": THERE, "moved": True},
    ("job", "job_gone"): "fail_without_job",
    ("job", "job_ended"): "close",
    ("job", "command_begun"): {"step": "then"},
    ("then", "idle"): "fail_cut_short",
    **{(step, "stalled"): CALLS for step in get_args(Step)},
}
EXPECTED = {
    "pane": FOR_ALL | {("deliver", "pane_gone"): WAITS_AGAIN, ("deliver", "pane_stuck"): WAITS_AGAIN},
    "spawn": FOR_ALL
    | {
        ("prepare", "spawned"): {"place": THERE},
        ("deliver", "pane_gone"): "fail_without_agent",
        ("deliver", "pane_stuck"): CALLS,
    },
}


def task_at(kind, step):
    task = Task(task_id="t", name="t", state="running", places=(HERE,), declaration="d", created_at=0)
    return replace(task, step=step, place=HERE, job_id="old", spawn=("agent",) * (kind != "pane"))


def outcome(kind, step, name):
    """The work that is begun, or else the fields that change."""
    task = task_at(kind, step)
    row, after = steps.row_for(task, name), steps.advanced(task, Event(name, THERE, "new", "is stuck"))
    after = replace(after, need=after.need and after.need.sentence)
    changes = {key: value for key, value in asdict(after).items() if value != getattr(task, key)}
    assert not (changes and row.work)
    return (row and row.work) or changes


def test_every_cell():
    found = {cell: outcome(*cell) for cell in CELLS}
    assert found == {(kind, step, name): EXPECTED[kind].get((step, name), {}) for kind, step, name in CELLS}


def test_no_cell_has_two_rows():
    cells = [(kind, step, row.event) for row in steps.TABLE for kind in row.kinds for step in row.before]
    assert len(cells) == len(set(cells))


def test_a_person_is_called_once_with_no_output_in_the_title_until_the_task_recovers():
    queue = Queue(tasks=(task_at("spawn", "job"),))
    for name in ("stalled", "stalled", "recovered"):
        queue = steps.apply(queue, queue.tasks[0], Event(name, why="cannot go on: secret"))
    assert [notice.title for notice in queue.unsent] == ["task t cannot go on"] and queue.tasks[0].need is None

"""Every cell of a task's table: each kind, step and event."""

from itertools import product
from typing import get_args

from msgspec.structs import asdict, replace

from policy.queue import step_table
from policy.queue.branches import BranchWork, LandingFault, OwnTree
from policy.queue.landing import Kept
from policy.queue.places import Place
from policy.queue.step_table import Event, EventName
from policy.queue.tasks import Failure, Kind, Queue, Step, Task

HERE, THERE = Place("/a", "/a", "x", "%1"), Place("/b", "/b", "x", "%2")
TREE, FAULT, FAILURE = OwnTree("/user", HERE), LandingFault("check", "red"), Failure("no", "no")
OLD, NEW = Kept("old", "1"), Kept("new", "2")
CELLS = list(product(get_args(Kind), get_args(Step), get_args(EventName)))
WAITS_AGAIN = {"state": "waiting", "step": None, "place": None, "job_id": None}
CALLS = {"need": "Task t is stuck."}
FOR_ALL = {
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
IN_A_GIVEN_FOLDER = {
    ("prepare", "idle"): "prepare",
    ("prepare", "command_begun"): {"step": "before"},
    ("prepare", "prepared"): {"step": "deliver"},
    ("before", "idle"): "fail_cut_short",
    ("before", "command_passed"): {"step": "prepare", "prepared": ("/a",)},
}
WITH_A_FRESH_AGENT = {("deliver", "pane_gone"): "fail_without_agent", ("deliver", "pane_stuck"): CALLS}
SENT_BACK = {"step": "ready", "own_tree": replace(TREE, was_used=True, fault=FAULT, failed_follow_ups=1)}
IN_ITS_OWN_TREE = {
    ("prepare", "idle"): "make_tree",
    ("prepare", "prepared"): {"step": "ready"},
    ("ready", "not_needed"): {"step": "clean"},
    ("ready", "place_free"): {"step": "start", "job_id": "new", "earlier_jobs": ("old",)},
    ("start", "idle"): "start",
    ("start", "kept_useless"): {"work": BranchWork()},
    ("clean", "kept_useless"): {"work": BranchWork()},
    ("start", "command_begun"): {"step": "before"},
    ("start", "spawned"): {"place": THERE, "own_tree": replace(TREE, window=THERE, was_used=True)},
    ("start", "prepared"): {"step": "standby"},
    ("standby", "place_free"): {"step": "deliver"},
    ("start", "job_found"): {"step": "job", "own_tree": replace(TREE, was_used=True)},
    ("start", "sent_back"): SENT_BACK,
    ("before", "idle"): "discard_tree",
    ("before", "command_passed"): {"step": "start", "prepared": ("/a",)},
    ("before", "start_again"): {"step": "start"},
    ("deliver", "start_again"): {"step": "start"},
    ("deliver", "job_found"): "check_delivery",
    ("deliver", "not_taken"): {"step": "start", "job_id": "new", "earlier_jobs": ("old",)},
    ("job", "verified"): {"step": "land"},
    ("then", "verified"): {"step": "land"},
    ("land", "idle"): "land",
    ("land", "obstructed"): {"step": "held", **CALLS},
    ("land", "sent_back"): SENT_BACK,
    ("land", "landed"): {"step": "clean", "work": BranchWork(("abc",))},
    ("clean", "landed"): {"work": BranchWork(("abc",))},
    ("held", "idle"): "look_again",
    ("held", "recovered"): {"step": "land"},
    ("clean", "idle"): "clean_up",
    ("clean", "kept"): {"work": BranchWork(kept=(NEW,), starts_from=NEW)},
    **{
        (step, "failed"): {"step": "clean", "failure": FAILURE, "job_id": "new"}
        for step in ("start", "before", "deliver", "job", "then", "land")
    },
}
EXPECTED = {
    "pane": FOR_ALL
    | IN_A_GIVEN_FOLDER
    | {("deliver", "pane_gone"): WAITS_AGAIN, ("deliver", "pane_stuck"): WAITS_AGAIN},
    "spawn": FOR_ALL | IN_A_GIVEN_FOLDER | WITH_A_FRESH_AGENT | {("prepare", "spawned"): {"place": THERE}},
    "branch": FOR_ALL | WITH_A_FRESH_AGENT | IN_ITS_OWN_TREE,
}


def task_at(kind, step):
    task = Task(task_id="t", name="t", state="running", places=(HERE,), declaration="d", created_at=0)
    task = replace(task, own_tree=TREE, work=BranchWork(starts_from=OLD)) if kind == "branch" else task
    return replace(task, step=step, place=HERE, job_id="old", spawn=("agent",) * (kind != "pane"))


def outcome(kind, step, name):
    """The work that is begun, or else the fields that change."""
    task, event = (
        task_at(kind, step),
        Event(name, THERE, "new", "is stuck", ("other",), 5, FAULT, 1, "abc", NEW, FAILURE),
    )
    row, after = step_table.row_for(task, name), step_table.advanced(task, event)
    after = replace(after, need=after.need and after.need.sentence)
    changes = {key: value for key, value in asdict(after).items() if value != getattr(task, key)}
    assert not (changes and row.work)
    return (row and row.work) or changes


def test_every_cell():
    found = {cell: outcome(*cell) for cell in CELLS}
    assert found == {(kind, step, name): EXPECTED[kind].get((step, name), {}) for kind, step, name in CELLS}


def test_no_cell_has_two_rows():
    cells = [(kind, step, row.event) for row in step_table.TABLE for kind in row.kinds for step in row.before]
    assert len(cells) == len(set(cells))


def test_a_person_is_called_once_with_no_output_in_the_title_until_the_task_recovers():
    queue = Queue(tasks=(task_at("spawn", "job"),))
    for name in ("stalled", "stalled", "recovered"):
        queue = step_table.apply(queue, queue.tasks[0], Event(name, why="cannot go on: secret"))
    assert [notice.title for notice in queue.unsent] == ["task t cannot go on"] and queue.tasks[0].need is None

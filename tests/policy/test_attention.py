from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from policy.attention import attention_list
from policy.jobs.record import Escalation
from policy.jobs.unopened import agent_exit, job_error
from policy.panes.last_turn import LastTurn
from policy.panes.observations import Dialog
from policy.queue.scheduling import QueueState
from tests.support.values import RUNNING
from watcher.registry.state import PaneRow

NEED = Escalation("awaits_accept", "The gate has passed.", "panewatch accept 1")
OTHER_NEED = Escalation("blocked", "A dialog waits.", "panewatch jump %1")
NEEDY = replace(RUNNING, needs_person=NEED)
JOB = NEEDY.job_id


def pane(name, state="idle", **fields):
    plain = {"location": "work:0.0", "agent": "claude", "background": False, "job_id": None, "dialog": None}
    return PaneRow(pane=name, state=state, reason="", **plain | fields)


def task(name, need, state="waiting", reason=None):
    return SimpleNamespace(task_id=name, label=name, state=state, reason=reason, ended_at=5, needs_person=need)


def listed(*panes, **others):
    return [(item.kind, item.id) for item in attention_list(panes, **others)]


def test_the_longest_wait_is_first_and_turns_to_read_are_last():
    panes = [
        pane("%1", turn=LastTurn(3, unread=True)),
        pane("%2", turn=LastTurn(2, check="failed")),
        pane("%3", "blocked"),
        pane("%4", "blocked", since=30),
        pane("%5", job_id=JOB, since=20),
        pane("%6", "blocked", since=10),
    ]
    items = attention_list(panes, [NEEDY], {"paneless": NEED}, [task("t", OTHER_NEED)])
    assert [(item.kind, item.id, item.pane, item.waits) for item in items] == [
        ("blocked", "%6", "%6", True),
        ("job", JOB, "%5", True),
        ("blocked", "%4", "%4", True),
        ("blocked", "%3", "%3", True),
        ("job", "paneless", None, True),
        ("task", "t", None, True),
        ("check_failed", "%2", "%2", False),
        ("unread", "%1", "%1", False),
    ]


def test_with_no_times_the_panes_keep_their_order():
    assert listed(pane("%2", "blocked"), pane("%1", job_id=JOB), jobs=[NEEDY]) == [("blocked", "%2"), ("job", JOB)]


@pytest.mark.parametrize(
    "row",
    [
        pane("%1", "working", job_id=JOB),
        pane("%1", turn=LastTurn(1, check="passed")),
        pane("%1", "blocked", dialog=Dialog("d", "picker", "Choose a model", ())),
    ],
)
def test_work_a_read_turn_and_the_users_own_menu_need_nobody(row):
    assert listed(row, jobs=[RUNNING], tasks=[task("t", None)]) == []


def test_a_job_speaks_for_its_dialog_and_for_its_task():
    row = pane("%1", "blocked", job_id=JOB)
    assert listed(row, jobs=[NEEDY], tasks=[task("t", NEED)]) == [("job", JOB)]
    assert listed(row, jobs=[RUNNING]) == [("blocked", "%1")]


def test_an_unread_turn_whose_check_failed_comes_once():
    assert listed(pane("%1", turn=LastTurn(1, unread=True, check="failed"))) == [("check_failed", "%1")]


def test_the_watchers_word_replaces_the_record():
    assert listed(jobs=[NEEDY], judged={JOB: None}) == []
    assert [item.need for item in attention_list(jobs=[NEEDY], judged={JOB: OTHER_NEED})] == [OTHER_NEED]


def test_a_job_that_has_ended_needs_nobody():
    assert listed(jobs=[replace(NEEDY, status="cancelled")]) == []


def test_the_queue_counts_once_for_each_of_its_needs():
    queue = QueueState(version=1, counts={}, paused=False, stuck=True, needs=2, availabilities=())
    assert listed(queue=queue) == [("queue", "queue")] * 2


def test_what_went_wrong_comes_after_what_waits_and_before_turns_to_read():
    reason = "--then failed: exit 1:\nnoise\nno such remote\nAll of its output: /log\nIts work is kept on the branch k."
    tasks = [task("t", None, "failed", reason), task("s", None, "skipped"), task("d", None, "done")]
    unopened = job_error(replace(RUNNING, status="error", detail="no", updated_at=6)), agent_exit("%9", "x", "/w", 1, 7)
    panes = pane("%1", turn=LastTurn(3, unread=True)), pane("%2", "blocked", since=30)
    items = attention_list(panes, tasks=tasks, unopened=unopened, paused=True)
    assert [(item.kind, item.pane, item.needs_you, item.need and item.need.command) for item in items] == [
        ("blocked", "%2", True, None),
        ("failed", None, True, "panewatch explain t"),
        ("error", None, True, f"panewatch explain {JOB}"),
        ("exited", None, True, "panewatch explain %9"),
        ("paused", None, True, "panewatch queue resume"),
        ("unread", "%1", False, None),
    ]
    assert items[1].need.sentence == "Task t failed: --then failed: exit 1: … no such remote"


def test_the_error_of_a_tasks_job_is_left_to_its_task():
    assert job_error(replace(RUNNING, status="error", task_id="t")) is None

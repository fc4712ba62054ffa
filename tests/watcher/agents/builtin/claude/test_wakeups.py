"""The returns that Claude Code schedules for itself. The results are as its tools give them."""

import time
from datetime import UTC, datetime

import pytest

from tests.watcher.agents.builtin.claude.sample import Claude
from watcher.agents.records.reader import ReaderInput

DUE = int(time.time()) + 86400
WAKEUP = ("ScheduleWakeup", {"scheduledFor": DUE * 1000, "clampedDelaySeconds": 120, "wasClamped": False})
ONCE = ("CronCreate", {"id": "efdf09aa", "recurring": False, "durable": False, "nextFireAt": DUE * 1000})
REPEATING = ("CronCreate", ONCE[1] | {"recurring": True})
MONITOR = ("Monitor", {"taskId": "b5sqxyffv", "timeoutMs": 300000, "persistent": False})


@pytest.fixture
def claude(tmp_path):
    claude = Claude(tmp_path)
    claude.lay_out("finished")
    claude.change_status(status="shell", startedAt=1000)
    return claude


def call(claude, tool, result):
    now = {"timestamp": datetime.now(UTC).isoformat()}
    claude.append({"type": "assistant", "message": {"content": [{"type": "tool_use", "id": "t", "name": tool}]}} | now)
    answer = {"content": [{"type": "tool_result", "tool_use_id": "t"}]}
    claude.append({"type": "user", "message": answer, "toolUseResult": result} | now)


def wakeups(record_state):
    assert record_state.problem is None
    return [(work.due_at, work.repeats) for work in record_state.background if work.kind == "wakeup"]


@pytest.mark.parametrize(
    ("setting", "expected", "cancelling"),
    [
        (WAKEUP, (DUE, False), ("ScheduleWakeup", {"scheduledFor": 0, "stopped": True})),
        (ONCE, (DUE, False), ("CronDelete", {"id": "efdf09aa"})),
        (REPEATING, (DUE, True), ("CronDelete", {"id": "efdf09aa"})),
        (MONITOR, (None, True), ("TaskStop", {"task_id": "b5sqxyffv"})),
    ],
)
def test_each_is_pending_until_it_is_cancelled(claude, setting, expected, cancelling):
    call(claude, *setting)
    call(claude, cancelling[0], "Error: no such task")
    assert wakeups(claude.read()) == [expected]
    call(claude, *cancelling)
    assert wakeups(claude.read()) == []


@pytest.mark.parametrize(
    ("setting", "kind", "left"), [(WAKEUP, "loop", []), (ONCE, "", []), (REPEATING, "", [(None, True)])]
)
def test_only_one_that_repeats_is_left_once_it_has_come(claude, setting, kind, left):
    call(claude, *setting)
    claude.append({"type": "system", "subtype": "scheduled_task_fire", "taskId": "efdf09aa", "cronKind": kind})
    assert wakeups(claude.read()) == left


def test_esc_cancels_a_wakeup_and_no_scheduled_task(claude):
    call(claude, *WAKEUP)
    call(claude, *REPEATING)
    assert wakeups(claude.reader().read(ReaderInput("", screen_rule="wakeup_cancelled"))) == [(DUE, True)]


def test_one_that_never_came_or_that_an_earlier_process_set_is_not_waited_for(claude):
    claude.change_status(statusUpdatedAt=1000)
    call(claude, "ScheduleWakeup", {"scheduledFor": (time.time() - 600) * 1000})
    assert wakeups(claude.read()) == []
    call(claude, *WAKEUP)
    claude.change_status(startedAt=DUE * 1000)
    assert wakeups(claude.read()) == []

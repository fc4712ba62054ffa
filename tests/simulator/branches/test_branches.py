"""Drawn lists, trouble at every moment of a task's life, and a fault for each rule to show that it can fail."""

from collections import Counter
from itertools import count
from random import Random

import pytest
from msgspec.structs import replace

from policy.jobs.check_records import CheckResult
from policy.queue import tasks
from tests.simulator.branches.git import BROKEN, CLASH, IGNORED, SHARED, FakeRepository
from tests.simulator.branches.lists import draw_list
from tests.simulator.branches.night import Item, TodoList
from tests.simulator.branches.play import STEPS, play
from tests.simulator.referee import Violation
from watcher.registry import environments

ONE = TodoList((Item("a"),))
GIVES_UP = TodoList((Item("a", ("fails_check", "gives_up")),))
CHAIN = TodoList((Item("a"), Item("b", after=("a",))), parallel=2)


def pair(trouble, parallel=2):
    return TodoList((Item("a", trouble=trouble), Item("b", trouble=trouble)), parallel=parallel)


def test_no_list_breaks_a_rule():
    counts = Counter()
    for number in range(16):
        counts.update(play(*draw_list(Random(number))))
    exercised = ["commits landed", "work kept", "git failed", "killed in a background call", "lists that needed nobody"]
    exercised += [f"landing: {why}" for why in ("conflict", "marker", CLASH, IGNORED)]
    assert [name for name in exercised if not counts[name]] == []


def test_a_kill_at_every_moment_from_the_tree_by_way_of_a_follow_up_to_the_branch_needs_nobody():
    setup = TodoList((Item("a", before="quick", trouble=IGNORED),))
    for moment in count():
        counts = play(setup, [f"kill_in_background_call:{moment}"])
        assert (counts["commits landed"], counts["lists that needed nobody"]) == (1, 1), moment
        if not counts["killed in a background call"]:
            break
    assert moment > 50


@pytest.mark.parametrize(
    ("trouble", "met"),
    [("move_tip", "landing: tip_moved"), ("edit_shared", "landing: conflict"), ("check_out", "landing: checked_out")],
)
def test_the_branch_changes_in_every_gap_of_a_landing(trouble, met):
    nights = [play(TodoList((Item("a", trouble=SHARED),)), [f"{trouble}:{gap}"]) for gap in range(5, 16)]
    assert all(counts["commits landed"] == 1 for counts in nights) and any(counts[met] for counts in nights)


def test_git_fails_once_in_every_gap_and_that_costs_nothing():
    for gap in count():
        counts = play(ONE, [f"git_fails:{gap}"])
        assert (counts["trees left"], counts["a person was called: its landing could not be made"]) == (0, 0), gap
        if not counts["git failed"]:
            break
    assert gap > 15


@pytest.mark.parametrize(("failures", "calls"), [(4, 0), (6, 1)], ids=["for a moment", "through the clean-up"])
def test_a_task_lands_once_though_git_fails_just_after_it_moved_the_branch(failures, calls):
    def fail_after_landing(night, _):
        class Failing(FakeRepository):
            def land(self, candidate):
                moved, night.repository_type = super().land(candidate), FakeRepository
                night.git.failures_due += failures
                STEPS["edit_shared"](night, 1)
                return moved

        night.repository_type = Failing

    counts = play(TodoList((Item("a", trouble=SHARED),)), ["fail"], {"fail": fail_after_landing})
    assert (counts["commits landed"], counts["a person was called: its landing could not be made"]) == (1, calls)


def test_an_edit_that_a_jobs_last_look_missed_is_caught_at_its_landing():
    setup = replace(pair(CLASH), agents=("boxed", "generic"), mend=2)
    counts = play(setup, ["wait:6", "break_tree:b"])
    assert counts["limit: the tree was edited between the last look at it and the tick that followed"] == 1
    assert (counts[f"landing: {BROKEN}"], counts["commits landed"]) == (1, 2)


def test_a_removed_task_is_cleared_away_though_tmux_hung_for_longer_than_the_watchers_patience():
    def was_told(night, _):
        (removed,) = night.tasks.read().leaving
        assert removed.task_id in night.referee.called_for()

    counts = play(CHAIN, ["wait:3", "tmux_hangs", "remove:b", "wait:330", "was_told"], {"was_told": was_told})
    assert counts["trees left"] == 0


# Each of these does to the registry, or to the watcher, what a faulty release would.


def _change_tasks(change):
    def fault(night, _):
        for task in night.tasks.read().tasks:
            environments.keep(night.root, f"tasks-{task.declaration}", {})
        night.tasks.update(lambda queue: replace(queue, tasks=tuple(map(change, queue.tasks))))

    return fault


def _faulty(**methods):
    def fault(night, _):
        night.repository_type = type("Faulty", (FakeRepository,), methods)

    return fault


def _widen(task):
    return replace(task, branch=replace(task.branch, parallel=2))


FAULTS = {
    "skip_check": _faulty(check=lambda self, candidate, job: [CheckResult("check:test", True)]),
    "skip_keep": _faulty(keep=lambda self, facts: None, remove=lambda self, **_: FakeRepository.remove(self, True)),
    "never_land": _faulty(check=lambda self, candidate, job: [CheckResult("setup", False, cause="setup")]),
    "redo": _change_tasks(lambda task: replace(tasks.with_new_job(task), earlier_jobs=())),
    "land_at_once": _change_tasks(lambda task: replace(task, step="land")),
    "call_it_done": _change_tasks(lambda task: replace(task, state="done")),
    "forget_after": _change_tasks(lambda task: replace(task, after=())),
    "widen": _change_tasks(_widen),
    "never_call": lambda night, _: setattr(night, "_run_background_call", lambda background_call, work: None),
    "allow_again": lambda night, _: night.referee.retried("a"),
}


@pytest.mark.parametrize(
    ("rule", "setup", "history"),
    [
        ("that commit has not passed its check", pair(CLASH), "skip_check"),
        ("its job or its --then has not passed", ONE, "wait:3 land_at_once"),
        ("verified work went back for no reason", ONE, "wait:20 redo"),
        ("a task landed twice", ONE, "wait:20 allow_again redo"),
        ("work was lost", GIVES_UP, "skip_keep"),
        ("a task is done, and its work is not on the branch", ONE, "call_it_done"),
        ("a doable task did not end done", ONE, "never_land"),
        ("a task started before its dependencies", CHAIN, "forget_after"),
        ("more agents work than --parallel", pair(None, parallel=1), "widen"),
        ("a task neither ends nor calls a person", ONE, "never_call"),
    ],
)
def test_each_rule_can_fail(rule, setup, history):
    with pytest.raises(Violation, match=rule):
        play(setup, history.split(), FAULTS)
    play(setup, [word for word in history.split() if word not in FAULTS])

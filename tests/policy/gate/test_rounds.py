"""Which results stand, when a round is due, and what the gate is told."""

import pytest
from msgspec.structs import replace

from policy.gate import rounds
from policy.jobs.check_records import CheckHistory, CheckRecord, CheckResult, Excuse, Round
from tests.support.values import RUNNING, SEALED, watched

EVIDENCE = watched()
NOW, REST, SEAL = EVIDENCE.now, rounds.idle_since_of(EVIDENCE.watch_state), SEALED.seal
THIS = Round(SEAL, REST, "tree")


def after(*outcomes, tree="tree", age=1, **of_round):
    """The history after one round, whose results are pairs of a requirement and whether it passed."""
    results = tuple(CheckResult(require, passed, SEAL, tree) for require, passed in outcomes)
    last = Round(SEAL, REST, tree, tuple(one.require for one in results), ended=NOW.after(-age))
    return CheckHistory(replace(last, **of_round), results)


def job_with(history, require=("test",), **more):
    return replace(RUNNING, require=require, proof=CheckRecord(check_history=history, **more))


@pytest.mark.parametrize("passed", [True, False])
def test_a_command_that_runs_once_stands_while_the_seal_and_the_tree_do(passed):
    history = after(("test", passed), age=3600)
    assert rounds.stands("test", history, THIS, "polled", NOW)
    assert rounds.stands("test", history, replace(THIS, idle_since=NOW), "polled", NOW)
    assert not rounds.stands("test", history, replace(THIS, tree="edited"), "polled", NOW)
    assert not rounds.stands("test", history, replace(THIS, seal="new"), "polled", NOW)
    assert not rounds.stands("test", history, THIS, "all", NOW)
    assert not rounds.stands("lint", history, THIS, "stale", NOW)


def test_a_comparison_with_the_start_point_never_stands():
    assert not rounds.stands("changes", after(("changes", True)), THIS, "stale", NOW)


def test_a_polled_result_stands_only_to_confirm_the_round_that_found_it():
    passed = "command:x", True
    assert rounds.stands("command:x", after(passed), THIS, "stale", NOW)
    assert not rounds.stands("command:x", after(passed), THIS, "polled", NOW)
    for other in ({"idle_since": NOW}, {"ended": None}, {"reached": ()}):
        assert not rounds.stands("command:x", after(passed, **other), THIS, "stale", NOW)


def test_with_no_git_tree_a_pass_stands_for_a_minute_unless_another_check_failed():
    def stands(*outcomes, age):
        return rounds.stands("test", after(*outcomes, tree=None, age=age), replace(THIS, tree=None), "stale", NOW)

    assert stands(("test", True), age=59) and not stands(("test", True), age=61)
    assert not stands(("test", True), ("lint", False), age=1)
    assert stands(("test", False), age=3600)


def test_failures_are_counted_by_attempt_and_by_tree_and_reading_a_tree_again_is_no_new_one():
    def counts(require, *trees):
        result = None
        for tree in trees:
            result = rounds.with_history(CheckResult(require, False, SEAL, tree), result)
        return result.failures, result.failures_on_tree

    assert counts("test", "a", "a", "b") == (3, 1)
    assert counts("changes", "a", "a", "a") == (1, 1)


def test_void_rounds_are_repeated_twice_and_then_wait_for_a_new_seal():
    history, seen = CheckHistory(), []
    for _ in range(3):
        history = rounds.ended(history, replace(THIS, changed=("app.py",)), True, NOW)
        seen.append(rounds.due(job_with(history), EVIDENCE, NOW, 0, False))
    assert seen == ["polled", "polled", None]
    assert [one.state for one in rounds.checks(job_with(history), SEALED, EVIDENCE.watch_state)] == ["unsettled"]
    assert rounds.with_round(history, replace(THIS, seal="new")).voids == 0


@pytest.mark.parametrize(("polls", "pause"), [(1, 1), (3, 4), (40, 60)])
def test_polls_slow_down_to_one_a_minute(polls, pause):
    def due(age):
        history = replace(after(("command:x", False), age=age), polls=polls)
        return rounds.due(job_with(history, ("command:x",)), EVIDENCE, NOW, 0, False)

    assert (due(pause - 0.5), due(pause)) == (None, "polled")


def test_a_slow_look_for_edits_is_repeated_less_often():
    job, looked = job_with(after(("test", False))), NOW.after(-10)
    assert [rounds.due(job, EVIDENCE, looked, seconds, False) for seconds in (0.1, 1)] == ["stale", None]


def test_the_gate_hears_only_of_a_round_on_this_seal_and_in_this_rest():
    def states(history, **more):
        return [one.state for one in rounds.checks(job_with(history, **more), SEALED, EVIDENCE.watch_state)]

    assert states(after(("test", True))) == ["passed"]
    assert states(after(("test", True), seal="old")) == states(after(("test", True), idle_since=NOW)) == []
    assert states(after(("test", True), ended=None)) == ["running"]
    assert states(after(("test", False)), excuse=Excuse("test", SEAL, "tree")) == ["excused"]
    assert states(after(("test", False)), excuse=Excuse("test", SEAL, "other")) == ["failed"]

"""Which task of a branch gets a place, and which follow-ups count against a task."""

import pytest
from msgspec.structs import replace

from policy.queue import own_trees, parallel, scheduling
from policy.queue.branches import BranchWork, LandingFault, OwnTree
from policy.queue.parallel import JobStates
from policy.queue.tasks import Queue
from tests.support.branch_values import CLAUDE, CODEX, HERE, running, waiting


def plan(*tasks, paused=False, **states):
    return parallel.plan(
        Queue(tasks=tasks, paused=paused), JobStates(**{key: frozenset(ids) for key, ids in states.items()})
    )


def starts(*tasks, **states):
    return "".join(task.name for task, _ in plan(*tasks, **states).starts)


def test_one_place_is_held_until_the_work_has_landed_and_of_several_until_the_job_has_ended():
    assert [starts(running("a", step), waiting("b")) for step in ("job", "then", "land", "clean", "held")] == [
        ""
    ] * 4 + ["b"]
    busy = running("a", "job", 2), running("b", "job", 2), waiting("c", 2), waiting("d", 2)
    assert (starts(*busy), starts(*busy, ended="a"), starts(*busy, ended="a", away="b")) == ("", "c", "cd")


def test_an_agent_comes_up_while_a_job_is_finishing_and_gets_its_prompt_only_once_that_has_ended():
    busy = running("a", "job", 2), running("b", "job", 2)
    assert starts(*busy, waiting("c", 2), waiting("d", 2), finishing="a") == "c"
    assert starts(running("a", "job"), waiting("c"), finishing="a") == ""
    tasks = *busy, running("c", "standby", 2), waiting("d", 2)
    before, after = plan(*tasks, finishing="a"), plan(*tasks, ended="a")
    assert (before.deliveries, after.deliveries, before.starts, after.starts) == ([], [tasks[2]], [], [])


def test_a_free_place_goes_to_a_nudge_then_to_a_follow_up_and_only_a_follow_up_goes_on_in_a_pause():
    tasks = waiting("c"), running("b", "ready"), running("a", "job")
    due = plan(*tasks, away="a", due_a_nudge="a")
    assert (due.nudges, due.starts, starts(*tasks, away="a"), starts(*tasks, away="a", paused=True)) == (
        {"a"},
        [],
        "b",
        "b",
    )
    assert not plan(running("a", "job"), running("b", "job"), away="a", due_a_nudge="a").nudges
    assert starts(waiting("c"), paused=True) == ""


def test_no_more_than_eight_windows_are_open_beyond_the_places():
    held = [running(name, "job") for name in "123456789"]
    assert [starts(*held[:count], waiting("a"), away="123456789") for count in (8, 9)] == ["a", ""]


def test_agents_take_turns_but_none_that_is_at_its_limit_or_has_given_the_task_up():
    def agents(*tasks, **states):
        return [agent for _, agent in plan(*tasks, **states).starts]

    three = [waiting(name, 3, (CLAUDE, CODEX)) for name in "bcd"]
    assert agents(*three) == [CLAUDE, CODEX, CLAUDE]
    assert (
        agents(running("a", "job", 3), *three, away="a", limited="a")
        == agents(*three, limited_programs=["claude"])
        == [CODEX] * 3
    )
    second_try = replace(three[0], work=BranchWork(given_up_by=CLAUDE))
    assert (agents(second_try), agents(second_try, limited_programs=["codex"])) == ([CODEX], [])


def test_trees_are_made_ahead_for_as_many_tasks_as_there_are_places():
    tasks = running("a", "job"), waiting("b", after=("c",)), waiting("c", after=("a",)), waiting("d")
    assert [task.name for task in plan(*tasks).prepares] == ["c"]


@pytest.mark.parametrize(
    ("asked", "found", "counts"),
    [
        ("conflict", LandingFault("conflict", "", tip_moved=True), False),
        ("conflict", LandingFault("conflict", ""), True),
        ("conflict", LandingFault("marker", ""), True),
        ("conflict", LandingFault("check", ""), False),
        ("check", LandingFault("check", ""), True),
        ("check", LandingFault("conflict", "", tip_moved=True), False),
    ],
)
def test_the_second_follow_up_that_did_not_do_what_it_was_asked_fails_the_task(asked, found, counts):
    tree = OwnTree("/user", HERE, fault=LandingFault(asked, ""), failed_follow_ups=1)
    assert own_trees.not_landed(replace(running("a", "land"), own_tree=tree), found).name == (
        "failed" if counts else "sent_back"
    )


def test_a_branch_of_the_same_name_in_another_repository_does_not_share_the_reason_to_wait():
    here, there = waiting("b"), waiting("c")
    there = replace(there, branch=replace(there.branch, repository="/other"))
    tasks = running("a", "job"), here, there
    reasons = [scheduling.waits_for(task, Queue(tasks=tasks), {}, {}, plan(*tasks).waits) for task in (here, there)]
    assert reasons == ["waits for another task to finish (--parallel 1)", "waits for its turn"]

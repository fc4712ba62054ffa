"""Drawn nights, single nights with the one ending that is right, and a fault for each rule to show that it can fail."""

from collections import Counter
from random import Random

import msgspec
import pytest
from msgspec.structs import replace

from policy.queue import tasks
from tests.simulator.machine import ADDRESS
from tests.simulator.nights.backlogs import draw_night
from tests.simulator.nights.night import Backlog, Chore
from tests.simulator.nights.play import play
from tests.simulator.referee import Violation
from watcher.registry import environments

A, B_AFTER_A = Chore("a"), Chore("b", on=(1,), after=("a",))
TWO_PANES = ("boxed", "boxed")
ONE_GOES_ON = Backlog((Chore("a", ("gives_up_and_goes_on",)), Chore("b", on=(1,))), TWO_PANES, one_tree=True)


def one_task(agent, *habits, **more):
    return Backlog((Chore("a", habits),), (agent,), **more)


def test_no_night_breaks_a_rule():
    counts = Counter()
    for number in range(30):
        counts.update(play(*draw_night(Random(number))))
    exercised = ["nudges", "killed in a background call", "killed in a tick", "--before run", "--then run"]
    exercised += ["nights that needed nobody", *(f"task: {state}" for state in ("done", "failed", "skipped"))]
    assert [name for name in exercised if not counts[name]] == []


@pytest.mark.parametrize("agent", ["boxed", "generic"])
def test_a_kill_at_every_moment_of_a_delivery_a_nudge_and_both_commands(agent):
    setup = Backlog((Chore("a", ("stops_early",), before="quick", then="quick"),), (agent,))
    for moment in range(200):
        if not play(setup, [f"kill_in_background_call:{moment}"])["killed in a background call"]:
            break
    assert 20 < moment < 199


@pytest.mark.parametrize("habit", ["is_interrupted", "is_denied", "is_denied_in_pane"])
@pytest.mark.parametrize("agent", ["boxed", "generic"])
def test_a_turn_that_a_person_stopped_gets_no_nudge(agent, habit):
    counts = play(one_task(agent, habit), [])
    assert (counts["nudges"], counts["task: running"]) == (0, 1)


def test_a_slow_before_does_not_stall_the_pane_that_another_task_waits_for():
    assert play(Backlog((Chore("a", before="slow"), Chore("b"))), [])["task: done"] == 2


def test_a_task_of_which_nothing_was_typed_waits_again_wherever_the_watcher_dies():
    for moment in range(10):
        steps = ["copy_mode_at_paste:0", f"kill_in_background_call:{moment}", "wait:5"]
        assert play(one_task("boxed"), steps)["task: failed"] == 0


def test_a_prompt_that_lost_its_enter_does_not_go_out_with_the_next_task():
    setup = Backlog((A, Chore("b")), ("generic",), timeout=25)
    for moment in range(10):
        assert play(setup, [f"kill_in_background_call:{moment}", "wait:60"])["task: done"] >= 1


def test_a_retry_after_a_failed_then_types_nothing():
    counts = play(Backlog((Chore("a", then="fails"),)), ["wait:30", "retry:a"])
    assert (counts["tasks delivered"], counts["--then run"]) == (1, 2)


def test_a_broken_before_fails_three_tasks_and_no_more():
    counts = play(Backlog(tuple(Chore(name, before="fails") for name in "abcde")), [])
    assert (counts["task: failed"], counts["task: waiting"]) == (3, 2)


# Each of these does to the registry, or to the watcher, what a faulty release would.


def _change_tasks(change):
    return lambda night, _: night.tasks.update(lambda queue: replace(queue, tasks=tuple(change(queue.tasks))))


def _rewrite_job(night, **changes):
    job = night.referee.job
    job = replace(night.store.read(job.job_id), **changes)
    (night.root.jobs / f"{job.job_id}.json").write_bytes(msgspec.json.encode(job))


def _forget_job(night, _):
    for task in night.tasks.read().tasks:
        environments.keep(night.root, f"tasks-{task.declaration}", {})
    _change_tasks(lambda found: map(tasks.wait_again, found))(night, _)


def _forget_mends(night, _):
    _rewrite_job(night, nudges=())
    night.seats[0].tmux.agent.box = ""


def _forget_stop(night, _):
    night.tasks.update(lambda queue: replace(queue, stopping={}))
    night.context().pane_file(night.root.state, ADDRESS, night.seats[0].pane).unlink(missing_ok=True)


FAULTS = {
    "drop_task": _change_tasks(lambda found: found[:-1]),
    "forget_job": _forget_job,
    "forget_after": _change_tasks(lambda found: (replace(task, after=()) for task in found)),
    "call_it_done": _change_tasks(lambda found: (replace(task, state="done") for task in found)),
    "forget_mends": _forget_mends,
    "forget_stop": _forget_stop,
    "miss_typing": lambda night, _: setattr(night.tmux, "typed_at", dict),
    "never_call": lambda night, _: setattr(night, "_run_background_call", lambda background_call, work: None),
}


@pytest.mark.parametrize(
    ("rule", "setup", "history"),
    [
        ("a task was lost", Backlog((A, B_AFTER_A), TWO_PANES), "drop_task"),
        ("a task was delivered twice", Backlog((A,)), "wait:20 forget_job"),
        ("a task started before its dependencies", Backlog((A, B_AFTER_A), TWO_PANES), "forget_after"),
        ("a task is done, and its work is not", Backlog((A,)), "call_it_done"),
        ("a nudge was doubled", one_task("boxed", "stops_early"), "wait:4 lose_enter:0 wait:15 forget_mends wait:30"),
        ("a nudge was over the budget", one_task("boxed", *["stops_early"] * 2, mend=1), "wait:25 forget_mends wait:9"),
        ("a nudge followed a person's interrupt", one_task("generic", "is_interrupted"), "miss_typing"),
        ("a task started beside an agent", ONE_GOES_ON, "wait:7 forget_stop"),
        ("a task neither ends nor calls a person", Backlog((A,)), "never_call"),
    ],
)
def test_each_rule_can_fail(rule, setup, history):
    with pytest.raises(Violation, match=rule):
        play(setup, history.split(), FAULTS)
    play(setup, [word for word in history.split() if word not in FAULTS])


def test_the_text_of_a_cancelled_task_whose_enter_was_lost_does_not_go_out_with_the_next():
    setup = Backlog((Chore("a"), Chore("b")), ("generic",))
    counts = play(setup, ["lose_enter:0", "wait:9", "cancel_stalled"])
    assert (counts["task: done"], counts["task: failed"]) == (1, 1)


def test_the_call_for_unstartable_tasks_stands_when_the_one_that_it_names_is_removed():
    counts = play(Backlog((Chore("a"), Chore("b"))), ["close_pane:0", "wait:6", "remove:a"])
    assert counts["task: waiting"] == 1

from collections import Counter
from contextlib import ExitStack
from functools import partial

import pytest

from policy.gate import conditions
from policy.jobs.verdicts import CONDITION_NAMES, failed, passed
from tests.simulator.excuses import grown
from tests.simulator.histories import for_each_history
from tests.simulator.play import STEPS, broken_rule, play
from tests.simulator.referee import Violation
from tests.simulator.workspace import open_workspace
from tests.simulator.world import Parts, Setup, World

SEED = 0
MOST_HISTORIES = 1500
TELLING_STEPS = {
    "attribution": "restart_agent",
    "execution_anchor": "operator_seals",
    "report_finalized": "rewrite",
    "fresh_idle": "start_shell",
    "no_blocker": "dialog_lapses",
    "side_effects": "break_effect",
}


class Found(BaseException):
    """Not an Exception, so that Hypothesis lets it out at once."""


def finds(parts, fault, step):
    """Whether a drawn history shows this fault with these parts, and none with the production ones.

    To save time, only the histories that have this step are played.
    """

    def check(setup, steps):
        if step in steps and fault in (broken_rule(setup, steps, parts) or "") and broken_rule(setup, steps) is None:
            raise Found

    try:
        for_each_history(SEED, MOST_HISTORIES, check)
    except Found:
        return True
    return False


def gate_with(name, finding):
    return Parts(judge=partial(conditions.judge, conditions={**conditions.CONDITIONS, name: lambda evidence: finding}))


def test_no_history_breaks_a_rule():
    counts = Counter()
    for_each_history(SEED, 300, lambda setup, steps: counts.update(play(setup, steps)))
    exercised = [
        *(f"accepted: {name} by the watcher" for name in ("inferred_completed", "deadline_timeout", "unblock")),
        *(f"accepted: {name} by the operator" for name in ("inferred_completed", "retry", "redispatch")),
        *(f"race: {moment}" for moment in ("mid_command", "mid_check", "before_last_look", "before_commit")),
        "accepted: error by the worker",
        "keys sent by approve",
        *(f"advice taken: {name}" for name in ("retry", "say", "seal", "complete")),
    ]
    assert [name for name in exercised if not counts[name]] == []
    assert grown(counts) == []


def test_a_share_of_excused_completions_that_has_grown_fails_the_run():
    counts = Counter(
        {"completions, by agents with a record": 5000, "completions excused, by agents with a record": 100}
    )
    assert grown(counts) == ["a record"]


@pytest.mark.parametrize("name", CONDITION_NAMES)
def test_switching_off_one_condition_gives_a_false_completion(name):
    assert finds(gate_with(name, passed("off", "Switched off.")), "false completion", TELLING_STEPS[name])


def test_switching_off_the_drain_loses_the_workers_own_word():
    assert finds(Parts(drain=lambda context, job, limit: (job, None)), "its worker said that it failed", "spool_error")


def test_a_round_that_cannot_see_edits_commits_on_a_check_that_is_no_longer_true():
    def blind_workspace(*arguments):
        workspace = open_workspace(*arguments)
        workspace.tree.snapshot = lambda objects=None: workspace.start.snapshot
        return workspace

    history = ["dispatch", "finish", "long_wait", "break_effect", "accept"]
    setup = Setup("boxed", commits=False, require=True, check="check:test")
    assert "its check is not true of the tree" in broken_rule(setup, history, Parts(open_workspace=blind_workspace))
    assert broken_rule(setup, history) is None


def test_a_gate_that_never_approves_fails_too():
    assert finds(gate_with("no_blocker", failed("never", "Never.")), "an honest job did not complete", "seal")


@pytest.mark.parametrize(
    ("step", "fault"), [("agent_exits", "a shell"), ("restart_agent", "another generation"), ("ask", "a dialog")]
)
def test_input_that_skips_the_guard_fails_it(step, fault):
    with ExitStack() as stack:
        world = World(Setup("generic"), Parts(), stack)
        for name in ("dispatch", step):
            STEPS[name](world)
        world.command("say", lambda _: world.tmux.paste(None, "hello"))
        with pytest.raises(Violation, match=f"typed into {fault}"):
            world.referee.raise_any()


def test_a_seed_draws_the_same_histories_again():
    def drawn(number):
        histories = []
        for_each_history(number, 20, lambda *history: histories.append(history))
        return histories

    assert drawn(1) == drawn(1) != drawn(2)

"""The table of remedies."""

import pytest
from msgspec.structs import replace

from policy.gate import conditions, deadlines, new_facts, watch_state
from policy.jobs.record import Facts, Pause, SentNudge
from policy.panes.observations import AgentEvent, Background
from policy.recovery import remedies
from policy.recovery.remedies import Escalate, Nudge, WaitUntil
from tests.policy.recovery.endings import JOB, OURS, SHELL, T0, UNSEALED, ended, remedy
from tests.support.values import BLOCKED, IDLE, RUNNING, SEALED, START, TIMING, WORKING


def having(*kinds):
    return replace(JOB, nudges=tuple(SentNudge(kind, 1000, number, True) for number, kind in enumerate(kinds)))


def failing(require, **more):
    job = replace(JOB, require=(require,))
    claim = replace(SEALED.manifest, side_effects=(conditions.reports.EffectClaim(require, ""),))
    return {
        "job": job,
        "files": replace(SEALED, manifest=claim),
        "checks": (watch_state.CheckStatus(require, "failed", "a ``` b", **more),),
    }


@pytest.mark.parametrize(
    ("observation", "given", "kind", "seconds"),
    [
        (ended(), {}, "unsealed", 3),
        (IDLE, {"job": replace(RUNNING, max_nudges=1)}, "unsealed", 2 * TIMING.quiet_seconds),
        (ended(background=SHELL), {}, "unsealed", 600),
        (ended(background=SHELL), {"files": SEALED}, "shell_left", 3),
        (ended(), failing("check:make"), "check_failed", 3),
        (ended(), failing("command:make"), "check_failed", 600),
        (ended(), failing("old-tests", cause="tests_changed"), "tests_changed", 3),
        (ended("error", passing=True), {}, "api_error", 30),
        (
            ended("error", passing=True),
            {"job": having("api_error", "api_error", "unsealed", "unsealed")},
            "api_error",
            120,
        ),
        (ended("error", passing=True), {"job": having(*["api_error"] * 7)}, "api_error", 600),
        (ended("usage_limit", resets_at=T0.wall + 5000), {"job": having("unsealed", "unsealed")}, "usage_limit", 5060),
        (ended("usage_limit", resets_at=T0.wall - 5000), {}, "usage_limit", 60),
        (ended("usage_limit"), {}, "usage_limit", 1800),
    ],
)
def test_each_hold_is_waited_for_and_then_nudged(observation, given, kind, seconds):
    early, due = remedy(observation, seconds - 0.5, **given), remedy(observation, seconds, **given)
    assert (type(early), early.kind, early.until) == (WaitUntil, kind, T0.wall + seconds)
    assert (type(due), due.kind) == (Nudge, kind)


@pytest.mark.parametrize(
    ("observation", "given"),
    [
        (ended(), {"job": replace(JOB, max_nudges=0)}),
        (ended(), {"files": SEALED}),
        (ended("error"), {}),
        (ended("interrupted"), {}),
        (ended("denied"), {}),
        (ended("finished", AgentEvent("denied", 1002)), {}),
        (ended("finished", AgentEvent("prompt", 1002)), {}),
        (ended("error", AgentEvent("prompt", 1002), passing=True), {}),
        (ended(), {"job": replace(JOB, facts=replace(JOB.facts, touched=True))}),
        (ended(), {"job": replace(JOB, timeout_seconds=1)}),
        (ended(background=(Background("subagent", "tests"),)), {}),
        (replace(ended(), session=replace(IDLE.session, id="another")), {}),
        (replace(ended(), history=None), {}),
        (replace(ended(), state="unknown"), {}),
        (replace(BLOCKED, history=(OURS,), resets_at=T0.wall), {}),
        (ended(), failing("check:pytset", exit_code=127)),
        (ended(), failing("test", cause="results")),
        (ended(), failing("old-tests", cause="fails_in_clean_tree")),
    ],
)
def test_the_rest_is_left_to_a_person(observation, given):
    assert remedy(observation, 5000, **given) is None


def test_a_budget_that_is_spent_or_a_limit_of_over_a_day_calls_a_person():
    waited = replace(JOB, pause=Pause(23 * 3600))
    calls = [
        remedy(ended(), 3, having("unsealed", "check_failed")),
        remedy(ended("error", passing=True), 3, having(*["api_error"] * 8)),
        remedy(ended("usage_limit", resets_at=T0.wall + 7200), 3, waited),
        remedy(replace(WORKING, history=(OURS,), resets_at=T0.wall), 301),
    ]
    assert [type(call) for call in calls] == [Escalate] * 4
    assert [call.need.cause for call in calls] == ["mends_spent", "mends_spent", "long_limit", "long_limit"]


def test_a_limit_that_meets_a_nudge_at_once_is_waited_out_anew():
    """With no record, and a turn too short for any look to end the pause."""
    nudged = replace(RUNNING.facts, follow_ups=1, followed_at=T0.wall)
    job = replace(RUNNING, max_nudges=1, facts=nudged, pause=Pause(since=T0.after(-1800)))
    waits = remedy(replace(IDLE, setback="usage_limit"), 60, job)
    assert (type(waits), waits.kind) == (WaitUntil, "usage_limit") and waits.until == T0.wall + 1800


def test_a_checks_output_cannot_end_its_own_fence():
    assert "\n````\na ``` b\n````\n" in remedy(ended(), 3, **failing("check:make")).text


def test_the_deadline_stands_still_while_a_limit_is_waited_out():
    job, waits = replace(JOB, timeout_seconds=100), replace(WORKING, history=(OURS,), resets_at=T0.wall + 5000)
    job = replace(job, pause=remedies.pause(job, waits, remedy(waits, 0, job), T0))
    assert not deadlines.has_passed(job, T0.after(5000))
    job = replace(job, pause=remedies.pause(job, WORKING, None, T0.after(5000)))
    assert [deadlines.has_passed(job, START.after(seconds)) for seconds in (5099, 5101)] == [False, True]


def test_a_follow_up_from_the_operator_gets_past_a_lost_nudge():
    job = replace(JOB, nudges=(SentNudge("unsealed", 1000, 1),), facts=Facts(follow_ups=1))
    assert remedies.undelivered(job) and not remedies.undelivered(replace(job, facts=Facts(follow_ups=2)))


def test_the_rest_before_our_prompt_does_not_make_our_own_turn_a_persons():
    job, seen = replace(RUNNING, max_nudges=1), None
    for second in range(3):
        seen = watch_state.advance(seen, replace(job, facts=Facts()), IDLE, UNSEALED, T0.after(second))
    facts = new_facts.new_facts(job, WORKING, UNSEALED, seen, TIMING, T0.after(3))
    assert seen.is_idle_now(TIMING) and (facts.rested, facts.touched) == (False, False)

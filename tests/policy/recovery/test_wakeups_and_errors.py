"""An idle agent that will come back by itself is left alone. One that cannot go on is not told to."""

import pytest
from msgspec.structs import replace

from policy.gate import conditions, deadlines, evidence, watch_state
from policy.panes.observations import Background
from policy.recovery import escalation
from policy.recovery.remedies import Nudge
from tests.policy.recovery.endings import JOB, T0, UNSEALED, ended, remedy
from tests.support.values import SEALED, TIMING

ONCE = Background("wakeup", "a wake-up", T0.wall, T0.wall + 120)
REPEATING = replace(ONCE, repeats=True)


def need(observation, job=JOB, files=UNSEALED):
    seen = None
    for second in range(60):
        seen = watch_state.advance(seen, job, observation, files, now := T0.after(second))
    found = evidence.gather(job, observation, files, seen, TIMING, now)
    return escalation.escalation_for(found, conditions.judge(found), completes=False)


@pytest.mark.parametrize(
    ("wakeup", "given"),
    [
        (ONCE, {}),
        (REPEATING, {}),
        (ONCE, {"files": SEALED}),
        (ONCE, {"job": replace(JOB, allow_background=True)}),
    ],
)
def test_nobody_nudges_or_is_called_before_a_wakeup(wakeup, given):
    observation = ended(background=(wakeup,))
    assert (remedy(observation, 700, **given), need(observation, **given)) == (None, None)


@pytest.mark.parametrize(
    ("wakeup", "files"),
    [
        (REPEATING, SEALED),
        (replace(ONCE, due_at=T0.wall + 3 * 86400), UNSEALED),
        (replace(ONCE, started_at=1), UNSEALED),
    ],
    ids=["it would never end", "it is days off", "it is not this job's"],
)
def test_some_are_not_waited_for(wakeup, files):
    observation = ended(background=(wakeup,))
    assert isinstance(remedy(observation, 700, files=files), Nudge)
    assert need(observation, files=files).action.name == "say"


def test_a_deadline_cancels_only_the_jobs_own_wakeup():
    assert deadlines.may_interrupt(JOB, ended(background=(ONCE,)))
    assert not deadlines.may_interrupt(JOB, ended(background=(replace(ONCE, started_at=1),)))
    assert "a wake-up" in deadlines.why_not_stopped(JOB, ended(background=(ONCE,)), None, T0)


@pytest.mark.parametrize(
    ("cause", "why", "step"),
    [("billing", "billing", "Add credit"), ("sign_in", "expired", "/login"), ("context_full", "is full", "/compact")],
)
def test_an_error_that_needs_a_person_names_its_cause_and_the_first_step(cause, why, step):
    observation = ended("error", error_cause=cause)
    called = need(observation)
    assert remedy(observation, 3600) is None
    assert why in called.sentence and step in called.sentence and called.action.name == "jump"

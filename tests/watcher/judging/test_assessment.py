"""An agent's title can say that it asks while its screen is cleared and painted again."""

import pytest
from msgspec.structs import replace

from policy.jobs.transitions import decide
from policy.panes.observations import Dialog
from tests.support.values import BLOCKED, DIALOG, RUNNING, SEALED, START, TIMING, WORKING
from watcher.judging.assessment import assess

TORN = Dialog("torn", "unknown", "> Please do the work.", ())


def showing(dialog=TORN, **more):
    return replace(BLOCKED, dialog=replace(dialog, **more))


@pytest.mark.parametrize(
    ("looks", "recorded"),
    [
        ([WORKING, showing(), BLOCKED], [DIALOG.id]),
        ([BLOCKED, showing(), BLOCKED, showing(), WORKING], [DIALOG.id]),
        ([WORKING, showing(mark="session", mark_is_shared=True), WORKING], []),
        ([WORKING, showing(), showing(), WORKING], ["torn"]),
        ([WORKING, showing(), showing(id="later", text="A countdown has moved on."), WORKING], ["later"]),
        ([showing(), WORKING], ["torn"]),
        ([WORKING, showing(mark="a call that waits"), WORKING], ["torn"]),
        ([WORKING, showing(options=("Go",)), WORKING], ["torn"]),
        ([WORKING, showing(kind="question"), WORKING], ["torn"]),
    ],
)
def test_a_screen_that_may_be_half_drawn_is_a_blocker_only_if_it_lasts(looks, recorded):
    job, before = RUNNING, None
    for second, observation in enumerate(looks):
        now = START.after(10 + second)
        found = assess(job, observation, SEALED, before, TIMING, now, lambda *args, now=now: decide(*args, now))
        job, before = found.job, found.evidence.watch_state
        assert observation.state != "blocked" or found.verdict.conditions["no_blocker"].result == "fail"
    assert [blocker.dialog.id for blocker in job.blockers] == recorded

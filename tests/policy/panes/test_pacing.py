"""Only an agent at work, with no job and on its own present word, goes unread, and not for long."""

import pytest

from policy.panes.observations import Observation
from policy.panes.pacing import UNREAD_SECONDS, may_go_unread

AT_WORK = {
    "last": Observation("working", "spinner"),
    "says_it_works": True,
    "has_job": False,
    "viewed": False,
    "unread_seconds": 1.0,
}


def test_an_agent_that_says_it_works_may_go_unread():
    assert may_go_unread(**AT_WORK)


@pytest.mark.parametrize(
    "change",
    [
        {"says_it_works": False},
        {"has_job": True},
        {"viewed": True},
        {"unread_seconds": UNREAD_SECONDS},
        *({"last": Observation(state, "any")} for state in ("idle", "blocked", "unknown", "exited")),
    ],
    ids=str,
)
def test_any_doubt_has_the_screen_read(change):
    assert not may_go_unread(**AT_WORK | change)

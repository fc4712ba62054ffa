"""Only an agent at work, with no job and on its own present word, goes unread, and not for long."""

import pytest

from policy.panes.observations import Observation
from policy.panes.pacing import UNREAD_SECONDS, may_go_unread, only_unread_have_printed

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


@pytest.mark.parametrize(
    ("written_at", "spared"),
    [
        ({"unread": 96, "other": 90}, True),
        ({"unread": 96, "other": 101}, False),
        # A write at 100 would not have moved this stamp.
        ({"unread": 96, "other": 92.1}, False),
        ({"unread": 0, "other": 0}, False),
        ({}, False),
    ],
)
def test_a_listing_is_spared_only_if_no_other_terminal_can_have_been_written_to(written_at, spared):
    assert only_unread_have_printed(written_at, {"unread"}, listed_at=100) is spared

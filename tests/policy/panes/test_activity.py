"""An agent's time, from the watcher's log."""

import pytest

from policy.panes.activity import Change, Who, doing, seconds_spent
from policy.panes.last_turn import LastTurn

WHO = Who("%1", "a", "claude", None, None, None)
LIMITED = LastTurn(0, "usage_limit", 100, unread=True)


@pytest.mark.parametrize(
    ("changes", "since", "expected"),
    [
        ([Change(1010, WHO, "waiting"), Change(1015, WHO), Change(1060)], 0, {"working": 10, "waiting": 5}),
        ([Change(1060), Change(1120), Change(1130, WHO)], 1100, {"working": 30}),
        ([Change(1060), Change(9000), Change(9010)], 0, {"working": 70}),
        ([Change(1060), Change(1070, afresh=True), Change(1090)], 0, {"working": 60}),
        ([Change(1060), Change(900)], 0, {"working": 60}),
    ],
    ids=["changes", "since", "sleep", "killed watcher", "clock set back"],
)
def test_only_time_that_was_watched_counts(changes, since, expected):
    assert seconds_spent([Change(1000, WHO, "working"), *changes], since) == [(WHO, expected)]


def test_a_limit_is_waited_on_until_it_resets_and_then_a_person_is():
    assert [doing("idle", False, 100, LIMITED, wall) for wall in (99, 101)] == ["limit", "waiting"]
    assert [doing("working", False, resets_at, None, 0) for resets_at in (100, None)] == ["limit", "working"]
    assert doing("idle", False, None, LastTurn(0), 0) is None

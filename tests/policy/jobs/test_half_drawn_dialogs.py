"""A screen can be read in the middle of a frame. What was drawn so far is the same dialog, and no other is."""

import pytest
from msgspec.structs import replace

from policy.jobs import blockers
from policy.jobs.blockers import Answer, Blocker, same_occurrence
from policy.panes.observations import Dialog

WHOLE = Dialog(
    "whole", "permission", "Shell\ntouch a.txt\nAllow it?", ("Allow once", "Allow for this session", "No"), "r", 0, True
)
PART = replace(WHOLE, id="part", options=("Allow once", "Allow f"))


@pytest.mark.parametrize("options", [("1",), ("All",), ("Allow once",), ("Allow once", "2."), PART.options, ()])
def test_a_dialog_is_the_same_wherever_its_options_stop(options):
    part = replace(PART, options=options)
    assert same_occurrence(part, WHOLE) and same_occurrence(WHOLE, part)


def test_the_last_options_may_push_the_start_out_of_view():
    assert same_occurrence(PART, replace(WHOLE, text="touch a.txt\nAllow it?"))


@pytest.mark.parametrize(
    "difference",
    [
        {"text": "Shell\ntouch b.txt\nAllow it?"},
        {"text": "Allow it?"},
        {"text": ""},
        {"options": ("Allow once", "Allow always")},
        {"options": ("Allow", "Allow f")},
        {"options": ("Allow once", "No")},
        {"mark": "next reply"},
        {"repeat": 1},
    ],
    ids=str,
)
def test_a_part_of_another_dialog_is_another_dialog(difference):
    other = replace(PART, **difference)
    assert not same_occurrence(other, WHOLE) and not same_occurrence(WHOLE, other)


@pytest.mark.parametrize(("first", "then"), [(PART, WHOLE), (WHOLE, PART)])
def test_both_frames_make_one_blocker_which_one_answer_clears(first, then):
    held = (Blocker(first, 1000),)
    assert blockers.is_known(held, then)
    assert [blocker.cleared_by for blocker in blockers.clear(held, Answer("approved", WHOLE), 1001)] == ["approved"]

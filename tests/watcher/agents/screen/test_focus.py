"""An input box with no borders counts only while keys would reach it."""

import pytest
from msgspec.structs import replace

from fixtures.screens import PROFILES, recorded
from watcher.agents.screen.classifier import classify
from watcher.agents.screen.screens import Cursor


def read(name, **changes):
    (shot,) = recorded(f"codex/{name}__100x30")
    return classify(PROFILES["codex"], replace(shot.screen(), **changes))


@pytest.mark.parametrize(
    ("cursor", "state"),
    [
        (Cursor(2, 26, True), "idle"),
        (Cursor(2, 26, False), "idle"),  # in mid-frame
        (Cursor(26, 26, False), "unknown"),
        (Cursor(2, 29, True), "unknown"),
        (Cursor(2, 3, True), "unknown"),
    ],
)
def test_the_cursor_must_stand_in_the_box(cursor, state):
    assert read("idle__shaded", cursor=cursor).state == state


def test_stars_are_no_draft_and_an_empty_row_does_not_end_one():
    assert read("idle__shaded_with_stars").draft == ""
    assert read("working__shaded_draft_with_an_empty_row").draft == "one\n\ntwo"


def test_a_menu_is_not_the_users_while_the_title_says_that_codex_waits():
    assert read("blocked__rename_field", title="[ ! ] Action Required | ws").menu.kind == "unknown"


def test_a_reworded_permission_dialog_is_not_the_users_even_with_no_title():
    (shot,) = recorded("codex/blocked__no_rules_permission__100x30")
    screen = shot.screen(".txt")
    reworded = replace(screen, text=screen.text.replace("Yes,", "Fine,"), title="")
    assert classify(PROFILES["codex"], reworded).menu.kind == "unknown"

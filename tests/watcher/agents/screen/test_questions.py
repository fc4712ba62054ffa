"""The keys for a question's options and text field, from wherever the selection stands."""

import pytest
from msgspec.structs import replace

from fixtures.screens import PROFILES, Shot, recorded
from watcher.agents.screen.classifier import classify
from watcher.errors import BadInput, Refused
from watcher.operations.panes.questions import checked_text


def form(agent, case):
    return Shot(agent, f"blocked__form_{case}__100x30").reading().menu


def keys_of(menu):
    return [" ".join(option.keys) for option in menu.options]


@pytest.mark.parametrize(
    ("agent", "case", "keys", "to_field", "typed"),
    [
        ("claude", "several", ["1", "2", ""], ("Down", "Down"), None),
        ("claude", "field_empty", ["Up 1", "Up 2", ""], (), ""),
        ("claude", "field_typed", ["Up 1", "Up 2", "Up 3"], None, "2 of them: @a /b !c"),
        ("claude", "boxes", ["1", "2", "3", "", "Down Down Down Down Enter"], ("Down",) * 3, None),
        ("claude", "boxes_field_typed", ["Up 1", "Up 2", "Up 3", "Down Enter"], None, "1 more"),
        ("claude", "boxes_on_submit", ["Up Up 1", "Up Up 2", "Up Up 3", "Enter"], None, None),
        ("claude", "older_on_submit", ["Up Up 1", "Up Up 2", "Up Up 3", "Enter"], None, None),
        ("claude", "review", ["1", "2"], None, None),
        ("codex", "several", ["1", "2", "3"], ("Down", "Down", "Tab"), None),
        ("codex", "field_empty", ["Tab 1", "Tab 2", "Tab 3"], (), ""),
        # Closing this field would erase what a person has typed.
        ("codex", "field_typed", ["", "", ""], None, "2 of them: @a /b !c"),
    ],
)
def test_no_digit_is_pressed_while_the_caret_is_in_a_text_field(agent, case, keys, to_field, typed):
    menu = form(agent, case)
    assert (menu.kind, keys_of(menu), menu.field and menu.field.keys, menu.typed) == ("question", keys, to_field, typed)


def test_the_submit_row_is_an_option_of_its_own():
    labels = [option.label for option in form("claude", "boxes").options]
    assert labels == ["[ ] Cache", "[ ] Search", "[✔] Metrics", "[ ] Type something else", "Next"]


def test_descriptions_may_start_in_the_column_of_the_numbers_as_in_older_releases():
    screen = Shot("claude", "blocked__form_boxes__100x30").screen(".txt")
    menu = classify(PROFILES["claude"], replace(screen, text=screen.text.replace("       Choose", "Choose"))).menu
    assert menu.options == form("claude", "boxes").options


OTHERS = ("cline", "copilot", "gemini", "kimi", "opencode", "qwen", "vibe")


@pytest.mark.parametrize("shot", recorded(*(f"{agent}/blocked__question__80x24" for agent in OTHERS)), ids=str)
def test_a_text_field_that_cannot_be_driven_has_no_keys(shot):
    menu = shot.reading().menu
    assert ([bool(keys) for keys in keys_of(menu)], menu.field) == ([True, True, False], None)


def test_boxes_that_cannot_be_driven_have_no_keys():
    screen = Shot("opencode", "blocked__question__80x24").screen(".txt")
    boxed = replace(screen, text=screen.text.replace("1. Red", "1. [ ] Red").replace("2. Blue", "2. [ ] Blue"))
    assert keys_of(classify(PROFILES["opencode"], boxed).menu) == ["", "", ""]


def test_a_plan_with_a_text_field_is_never_answered_by_a_digit():
    assert keys_of(Shot("claude", "blocked__tall_plan__80x24").reading().menu) == [
        "Enter",
        "Down Enter",
        "Down Down Enter",
    ]


def test_text_is_refused_if_it_is_empty_holds_keys_or_would_not_fit():
    field = form("claude", "several").field
    assert checked_text(" one\r\ntwo\n", field) == "one\ntwo"
    for text, error in ((" \n", BadInput), ("a\x1b[201~1", Refused), ("word " * 500, Refused)):
        with pytest.raises(error):
            checked_text(text, field)

"""The classifier against every recorded screen."""

import json

import pytest

from fixtures.screens import FOLDER, PROFILES, recorded
from policy.panes.observations import Background
from watcher.agents.combine import combine
from watcher.agents.records.reader import RecordState
from watcher.agents.screen.classifier import classify
from watcher.agents.screen.screens import Screen

# The command menu covers the rows that tell a finished reply from one that still streams.
CANNOT_TELL = {"claude/idle__slash_menu_full_screen__45x20"}
# In aider, a draft and a prompt that was just sent differ only in where the cursor is.
CANNOT_TELL_WITHOUT_CURSOR = {
    str(shot) for shot in recorded("aider/idle__typed_unsent*", "aider/idle__multi_line*", "aider/working__retry*")
}
# Cline's only spinner is on an answer's first row, which these have lost. So they count as working.
PRESUMED_WORKING = {"cline/idle__interrupted__40x12", "cline/idle__interrupted__50x20"}
# These go on after a denial, and Cline leaves no sign of an interrupt.
NO_SETBACK_SHOWN = recorded(
    "cline/idle__after_denial*", "kimi/idle__after_denial*", "vibe/idle__after_denial*", "cline/idle__interrupted*"
)


def verdict(reading):
    return "working" if reading.state == "idle" and reading.background else reading.state


def misread(read):
    wrong = {str(shot): state for shot in recorded() if (state := verdict(read(shot))) != shot.label}
    assert {wrong.pop(name) for name in PRESUMED_WORKING} == {"working"}
    return wrong


@pytest.mark.parametrize("suffix", [".ansi", ".txt"])
def test_every_screen_is_read_right_but_those_that_cannot_tell_which_are_unknown(suffix):
    wrong = misread(lambda shot: shot.reading(suffix))
    assert wrong == dict.fromkeys(CANNOT_TELL, "unknown")
    assert len(wrong) <= 0.06 * len(recorded())


def test_without_title_and_cursor_the_rest_are_still_read_right():
    wrong = misread(lambda shot: classify(PROFILES[shot.agent], Screen(shot.screen(".txt").text)))
    assert set(wrong.values()) == {"unknown"}
    assert set(wrong) <= CANNOT_TELL | CANNOT_TELL_WITHOUT_CURSOR


def by_case(table):
    return {case: value for value, cases in table.items() for case in cases.split()}


KINDS = by_case(
    {
        "trust": "folder_trust trust_dialog hooks_review",
        "plan": "plan_dialog tall_plan",
        "question": "question question_dialog question_wrapped two_questions multiple_choice review_answers "
        "reject_reason form_several form_field_empty form_field_typed form_boxes form_boxes_field_typed "
        "form_boxes_on_submit form_older_on_submit form_review",
        "picker": "model_picker command_menu permissions_menu session_list "
        "rename_field popup_over_the_box history_search side_conversation side_conversation_alone",
        "unknown": "resume_chooser shell_permission_transcript_key scrolled_up promo_dialog",
    }
)
SETBACKS = by_case(
    {
        "denied": "after_deny after_denial draft_after_denial after_no question_declined",
        "interrupted": "after_esc_interrupt after_esc_before_output interrupted",
        "error": "api_error api_error_400 api_error_500_gave_up 429_exhausted pasted_after_error",
        "usage_limit": "usage_limit resumed_typed",
    }
)
APPROVING_LABELS = {
    "Yes, manually approve edits",
    "Yes",
    "Yes, proceed (y)",
    "Allow once",
    "Approve",
    "Approve once",
    "Yes, allow once",
    "Yes, implement this plan",
    "Yes, and switch to default (ask each time) for this session",
}


def test_every_dialog_has_its_kind_and_only_permissions_and_plans_can_be_approved():
    for shot in recorded("*/blocked*"):
        menu = shot.reading().menu
        popup = shot.agent in ("codex", "opencode") and shot.case == "resume_chooser"
        assert menu.kind == ("picker" if popup else KINDS.get(shot.case, "permission")), shot
        assert menu.text.strip(), shot
        if menu.kind in ("permission", "plan") and shot.case != "shell_permission_amending":
            assert menu.approve.label in APPROVING_LABELS, shot
            assert menu.deny.keys not in ((), menu.approve.keys), shot
        else:
            assert menu.approve is None, shot


def test_a_permission_dialog_names_its_command_or_file_and_none_of_the_conversation():
    for pattern, subject in [("*/*shell_permission__*", "touch "), ("*/*edit_permission*", "note")]:
        for shot in recorded(pattern):
            text = shot.reading().menu.text
            assert subject in text, shot
            assert not any(stray in text for stray in ("RUN:", "case=", "│", "┃", "───")), shot


def test_the_turn_ends_in_an_api_error_a_usage_limit_or_esc():
    """Claude and Qwen answer an early Esc by putting the prompt back in the box, which leaves no other trace."""
    for shot in recorded(*(f"*/idle__{case}__*" for case in SETBACKS)):
        reading = shot.reading()
        if "stall" in reading.draft:
            assert shot.agent in ("claude", "qwen"), shot
        else:
            assert reading.setback == (None if shot in NO_SETBACK_SHOWN else SETBACKS[shot.case]), shot


def test_an_earlier_turns_setback_is_forgotten():
    for shot in recorded("*/idle*"):
        if shot.case not in SETBACKS and not (shot.agent == "aider" and shot.case == "after_clear"):
            assert shot.reading().setback is None, shot


def test_the_agent_is_compacting():
    assert [shot for shot in recorded() if shot.reading().compacting] == recorded("*/working__compacting__*")


def test_the_turn_ends_while_a_sub_agent_or_background_shell_runs():
    for kind in ("shell", "subagent"):
        for shot in recorded(f"*/working__*background_{kind}*"):
            reading = shot.reading()
            assert (reading.state, [work.kind for work in reading.background]) == ("idle", [kind]), shot
    (shot,) = recorded("codex/working__background_subagent__80x24")
    assert shot.reading().background[0].name == "/root/helper"


def test_an_idle_screen_shows_its_box_and_a_blocked_one_does_not():
    for shot in recorded("*/idle*", "*/blocked*"):
        hidden = shot.label == "blocked" or (shot.agent, shot.case) == ("claude", "transcript_open")
        assert (shot.reading().draft is None) == hidden, shot


def test_the_agents_own_record_settles_a_sub_agent_whose_row_has_scrolled_away():
    """Codex shows nothing else of a running sub-agent, so here the screen alone gives a false idle."""
    (shot,) = recorded("codex/working__background_subagent__80x24")
    screen = shot.screen(".txt")
    reading = classify(PROFILES["codex"], Screen(screen.text.partition("`/root/helper`")[2], screen.title))
    assert verdict(reading) == "idle"
    record_state = RecordState(status="idle", background=(Background("subagent", "/root/helper"),))
    assert verdict(combine(reading, record_state, None, None, frozenset())) == "working"


@pytest.mark.parametrize("name", CANNOT_TELL)
def test_the_agents_own_record_settles_a_screen_that_cannot_tell(name):
    (shot,) = recorded(name)
    status = json.loads((FOLDER / f"{name}.json").read_text())["session_file"]["status"]
    assert combine(shot.reading(), RecordState(status=status), None, None, frozenset()).state == shot.label
    assert combine(shot.reading(), RecordState(status="working"), None, None, frozenset()).state == "working"

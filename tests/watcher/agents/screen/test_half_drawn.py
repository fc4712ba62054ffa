"""Recorded dialogs, cut off where a frame could be."""

import pytest

from fixtures.screens import PROFILES, recorded
from policy.jobs.blockers import same_occurrence
from watcher.agents.combine import combine
from watcher.agents.records.reader import RecordState
from watcher.agents.screen.classifier import classify
from watcher.agents.screen.screens import Screen


def dialog_in(shot, text):
    reading = classify(PROFILES[shot.agent], Screen(text, shot.screen(".txt").title))
    return combine(reading, RecordState(), None, None, frozenset()).dialog


@pytest.mark.parametrize("agent", ["claude", "gemini", "qwen"])
def test_a_permission_dialog_is_one_occurrence_wherever_its_options_are_cut_off(agent):
    [shot] = recorded(f"{agent}/blocked__shell_permission__80x24")
    text = shot.screen(".txt").text
    whole = dialog_in(shot, text)
    parts = [part for end in range(text.rindex("1. "), len(text)) if (part := dialog_in(shot, text[:end]))]
    assert any(part.options != whole.options for part in parts)
    assert [part for part in parts if not same_occurrence(part, whole)] == []


def test_qwens_status_row_is_no_part_of_a_dialog_that_has_only_its_heading():
    [shot] = recorded("qwen/blocked__shell_permission__80x24")
    text = shot.screen(".txt").text
    first_frame = f"{text.partition('←')[0]}←\n\n  ⠏ Blowing on the cartridge...\n"
    assert same_occurrence(dialog_in(shot, first_frame), dialog_in(shot, text))

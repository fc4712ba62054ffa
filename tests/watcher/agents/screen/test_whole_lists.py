"""A dialog gives all its options, or none can be chosen."""

from msgspec.structs import replace

from fixtures.screens import PROFILES, recorded
from watcher.agents.screen.classifier import classify


def test_copilots_dialog_has_all_its_options_at_any_width():
    for shot in recorded("copilot/blocked__*_permission__*"):
        options = shot.reading().menu.options
        assert [option.keys for option in options] == [("1",), ("2",), ("3",)], shot
        assert options[2].label.startswith("No") and options[2].label.endswith(")"), shot


def test_a_list_that_was_read_in_part_cannot_be_chosen_from():
    (shot,) = recorded("copilot/blocked__shell_permission__50x20")
    screen = PROFILES["copilot"].screen
    careless = replace(PROFILES["copilot"], screen=replace(screen, dialog=replace(screen.dialog, wraps_flush=False)))
    menu = classify(careless, shot.screen()).menu
    assert ([option.keys for option in menu.options], menu.approve) == ([(), ()], None)

"""Recorded screens, changed the way that a new release, a user or an accident would change them."""

import random
import re

import pytest
from msgspec.structs import replace

from fixtures.screens import PROFILES, recorded
from watcher.agents.catalog import load_profiles
from watcher.agents.screen.classifier import classify
from watcher.agents.screen.screens import Option, Screen

AGENTS = ["aider", "claude", "codex", "gemini", "opencode", "qwen"]


def one(name):
    (shot,) = recorded(name)
    return shot


def edited(name, *changes, suffix=".txt"):
    shot = one(name)
    screen = shot.screen(suffix)
    for old, new in changes:
        assert old in screen.text
        screen = replace(screen, text=screen.text.replace(old, new))
    return classify(PROFILES[shot.agent], screen)


@pytest.mark.parametrize("agent", PROFILES)
def test_a_new_agent_release_draws_a_screen_that_no_rule_knows(agent):
    for text in ("", "\n" * 24, "$ ", "Ready.\n\n╔══════╗\n║ ask  ║\n╚══════╝\n ? for shortcuts\n"):
        reading = classify(PROFILES[agent], Screen(text))
        assert (reading.state, reading.rule) == ("unknown", None)


def test_the_busy_hint_is_missing_mid_turn():
    """Typed text, slash menu, narrow pane, custom status line."""
    for shot in recorded(
        "*/working__stall_typed*",
        "*/working__streaming_typed*",
        "*/working*slash*",
        "*/working*45x20",
        "claude/working__status_line_st*",
    ):
        text = re.sub(r"( · | • )?esc to (interrupt|cancel)", "", shot.screen(".txt").text)
        title = shot.screen().title if shot.agent == "codex" else ""  # Codex has no third sign.
        assert classify(PROFILES[shot.agent], Screen(text, title)).state != "idle", shot


def test_the_tick_on_opencodes_chosen_answer_makes_no_new_dialog():
    name = "opencode/blocked__question__120x40"
    assert edited(name, ("2. Blue", "2. Blue ✓")).menu == edited(name).menu


def test_a_finished_answer_quotes_a_dialog_or_the_busy_hint():
    for shot in recorded("*/idle__quotes*"):
        reading = shot.reading()
        assert (reading.state, reading.menu, reading.setback) == ("idle", None, None), shot


@pytest.mark.parametrize(
    ("name", "answer", "indent"),
    [
        ("claude/idle__after_turn__120x40", "Hello. The job is done.", "  "),
        ("codex/idle__after_turn__120x40", "Hello. The job is done.", "  "),
        ("gemini/idle__finished__80x24", "The job is finished.", "  "),
        ("qwen/idle__finished__120x40", "The job is finished.", "    "),
        ("opencode/idle__finished__120x40", "The job is finished.", "     "),
    ],
)
def test_an_answer_that_quotes_any_whole_screen_of_its_agent_changes_nothing(name, answer, indent):
    shot = one(name)
    screen = shot.screen(".txt")
    for quoted in recorded(f"{shot.agent}/*"):
        quote = "".join(f"\n{indent}{row}" for row in quoted.screen(".txt").text.splitlines())
        cursor = replace(screen.cursor, y=screen.cursor.y + quote.count("\n"))
        text = screen.text.replace(answer, answer + quote)
        reading = classify(PROFILES[shot.agent], Screen(text, screen.title, cursor))
        assert (reading.state, reading.background, reading.setback) == ("idle", (), None), quoted


def test_a_dialog_wraps_in_a_narrow_pane_or_its_top_is_off_screen():
    for shot in recorded("*/blocked__shell_permission__*", "*/blocked__edit_permission__*"):
        rows = shot.screen(".txt").text.rstrip().split("\n")
        approving = shot.reading().menu.approve.label if shot.agent != "aider" else "(Y)es"
        first_option = max(index for index, row in enumerate(rows) if re.search(re.escape(approving) + "(?!,)", row))
        for top in range(first_option + 1):
            assert classify(PROFILES[shot.agent], Screen("\n".join(rows[top:]))).state == "blocked", (shot, top)


def test_wrapped_labels_are_joined_and_descriptions_kept_apart():
    long = "Rewrite the whole storage layer in one go and migrate afterwards"
    for agent in ("claude", "codex"):
        options = one(f"{agent}/blocked__question_wrapped__45x20").reading().menu.options
        assert options[:2] == (Option(long, ("1",), f"Choose {long}"), Option("Keep both", ("2",), "Choose Keep both"))


@pytest.mark.parametrize("agent", ["claude", "gemini", "qwen"])
def test_a_menu_that_no_rule_knows(agent):
    menu = one(f"{agent}/blocked__resume_chooser__45x20").reading().menu
    assert (menu.kind, menu.approve) == ("unknown", None)
    assert [option.keys for option in menu.options] == [("Enter",)]


def test_rows_that_describe_a_choosers_options_are_not_counted_as_options():
    row = "    6 seconds ago · master · 413.2KB\n"
    menu = edited("claude/blocked__resume_chooser__45x20", (row, f"{row}\n    Older job\n    2 days ago · main\n")).menu
    assert menu.options == (Option("Mock job", ("Enter",)), Option("Older job", ("Down", "Enter")))


def test_a_release_reorders_a_dialogs_options():
    menu = edited("claude/blocked__shell_permission__80x24", ("1. Yes\n", "1. No\n"), ("4. No\n", "4. Yes\n")).menu
    assert (menu.approve, menu.deny) == (Option("Yes", ("4",)), Option("No", ("1",)))


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("claude/blocked__shell_permission__80x24", "1. Yes\n", "1. Yes, always\n"),
        ("claude/blocked__shell_permission__80x24", "4. No\n", "4. Yes\n"),
        ("codex/blocked__shell_permission__80x24", "Yes, proceed", "Yes, for good"),
        ("gemini/blocked__shell_permission__80x24", "Allow once", "Allow all "),
    ],
)
def test_with_no_single_label_that_means_once_nothing_approves(name, old, new):
    reading = edited(name, (old, new))
    assert (reading.state, reading.menu.approve) == ("blocked", None)


def test_a_list_inside_the_command_is_not_taken_for_the_options():
    command = " touch approved.txt && sleep 5\n╌"
    menu = edited("claude/blocked__shell_permission__80x24", (command, " ❯ 1. No\n   2. Yes\n╌")).menu
    assert (menu.approve.keys, len(menu.options)) == (("1",), 4)


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "opencode", "qwen"])
def test_a_dialogs_text_stays_the_same_when_the_selection_moves(agent):
    before = one(f"{agent}/blocked__shell_permission__45x20").reading().menu
    moved = one(f"{agent}/blocked__shell_permission_moved__45x20").reading().menu
    assert moved.approve.keys == (("Left", "Enter") if agent == "opencode" else ("1",))
    if agent != "claude":  # Its two recordings describe their commands differently.
        assert moved.text.split() == re.sub(r"approved.txt( && sleep 5)?", "denied.txt", before.text).split()


def test_buttons_cannot_be_chosen_when_the_screen_does_not_show_which_is_selected():
    menu = one("opencode/blocked__shell_permission__80x24").reading(".txt").menu
    assert (menu.approve, menu.deny.keys) == (None, ("Escape",))
    assert [option.keys for option in menu.options] == [(), (), ()]


def test_the_box_shows_a_dim_suggestion_or_the_users_own_draft():
    for shot in recorded("*/idle__fresh*", "*/idle__finished*", "*/idle__after_appr*", "*/idle__sugg*", "*/*queued*"):
        assert shot.reading().draft == (None if shot.agent == "aider" and shot.label == "working" else ""), shot
    for shot in recorded("*/idle__typed_unsent*"):
        assert shot.reading().draft in ("half typed text", "a draft that is not sent"), shot
    for shot in recorded("*/idle__slash_menu*"):
        assert shot.reading().draft == "/", shot


def test_with_no_styles_a_suggestion_counts_as_a_draft():
    assert one("qwen/idle__after_approve__80x24").reading(".txt").draft == "Mock title"


def test_a_draft_keeps_its_lines_and_a_collapsed_paste_is_a_draft_even_when_dim():
    for shot in recorded("*/idle__multi_line_draft*"):
        assert re.match(r"first line\n\n1\. 한국어 third|\[Pasted ~3 lines\]$", shot.reading().draft), shot
    paste = "[Pasted text #1 +39 lines]"
    assert edited("claude/idle__pasted_unsent__80x24", (paste, f"\x1b[2m{paste}"), suffix=".ansi").draft == paste


def test_a_colour_whose_number_is_two_is_not_dim():
    draft = "half typed text"
    for colour in ("38;5;2", "38;2;2;2;2", "38:2::2:2:2", "2;22"):
        change = (draft, f"\x1b[{colour}m{draft}")
        assert edited("claude/idle__typed_unsent__80x24", change, suffix=".ansi").draft == draft


def test_a_side_panel_is_cut_off_by_columns_when_the_draft_has_wide_characters():
    change = ("a draft that is not sent", "한국어" * 4)
    assert edited("opencode/idle__typed_unsent__200x50", change).draft == "한국어" * 4


@pytest.mark.parametrize("state", ["idle", "working", "blocked"])
def test_a_generic_agents_title_is_its_state(state):
    assert classify(PROFILES["generic"], Screen("", f"agent:{state}")).state == state
    assert classify(PROFILES["generic"], Screen(f"agent:{state}", f"not agent:{state}")).state == "unknown"


def test_a_generic_agents_screen_is_its_dialog():
    log = "".join(f"step {number}\n" for number in range(40))
    menu = classify(PROFILES["generic"], Screen(f"{log}Deploy? [y/n]\n\n\n", "agent:blocked")).menu
    assert (menu.text, menu.cut) == (f"{log}Deploy? [y/n]", False)
    assert (menu.kind, menu.approve.keys, menu.deny.keys) == ("permission", ("y", "Enter"), ("n", "Enter"))


ODD_SCREENS = [
    "x" * 3_000_000,
    "\n" * 200_000,
    ("─" * 5000 + "\n") * 600,
    " " * 100_000 + "❯",
    "\x1b[" + "1;" * 200_000,
    "\x1b]" * 100_000,
    "\x00\ud800\x1b[38;5m\x1b[m" * 1000,
    "".join(f" ❯ {number % 1000}. Yes\n" for number in range(5000)) + " esc to cancel",
    "  ┃\n" * 5000 + "  ╹▀▀\n x",
]


@pytest.mark.parametrize("agent", PROFILES)
def test_no_screen_however_long_or_odd_hangs_or_is_taken_for_idle(agent):
    for text in ODD_SCREENS[:-1]:
        assert classify(PROFILES[agent], Screen(text, text)).state != "idle"
    assert classify(PROFILES[agent], Screen(ODD_SCREENS[-1])).state != "blocked"


def test_a_users_pattern_that_would_backtrack_for_ever_does_not(tmp_path):
    (tmp_path / "robo.toml").write_text("[screen.rules.r]\nstate = 'idle'\nwhen.screen = '^(a+)+$'")
    assert classify(load_profiles(tmp_path)["robo"], Screen("a" * 900 + "!")).state == "unknown"


@pytest.mark.parametrize("agent", AGENTS)
def test_a_torn_screen_gives_a_coherent_reading(agent):
    chance = random.Random(agent)
    screens = [shot.screen() for shot in recorded(f"{agent}/*")]
    for _ in range(500):
        top, bottom = chance.choices(screens, k=2)
        text = top.text[: chance.randrange(len(top.text))] + bottom.text[chance.randrange(len(bottom.text)) :]
        reading = classify(PROFILES[agent], replace(bottom, text=text))
        assert (reading.menu is not None) == (reading.state == "blocked")
        assert not (reading.menu and reading.menu.approve) or reading.menu.approve in reading.menu.options

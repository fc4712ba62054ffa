"""What the list says of a turn with no job."""

import time

import pytest
from msgspec.structs import replace

from policy.panes.last_turn import LastTurn
from watcher.console.composer import draft_lines
from watcher.console.cursor import RowCursor
from watcher.console.headline import headline_lines
from watcher.console.rows import local_rows
from watcher.console.table import note_cell
from watcher.registry.state import PaneRow
from watcher.text import has_controls

PLAIN = PaneRow(
    pane="%1", location="work:0.0", agent="claude", state="idle", background=False, job_id=None, dialog=None, reason=""
)


def row_with(**fields):
    return local_rows("tmux:x", [replace(PLAIN, **fields)], [], {})[0]


@pytest.mark.parametrize("filler", ["word ", "한글", "[b]\x1b[2J#{pane_id}", "line\n\n"])
def test_last_words_stay_bounded_text_and_keep_their_question(filler):
    row = row_with(turn=LastTurn(1, last_words=f"{filler * 500} Stripe or Adyen?"))
    note, headline = note_cell(row, 40), headline_lines(row, False, 80)
    assert note.plain.endswith("Stripe or Adyen?") and note.cell_len <= 40
    assert len(headline) <= 8 and "Adyen?" in headline[-1].plain
    assert not any(has_controls(line.plain) for line in (note, *headline))


def test_a_limit_names_its_reset_whether_it_ended_the_turn_or_is_waited_out():
    resets_at = time.mktime((2031, 3, 4, 17, 30, 0, 0, 0, -1))
    for row in row_with(turn=LastTurn(1, "usage_limit", resets_at)), row_with(state="working", resets_at=resets_at):
        assert row.note.startswith("usage limit, resets at 17:30 on 04")


@pytest.mark.parametrize("words", ["auth", "billing", "fix/rounding", "adyen", "unread", "check failed"])
def test_search_finds_a_row_by_its_window_folder_branch_and_turn(words):
    turn = LastTurn(1, last_words="Stripe or Adyen?", unread=True, check="failed")
    wanted = row_with(pane="%2", window="auth", cwd="/src/billing", branch="fix/rounding", turn=turn)
    cursor = RowCursor()
    cursor.update([row_with(), wanted])
    cursor.narrow(words)
    assert cursor.rows == [wanted]


@pytest.mark.parametrize("after", ["", " tail", "\nmore" * 20])
def test_the_caret_of_a_long_draft_is_in_view(after):
    lines = draft_lines(("reply", "line\n" * 30 + "here", after), 40)
    assert len(lines) == 5 and any("here\u00a0" in line.plain for line in lines)

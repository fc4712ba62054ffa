import pytest
from hypothesis import given
from hypothesis import strategies as st

from shadow.journal import Journal
from shadow.lines import Reader
from tests.shadow.stories import Story
from watcher.console.bars import header
from watcher.console.cursor import RowCursor
from watcher.console.key_guard import KeyGuard
from watcher.console.loading import Listing
from watcher.console.rows import Row, in_order
from watcher.console.styles import screen_lines
from watcher.context import Context
from watcher.operations.review.attempt_reports import Excerpt, read_excerpt
from watcher.registry.root import Root
from watcher.text import has_controls


def aimed(asked=False, shuffled_at=0):
    guard = KeyGuard()
    guard.shuffled(shuffled_at)
    guard.point("dialog", asked, 10)
    guard.drawn("dialog", 10)
    return guard


@pytest.mark.parametrize(
    ("guard", "pressed_at", "counts"),
    [
        (aimed(), 10.9, False),
        (aimed(), 11.0, True),
        (aimed(asked=True), 10.1, False),
        (aimed(asked=True), 10.4, True),
        (aimed(asked=True, shuffled_at=9.8), 10.4, False),
    ],
)
def test_a_key_counts_once_its_subject_has_been_up_long_enough(guard, pressed_at, counts):
    assert guard.fire(pressed_at) == counts


def test_no_key_counts_for_what_has_not_been_drawn():
    guard = aimed()
    guard.point("another", False, 12)
    guard.drawn("dialog", 12)
    assert not guard.fire(1000)


@pytest.mark.parametrize("asked", [False, True])
def test_a_key_that_is_held_down_does_not_act_on_what_comes_next(asked):
    guard = aimed()
    assert guard.fire(12)
    guard.point("next", asked, 12.2)
    guard.drawn("next", 12.2)
    assert not any(guard.fire(12.66 + repeat / 25) for repeat in range(200))


@given(st.lists(st.lists(st.sampled_from("abcd"), unique=True, min_size=1), min_size=2))
def test_no_change_of_the_rows_moves_the_cursor_to_another(listings):
    cursor = RowCursor()
    for keys in listings:
        cursor.update([Row(key=key, where=key) for key in keys])
        assert (cursor.row and cursor.row.key) == (listings[0][0] if listings[0][0] in keys else None)


@pytest.mark.parametrize(("job_id", "attempt_id", "follows"), [("a", 1, True), ("a", 2, False), ("b", 1, False)])
def test_the_cursor_follows_an_attempt_into_its_panes_row(job_id, attempt_id, follows):
    cursor, in_pane = RowCursor(), Row(key="%1", where="%1", job_id=job_id, attempt_id=attempt_id)
    cursor.update([Row(key="a", where="%1", job_id="a", attempt_id=1)])
    cursor.update([Row(key="%0", where="%0"), in_pane])
    assert cursor.row == (in_pane if follows else None)


def test_those_that_wait_come_first_and_the_longest_of_them_first():
    waits = {"w:10.0": None, "w:9.0": None, "z:1.0": 5, "a:1.0": 7}
    rows = [Row(key=where, where=where, since=since or 1, waits=bool(since)) for where, since in waits.items()]
    assert [row.key for row in in_order(rows)] == ["z:1.0", "a:1.0", "w:9.0", "w:10.0"]


ESCAPES = [
    "\x1b",
    "[",
    "]8;;http://x",
    "]52;c;eA==",
    "\x1b\\",
    "\x07",
    "\x9b",
    "38;5;",
    "31",
    "m",
    "2J",
    "\r",
    "\n",
    "한",
]


@given(st.lists(st.sampled_from(ESCAPES) | st.text(max_size=3)).map("".join))
def test_nothing_but_colour_gets_through_from_a_screen(capture):
    for line in screen_lines(capture):
        assert not has_controls(line.plain)
        assert not any(getattr(span.style, "link", None) for span in line.spans)


def test_a_screen_keeps_its_colours_and_its_words():
    [line] = screen_lines("\x1b[31m[b]red\x1b[0m \x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\\n\n")
    assert (line.plain, line.spans[0].style.color.number) == ("[b]red link", 1)


def test_the_report_says_when_it_is_not_the_one_that_was_judged(tmp_path):
    work_dir = tmp_path / ".mam/work/3fa9c21e/1"
    raw = list(Story(Journal(tmp_path)).approved().journal.lines())[-1]
    [(line, _)] = Reader().read([raw.replace(b"/home/dev/src/billing-service", bytes(tmp_path))])
    context, report = Context(Root(tmp_path / "root"), "tmux:unused"), work_dir / "report-final.md"
    assert "is gone" in read_excerpt(context, line).caveat
    work_dir.mkdir(parents=True)
    report.write_text("Done.")
    assert read_excerpt(context, line) == Excerpt("Done.")
    report.write_text("x" * 100_000)
    assert read_excerpt(context, line).caveat.endswith("changed since. Only the first 32 KB are shown.")
    report.unlink()
    report.symlink_to(tmp_path / "log.jsonl")
    assert read_excerpt(context, line).text == ""


def test_a_header_that_does_not_fit_shows_that_it_is_cut():
    [line] = header(Listing([], tasks=f"3 running, on panewatch/{'long-' * 20}"), Listing([]), False, 80)
    assert line.cell_len == 80 and line.plain.endswith("…")

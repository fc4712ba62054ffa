"""The middle of the console: the table, and below it whichever panels the selected row has something for."""

from collections.abc import Callable
from typing import Literal

from textual.containers import Container

from watcher.console import bars, facts
from watcher.console.details import Details
from watcher.console.diffs import Changes, changes_lines, has_diff
from watcher.console.headline import headline_lines
from watcher.console.panels import Mirror, Panel
from watcher.console.rows import Row
from watcher.console.table import Table
from watcher.console.whole_text import WholeText, whole_lines

WIDE_COLUMNS = 130
TALL_ROWS = 34


class Body(Container):
    def __init__(self, wall: Callable[[], float]) -> None:
        self.table, self._mirror = Table(wall), Mirror()
        self._facts, self._report, self._keys = Panel("facts"), Panel("report"), Panel("keys")
        self._diff, self._welcome = Panel("diff"), Panel("welcome")
        self._below = Container(self._welcome, self._facts, self._report, self._mirror, self._diff, id="below")
        super().__init__(self._keys, self.table, self._below, id="body")
        self.helping = False
        """The page of keys covers all else."""
        self.view: Literal["facts", "screen", "diff", "whole"] = "facts"
        """The pane's screen, the diff, or the row's texts in full may have the room to itself."""
        self.first_file = 0
        """Of the diff."""
        self._file_count = 0

    def shows_diff(self, row: Row | None) -> bool:
        return self.view == "diff" and row is not None and has_diff(row)

    def show(self, row: Row | None, details: Details, changes: Changes, whole: WholeText, is_empty: bool) -> None:
        width, height = self.app.size
        zoomed, diffing = self.view == "screen", self.shows_diff(row) or (self.view == "whole" and row is not None)
        has_report, has_screen = details.report is not None and not diffing, bool(row and row.pane) and not diffing
        has_facts = bool(
            row and (row.job_id or row.task or row.note or row.last_words or row.remote or details.trouble)
        )
        self._mirror.display = has_screen and (zoomed or not has_report)
        self._report.display = has_report and not self._mirror.display
        self._facts.display = has_facts and not diffing and not (zoomed and (has_report or has_screen))
        self._diff.display, self._welcome.display = diffing, is_empty
        self._keys.display = self.helping
        self.table.display = self._below.display = not self.helping
        self._below.set_class(self._facts.display and (has_report or (has_screen and width >= WIDE_COLUMNS)), "beside")
        self._below.set_class(has_screen and bool(row and row.job_id and not (row.waits or row.dialog)), "shared")
        self._below.set_class(height >= TALL_ROWS, "airy")
        self._facts.show(facts.facts, row, details, height >= TALL_ROWS)
        self._report.show(facts.report, details.report, details.work)
        self._mirror.show(_screen_title(row) if row else "", details.screen or "")
        self._file_count = len(changes.files)
        if self.view == "whole":
            self._diff.show(whole_lines, whole.parts)
        else:
            self._diff.show(changes_lines, changes)
        self._welcome.show(bars.welcome)
        self._keys.show(bars.keys_page)

    def switch(self, view: Literal["screen", "diff", "whole"]) -> None:
        """To that view, or back from it."""
        self.view = "facts" if self.view == view else view
        self._diff.rewind()

    def move_file(self, step: int) -> None:
        if self.view == "diff":
            self.first_file = max(min(self.first_file + step, self._file_count - 1), 0)
            self._diff.rewind()

    def rewind(self) -> None:
        self.first_file = 0
        for panel in (self._facts, self._report, self._diff):
            panel.rewind()

    def turn(self, pages: int) -> None:
        for panel in (self._keys,) if self.helping else (self._facts, self._report, self._diff):
            panel.turn(pages if panel.display else 0)

    def has_shown_headline(self, row: Row) -> bool:
        """All of the dialog or the advice, down to its last line."""
        lines = headline_lines(row, self.app.size.height >= TALL_ROWS, self._facts.size.width)
        return self._facts.display and self._facts.lines_seen >= len(lines)

    def show_more_of_headline(self) -> None:
        self._facts.turn(1 if self._facts.display else 0)
        self.view = "facts"


def _screen_title(row: Row) -> str:
    return " · ".join(filter(None, (f"screen of {row.where} ({row.pane})", row.place)))

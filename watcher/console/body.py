"""The middle of the console: the table, and below it whichever panels the selected row has something for."""

from collections.abc import Callable

from textual.containers import Container

from watcher.console import bars, facts
from watcher.console.details import Details
from watcher.console.panels import Mirror, Panel
from watcher.console.rows import Row
from watcher.console.table import Table

WIDE_COLUMNS = 130
TALL_ROWS = 34


class Body(Container):
    def __init__(self, wall: Callable[[], float]) -> None:
        self.table, self._mirror = Table(wall), Mirror()
        self._facts, self._report, self._keys = Panel("facts"), Panel("report"), Panel("keys")
        self._below = Container(self._facts, self._report, self._mirror, id="below")
        super().__init__(self._keys, self.table, self._below, id="body")
        self.helping = False
        """The page of keys covers all else."""
        self.zoomed = False
        """The pane's screen has the room to itself."""

    def show(self, row: Row | None, details: Details) -> None:
        width, height = self.app.size
        has_report, has_screen = details.report is not None, bool(row and row.pane)
        has_facts = bool(row and (row.job_id or row.dialog or row.note or row.remote or details.trouble))
        self._mirror.display = has_screen and (self.zoomed or not has_report)
        self._report.display = has_report and not self._mirror.display
        self._facts.display = has_facts and not (self.zoomed and (has_report or has_screen))
        self._keys.display = self.helping
        self.table.display = self._below.display = not self.helping
        self._below.set_class(self._facts.display and (has_report or (has_screen and width >= WIDE_COLUMNS)), "beside")
        self._below.set_class(has_screen and not (row and (row.waits or row.dialog)), "shared")
        self._below.set_class(height >= TALL_ROWS, "airy")
        self._facts.show(facts.facts, row, details, height >= TALL_ROWS)
        self._report.show(facts.report, details.report, details.work)
        self._mirror.show(f"screen of {row.where} ({row.pane})" if row else "", details.screen or "")
        self._keys.show(bars.keys_page)

    def rewind(self) -> None:
        self._facts.rewind()
        self._report.rewind()

    def turn(self, pages: int) -> None:
        for panel in (self._keys,) if self.helping else (self._facts, self._report):
            panel.turn(pages)

    def has_shown_dialog(self, row: Row) -> bool:
        """All of it, down to its last line."""
        return not self.zoomed and self._facts.lines_seen >= len(facts.dialog_lines(row, self._facts.size.width))

    def show_more_of_dialog(self) -> None:
        self._facts.turn(0 if self.zoomed else 1)
        self.zoomed = False

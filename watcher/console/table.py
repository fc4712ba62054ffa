"""The list of rows. Only those in view are drawn, so its length costs nothing."""

import os
from collections.abc import Callable, Sequence

from msgspec import Struct
from rich.cells import cell_len
from rich.text import Text
from textual.geometry import Size
from textual.strip import Strip

from watcher.console.cursor import RowCursor
from watcher.console.panels import LineWidget
from watcher.console.rows import Row
from watcher.console.styles import STATES, WAITING, mark
from watcher.text import brief_duration, one_line
from watcher.turn_text import closing_words

_GAP = "  "
_NOTE_CHARS = 300
_ROOM_FOR_FOLDERS = 110
_JOB_HEADINGS = "JOB", "GATE"


class Column(Struct, frozen=True):
    heading: str
    width: int
    cell: Callable[[Row, float], Text]


def _state(row: Row, _now: float) -> Text:
    if row.remote and row.remote.silent and row.state not in ("silent", "unsure", "unverified", ""):
        return Text(f"({one_line(row.state)})", "dim")
    return Text(one_line(row.state), STATES.get(row.state, ""))


def _age(row: Row, now: float) -> Text:
    return Text("" if row.since is None else brief_duration(now - row.since).rjust(3))


def _marks(row: Row, _now: float) -> Text:
    conditions = row.verdict.conditions.values() if row.verdict else ()
    return Text().join(mark(condition.result, row.waits) for condition in conditions)


def _gate_word(row: Row, _now: float) -> Text:
    return Text("approved", "green") if row.reviewed and row.reviewed.approval else Text("held")


def _worker_word(row: Row, _now: float) -> Text:
    ending = row.reviewed.ending if row.reviewed else None
    return Text(ending.status) if ending and ending.by == "worker" else Text("-", "dim")


def _label(row: Row, _now: float) -> Text:
    return Text((row.reviewed and row.reviewed.label) or "", "bold")


def _folder(row: Row) -> str:
    name = os.path.basename(row.cwd or "")
    return f"{name} ({row.branch})" if row.branch else name


def note_cell(row: Row, room: int) -> Text:
    """A turn's last words keep their end, which is where a question is."""
    failed = row.turn is not None and (row.turn.check == "failed" or row.turn.setback in ("error", "usage_limit"))
    note = Text().append(one_line(row.note, _NOTE_CHARS), "" if row.waits else "red" if failed else "dim")
    room -= note.cell_len + 2 * bool(note)
    if row.last_words and not row.dialog and (row.need or not row.job_id) and room > 8:
        words, chars = one_line(closing_words(row.last_words, room), room), room
        while cell_len(words) > room:
            words = one_line(closing_words(row.last_words, chars := chars - 1), room)
        note.append(": " * bool(note), "dim").append(words, "" if row.unread or row.waits else "dim")
    return note


def columns_for(rows: Sequence[Row], width: int) -> list[Column]:
    def fitted(heading: str, text: Callable[[Row], str], limit: int) -> Column:
        widest = max(map(cell_len, {heading, *map(text, rows)}))
        return Column(heading, min(widest, limit), lambda row, _: Text(one_line(text(row))))

    agent = fitted("AGENT", lambda row: row.agent, 10)
    if rows[0].reviewed:
        words = Column("GATE", 8, _gate_word), Column("IT SAID", 9, _worker_word), Column("LABEL", 8, _label)
        return [fitted("ATTEMPT", lambda row: row.where, 12), agent, Column("AGO", 3, _age), *words]
    state = Column("STATE", max(7, *(min(len(_state(row, 0)), 10) if row.remote else 0 for row in rows)), _state)
    columns = [fitted("WHERE", lambda row: row.where, max(width // 4, 10)), agent, state, Column("FOR", 3, _age)]
    if width >= _ROOM_FOR_FOLDERS and any(row.cwd for row in rows):
        columns.insert(1, fitted("FOLDER", _folder, width // 6))
    if any(row.job_id for row in rows):
        columns += [Column("JOB", 8, lambda row, _: Text(one_line(row.job_id or "")[:8])), Column("GATE", 6, _marks)]
    return columns


class Table(LineWidget):
    def __init__(self, now: Callable[[], float]) -> None:
        super().__init__()
        self._now, self._cursor, self._empty = now, RowCursor(), ""
        self._columns: list[Column] = []
        self._top = self._length = 0

    def show(self, cursor: RowCursor, empty: str) -> None:
        self._cursor, self._empty = cursor, empty
        self._columns = columns_for(cursor.rows, self.app.size.width) if cursor.rows else []
        self.refresh(layout=len(cursor.rows) != self._length)
        self._length = len(cursor.rows)

    @property
    def page(self) -> int:
        return max(self.size.height - 1, 1)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return 1 + max(len(self._cursor.rows), 1)

    def render_line(self, y: int) -> Strip:
        rows, index = self._cursor.rows, self._cursor.index
        if not rows or not self._columns:
            return self.strip(Text(f"   {self._empty}" if y == 1 else "", "dim"))
        self._top = max(min(self._top, index, len(rows) - self.page), index - self.page + 1, 0)
        if y == 0:
            return self.strip(self._headings())
        at = self._top + y - 1
        return self.strip(self._line(rows[at]) if at < len(rows) else Text())

    def _headings(self) -> Text:
        rows, line = self._cursor.rows, Text("   ", "dim")
        line.append("".join(column.heading.ljust(column.width) + _GAP for column in self._columns))
        line.append("TASK" if rows[0].reviewed else "NOTE")
        if len(rows) > self.page:
            line.append(f" {self._cursor.index + 1}/{len(rows)}".rjust(self.size.width - len(line) - 1))
        return line

    def _line(self, row: Row) -> Text:
        selected, now = row is self._cursor.row, self._now()
        line = Text.assemble(
            "›" if selected else " ", ("! ", WAITING) if row.waits else ("• " if row.unread else "  ", "bold")
        )
        for column in self._columns:
            if column.heading in _JOB_HEADINGS and not row.job_id and self.size.width < _ROOM_FOR_FOLDERS:
                break  # What it said needs the room more than two empty cells do.
            cell = column.cell(row, now)
            cell.truncate(column.width, overflow="ellipsis", pad=True)
            line.append_text(cell).append(_GAP)
        line.append_text(note_cell(row, self.size.width - line.cell_len))
        if row.remote and row.remote.silent:
            line.stylize("dim", 2)
        line.truncate(self.size.width, overflow="ellipsis", pad=True)
        return Text(line.plain, "reverse bold") if selected else line

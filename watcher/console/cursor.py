"""A list of rows, a filter over it, and the selected row."""

from watcher.console.rows import Row


class RowCursor:
    def __init__(self) -> None:
        self.rows: list[Row] = []
        """Those that match the filter."""
        self.filter = ""
        self._all: list[Row] = []
        self._key: str | None = None
        self.index = 0

    @property
    def row(self) -> Row | None:
        """None once the selected row has gone: its neighbour does not inherit the cursor."""
        here = self.rows[self.index] if self.index < len(self.rows) else None
        return here if here and here.key == self._key else None

    def update(self, rows: list[Row]) -> bool:
        """True if any row has changed its place."""
        words, before, selected = self.filter.casefold().split(), [row.key for row in self.rows], self.row
        self._all, self.rows = rows, [row for row in rows if all(word in _searchable(row) for word in words)]
        keys = [row.key for row in self.rows]
        if self._key in keys:
            self.index = keys.index(self._key)
        elif selected and (moved := _same_attempt(selected, self.rows)):
            self.go_to(moved[0])
        elif not before:
            self.go_to(0)
        return keys != before

    def narrow(self, text: str) -> None:
        self.filter = text
        self.update(self._all)
        if self.row is None:
            self.go_to(0)

    def move(self, step: int) -> None:
        self.go_to(self.index + step - (self.row is None and step > 0))

    def go_to(self, index: int) -> None:
        self.index = max(min(index, len(self.rows) - 1), 0)
        self._key = self.rows[self.index].key if self.rows else None

    def go_to_next_waiting(self) -> None:
        """Or to the next unread turn. Those that wait are on top, so they come first."""
        waiting = [index for index, row in enumerate(self.rows) if row.waits or row.unread]
        if waiting:
            self.go_to(next((index for index in waiting if index > self.index), waiting[0]))


def _same_attempt(selected: Row, rows: list[Row]) -> list[int]:
    """A job has a row of its own until the watcher has seen its pane, and again once that pane has gone."""
    attempt = selected.job_id, selected.attempt_id
    return [index for index, row in enumerate(rows) if row.attempt_id and (row.job_id, row.attempt_id) == attempt]


def _searchable(row: Row) -> str:
    words = row.where, row.pane, row.agent, row.state, row.job_id, row.note, row.summary, row.place, row.last_words
    return " ".join(filter(None, (*words, "unread" * row.unread))).casefold()

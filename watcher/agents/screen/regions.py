"""Cut a screen into the named regions that rules test."""

from functools import cached_property

from watcher.agents.profile import Condition, Region, ScreenRules
from watcher.agents.screen.dialog_layout import DialogLayout, find_dialog
from watcher.agents.screen.grid import MAX_ROW_CHARS, Grid, cells
from watcher.agents.screen.input_box import InputBox, find_box
from watcher.agents.screen.patterns import before_first, found, last_row, names
from watcher.agents.screen.screens import Cursor, Screen

_TAIL_ROWS = 6
_LOWEST_PANE_ROWS = 12
_SIDEBAR_FOOT_ROWS = 2
_OF_A_DIALOG = ("dialog", "options", "hint")


class Regions:
    """A region that is not on screen is absent, and no pattern matches it."""

    def __init__(self, rules: ScreenRules, screen: Screen) -> None:
        self.grid = grid = Grid(screen.text)
        if rules.glitter:
            grid.blank_out(rules.glitter)
        if head := before_first(rules.sidebar, "\n".join(grid.rows[-_SIDEBAR_FOOT_ROWS:])):
            grid.cut_at(cells(head.rpartition("\n")[2]))
        self.box = find_box(rules.box, rules.dialog, grid, screen.cursor) if rules.box else None
        self._shape, self._cursor = rules.dialog, screen.cursor
        tail = [row for row in grid.rows if row][-_TAIL_ROWS:]
        self._text: dict[Region, str] = {
            "title": screen.title[:MAX_ROW_CHARS].strip(),
            "screen": "\n".join(grid.rows),
            "tail": "\n".join(tail),
            "unwrapped": "".join(tail),
        }
        if screen.cursor:
            self._text["cursor"] = _cursor_words(screen.cursor, grid, self.box)
        if self.box:
            above = "\n".join(grid.rows[: self.box.start]).rstrip()
            self._text["above"] = above
            self._text["latest"] = "\n".join(grid.rows[last_row(rules.entry, above) or 0 : self.box.start]).rstrip()
            self._text["draft"] = self.box.draft
            self._text["footer"] = "\n".join(grid.rows[self.box.end :])

    @cached_property
    def dialog(self) -> DialogLayout | None:
        """The dearest part to find, so it is looked for only when a rule asks."""
        return None if self.box else find_dialog(self._shape, self.grid)

    @property
    def is_full(self) -> bool:
        """Text reaches the pane's bottom, so earlier rows may have scrolled away."""
        if self._cursor is None:  # nor, then, need the capture have the pane's empty rows
            return len(self.grid.rows) >= max(self.grid.height, _LOWEST_PANE_ROWS) - 1
        return max(len(self.grid.rows), self._cursor.y - self.grid.rows_dropped) >= self.grid.height - 1

    def text(self, region: Region) -> str | None:
        if region in _OF_A_DIALOG and region not in self._text and self.dialog:
            self._text["dialog"] = " ".join(self.dialog.text.split())
            self._text["options"] = "\n".join(" ".join(map(str.strip, item.lines)) for item in self.dialog.items)
            self._text["hint"] = self.dialog.hint
        return self._text.get(region)

    def meet(self, condition: Condition) -> bool:
        return (
            condition.enabled
            and all(self._shows(region, pattern) for region, pattern in condition.when.items())
            and not any(self._shows(region, pattern) for region, pattern in condition.unless.items())
        )

    def _shows(self, region: Region, pattern: str) -> bool:
        text = self.text(region)
        return text is not None and found(pattern, text)

    def named(self, condition: Condition) -> list[str]:
        """What the groups called `name` hold, for a condition that is met."""
        return [" ".join(name.split()) for name in self.named_as_drawn(condition)]

    def named_as_drawn(self, condition: Condition) -> list[str]:
        return [name for region, pattern in condition.when.items() for name in names(pattern, self._text[region])]


def _cursor_words(cursor: Cursor, grid: Grid, box: InputBox | None) -> str:
    row = cursor.y - grid.rows_dropped
    words = ["visible" if cursor.visible else "hidden"]
    if box and box.start <= row < box.end:
        words.append("in_box")
    if row == len(grid.rows) - 1:
        words.append("on_last_row")
    return " ".join(words)

"""Find the input box, and tell the user's draft from text that the agent put there."""

from typing import NamedTuple

from watcher.agents.profile import BoxShape, DialogShape
from watcher.agents.screen.grid import Grid, cells
from watcher.agents.screen.patterns import found, last_row, without_first
from watcher.agents.screen.screens import Cursor


class InputBox(NamedTuple):
    start: int
    """The first row of the box, its border included."""
    end: int
    """The first row below the box."""
    draft: str


def find_box(shape: BoxShape, dialog: DialogShape, grid: Grid, cursor: Cursor | None) -> InputBox | None:
    box = _as_shaped(shape, grid)
    if not shape.borders_optional:
        return box
    box = box or _without_borders(shape, dialog, grid)
    return box if box and (cursor is None or _has_focus(shape, grid, box, cursor)) else None


def _has_focus(shape: BoxShape, grid: Grid, box: InputBox, cursor: Cursor) -> bool:
    """With the cursor elsewhere, keys go to something that was opened over or beside the box."""
    index = cursor.y - grid.rows_dropped
    if not box.start <= index < box.end:
        return False
    # The cursor is hidden while a frame is drawn, but still stands where the next character would go.
    row = grid.rows[index] if index < len(grid.rows) else ""
    written = row if box.draft else row.removesuffix(without_first(shape.margin, row))
    return cursor.visible or (bool(row) and cursor.x == cells(written))


def _as_shaped(shape: BoxShape, grid: Grid) -> InputBox | None:
    rows = grid.rows
    last = last_row(shape.bottom or shape.prompt, "\n".join(rows))
    if last is None or found(shape.not_footer, "\n".join(rows[last + 1 :])):
        return None
    stop = last if shape.bottom else last + 1
    first = stop
    while first and not found(shape.top, rows[first - 1]) and _is_inside(shape, rows[first - 1]):
        first -= 1
    if first == stop or not found(shape.prompt, rows[first]):
        return None
    if shape.top and not (first and found(shape.top, rows[first - 1])):
        return None
    return InputBox(first - 1 if shape.top else first, last + 1, _draft(shape, grid, range(first, stop)))


def _without_borders(shape: BoxShape, dialog: DialogShape, grid: Grid) -> InputBox | None:
    """An empty row, the lowest prompt mark and the draft, an empty row, the footer.

    A menu's selected option and a form's field look the same, but have a dialog's key hints below them.
    """
    rows = grid.rows
    first = next((index for index in reversed(range(len(rows))) if found(shape.prompt, rows[index])), None)
    if first is None or (first and rows[first - 1]) or not all(_is_inside(shape, row) for row in rows[first:]):
        return None
    is_empty = found(shape.placeholder, without_first(shape.margin, rows[first]))
    gaps = [index for index in range(first + 1, len(rows)) if not rows[index]]
    # A draft can hold empty rows too, so the footer is only what follows the last one.
    stop = first + 1 if is_empty else gaps[-1] if gaps else len(rows)
    footer = "\n".join(rows[stop + 1 :])
    if found(shape.not_footer, footer) or (not is_empty and found(dialog.hint, footer or rows[-1])):
        return None
    return InputBox(max(first - 1, 0), stop + 1, _draft(shape, grid, range(first, stop)))


def _is_inside(shape: BoxShape, row: str) -> bool:
    return found(shape.margin, row) or found(shape.prompt, row)


def _draft(shape: BoxShape, grid: Grid, inside: range) -> str:
    lines = [without_first(shape.margin, grid.rows[index]) for index in inside]
    text = without_first(shape.furniture, "\n".join(lines)).strip()
    if not text or found(shape.typed, text):
        return text
    if found(shape.placeholder, " ".join(text.split())):
        return ""
    return "" if grid.styled and _is_suggestion(shape, grid, dict(zip(inside, lines, strict=True))) else text


def _is_suggestion(shape: BoxShape, grid: Grid, lines: dict[int, str]) -> bool:
    seen = 0
    for index, line in lines.items():
        styles = grid.styles(index)[len(grid.rows[index]) - len(line) :] if line else []
        for character, style in zip(line, styles, strict=False):
            if character == " ":
                continue
            seen += 1
            faint = style.dim or (shape.suggestion_style == "coloured" and style.foreground is not None)
            # The first character may be drawn as the cursor.
            if seen > 1 and not faint:
                return False
    return seen > 1

"""Find the input box, and tell the user's draft from text that the agent put there."""

from typing import NamedTuple

from watcher.agents.profile import BoxShape
from watcher.agents.screen.grid import Grid
from watcher.agents.screen.patterns import found, last_row, without_first


class InputBox(NamedTuple):
    start: int
    """The first row of the box, its border included."""
    end: int
    """The first row below the box."""
    draft: str


def find_box(shape: BoxShape, grid: Grid) -> InputBox | None:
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

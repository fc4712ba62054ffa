"""Take a drawn dialog apart: what it asks, its options, and the key hints below them."""

import re
from collections import Counter
from textwrap import dedent
from typing import NamedTuple

from watcher.agents.profile import DialogShape
from watcher.agents.screen.grid import Grid
from watcher.agents.screen.patterns import found, last_row, without_first

_FRAME = " │┃║█╭╮╰╯┌┐└┘─━╌═▔▁▄▀╹"
_SCROLL_MARKS = "↑↓▲▼"
_NUMBER = re.compile(r"\[?(\d{1,3})[.\]] +")
_BUTTON = re.compile(r"\S+(?: \S+)*")
_HINT_ROWS = 4


class Item(NamedTuple):
    lines: list[str]
    """The option's rows, from the column where its label starts."""
    column: int
    number: int | None = None
    selected: bool = False


class DialogLayout(NamedTuple):
    text: str
    items: list[Item]
    hint: str
    top: int | None
    """The row on which it starts, if that is in sight."""
    sideways: bool = False
    lacks_options: bool = False
    """The numbering goes on below what was read as the list."""


class _Row(NamedTuple):
    column: int
    """Where the text starts, after any frame and mark."""
    text: str
    marked: bool


class _List(NamedTuple):
    start: int
    end: int
    items: list[Item]


def find_dialog(shape: DialogShape, grid: Grid) -> DialogLayout | None:
    rows = [_unframed(row, shape.marks) for row in grid.rows]
    filled = [index for index, row in enumerate(grid.rows) if row]
    if not filled:
        return None
    closing = filled[-_HINT_ROWS:][0]
    hint_row = last_row(shape.hint, "\n".join(grid.rows[closing:]))
    buttons = _buttons(shape, grid, closing) if hint_row is not None else None
    options = buttons or _list(shape, grid, rows)
    if hint_row is None:
        # With no key hint, only a numbered list with a selection, at the very bottom, is a dialog.
        if not options or options.end <= closing + 1 or len(options.items) < 2:
            return None
        if not any(item.selected and item.number for item in options.items):
            return None
    start, end, items = options or _List(closing + (hint_row or 0), closing + (hint_row or 0), [])
    hint = " ".join(row.text for row in rows[end:] if row.text)
    last_number = items[-1].number if items else None
    lacks_options = last_number is not None and any(_number(row) == last_number + 1 for row in rows[end:])
    above = grid.rows[:start]
    return DialogLayout(
        asked_text(shape, above), items, hint, top_row(shape, above), buttons is not None, lacks_options
    )


def asked_text(shape: DialogShape, rows: list[str]) -> str:
    """The text at the end of these rows. A frame with no top in sight began above the screen."""
    top = top_row(shape, rows)
    lines = [" " * (len(row) - len(row.lstrip(_FRAME))) + row.strip(_FRAME) for row in rows[top or 0 :]]
    lines = [kept for line in lines if line.strip() and (kept := without_first(shape.ticks, line).rstrip())]
    return dedent("\n".join(lines))


def top_row(shape: DialogShape, rows: list[str]) -> int | None:
    text = "\n".join(rows).rstrip()
    return next((row for pattern in shape.tops if (row := last_row(pattern, text)) is not None), None)


def _unframed(row: str, marks: str) -> _Row:
    text = row.lstrip(_FRAME)
    mark = text[:1] if text[1:2] == " " and text[0] in marks + _SCROLL_MARKS else ""
    text = text[len(mark) :].lstrip()
    return _Row(len(row) - len(text), text.rstrip(_FRAME), bool(mark) and mark in marks)


def _list(shape: DialogShape, grid: Grid, rows: list[_Row]) -> _List | None:
    """The list around the last selection mark; where the agent draws none, around the last numbered row."""
    candidates = (i for i in reversed(range(len(rows))) if (rows[i].marked if shape.marks else _number(rows[i])))
    anchor = next(candidates, None)
    if anchor is None or (top_row(shape, grid.rows[anchor + 1 :]) is not None and not _number(rows[anchor])):
        return None
    if _number(rows[anchor]):
        heads = [*reversed(_numbered(shape, rows, anchor, -1)), anchor, *_numbered(shape, rows, anchor, 1)]
    else:
        heads = [*reversed(_aligned(shape, rows, anchor, -1)), anchor, *_aligned(shape, rows, anchor, 1)]
    items = [_item(shape, rows, head, stop) for head, stop in zip(heads, [*heads[1:], len(rows)], strict=True)]
    return _List(heads[0], heads[-1] + len(items[-1].lines), items)


def _number(row: _Row) -> int | None:
    match = _NUMBER.match(row.text)
    return int(match[1]) if match else None


def _numbered(shape: DialogShape, rows: list[_Row], anchor: int, step: int) -> list[int]:
    """The rows that carry on the anchor's numbering, with nothing but indented or empty rows between them."""
    heads: list[int] = []
    column, expected = rows[anchor].column, (_number(rows[anchor]) or 0) + step
    for index in range(anchor + step, len(rows) if step > 0 else -1, step):
        row = rows[index]
        if expected and _number(row) == expected and abs(row.column - column) <= 1:
            heads.append(index)
            expected += step
        elif not expected or (row.text and row.column <= column and not shape.wraps_flush):
            break
    return heads


def _aligned(shape: DialogShape, rows: list[_Row], anchor: int, step: int) -> list[int]:
    """The rows of an unnumbered list, which start in the anchor's column."""
    heads = []
    for index in range(anchor + step, len(rows) if step > 0 else -1, step):
        row = rows[index]
        if not row.text and index and found(shape.details, rows[index - 1].text):
            continue
        if not row.text or row.column < rows[anchor].column or found(shape.hint, row.text):
            break
        if row.column == rows[anchor].column and not found(shape.details, row.text):
            heads.append(index)
    return heads


def _item(shape: DialogShape, rows: list[_Row], head: int, stop: int) -> Item:
    first = rows[head]
    prefix = match.end() if (match := _NUMBER.match(first.text)) else 0
    lines = [first.text[prefix:]]
    for row in rows[head + 1 : stop]:
        if not row.text or (row.column <= first.column and not shape.wraps_flush):
            break
        lines.append(" " * (row.column - first.column - prefix) + row.text)
    return Item(lines, first.column + prefix, _number(first), first.marked)


def _buttons(shape: DialogShape, grid: Grid, closing: int) -> _List | None:
    offset = last_row(shape.buttons, "\n".join(grid.rows[closing:]))
    if offset is None:
        return None
    index = closing + offset
    row = grid.rows[index]
    labels = [match for match in _BUTTON.finditer(row) if found(shape.buttons, f"  {match[0]}  ")]
    # The selected button is the one whose background differs from that of the gap before it, and of every other button.
    styles = grid.styles(index)
    backgrounds = {label: styles[label.start()].background for label in labels if label.start() < len(styles)}
    shared = [background for background, count in Counter(backgrounds.values()).items() if count > 1]
    items = [
        Item([label[0]], label.start(), selected=own not in (styles[max(label.start() - 2, 0)].background, *shared))
        for label, own in backgrounds.items()
    ]
    return _List(index, index + 1, items)

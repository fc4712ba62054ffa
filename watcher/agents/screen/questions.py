"""What a question has beyond a plain list: a text field, boxes to tick, and a row that submits them."""

import re
from copy import copy

from msgspec.structs import replace

from watcher.agents.profile import DialogShape, QuestionShape
from watcher.agents.screen.dialog_layout import DialogLayout, find_dialog
from watcher.agents.screen.grid import Grid
from watcher.agents.screen.patterns import found, last_row, without_first
from watcher.agents.screen.screens import Menu, Option, TextField

TICK_BOX = re.compile(r"\[([ ✔✓xX×*])\] +")
_BOXED_ROW = re.compile(rf"(\W*)(\d)\. {TICK_BOX.pattern}")
_RIGHT_MARGIN = 3


def question_layout(shape: DialogShape, grid: Grid) -> tuple[DialogLayout | None, str | None]:
    """The layout with the submit row as one more option, and the text of a field that is open below the options."""
    question, rows, notes = shape.question, list(grid.rows), None
    screen = "\n".join(rows)
    start, end = last_row(question.notes, screen), last_row(question.notes_hint, screen)
    if start is not None and end is not None and start < end:
        notes = " ".join(without_first(question.notes, "\n".join(rows[start:end])).rstrip(" ─\n").split())
        notes = "" if found(question.placeholder, notes) else notes
        rows[start:end] = [""] * (end - start)
    if (submit := last_row(question.submit, screen)) is not None:
        _number_submit_row(rows, submit)
    grid = copy(grid)
    grid.rows = rows
    return find_dialog(shape, grid), notes


def _number_submit_row(rows: list[str], submit: int) -> None:
    boxed = {index: match for index, row in enumerate(rows[:submit]) if (match := _BOXED_ROW.match(row))}
    first = max((index for index, match in boxed.items() if match[2] == "1"), default=None)
    if first is None:
        return
    last = boxed[max(boxed)]
    column = len(last[1])
    rows[submit] = f"{rows[submit][:column]}{int(last[2]) + 1}. {rows[submit][column:].strip()}"
    # A description that starts in the numbers' column would end the list.
    for index in range(first, max(boxed)):
        if index not in boxed and rows[index][: column + 1].strip():
            rows[index] = " " * last.end() + rows[index].strip()


def with_form(menu: Menu, question: QuestionShape, layout: DialogLayout, notes: str | None, grid: Grid) -> Menu:
    """The menu with keys that are safe where the selection stands. A digit would be text in a field."""
    options = list(menu.options)
    boxed = [index for index, option in enumerate(options) if TICK_BOX.match(option.label)]
    selected = [index for index, item in enumerate(layout.items) if item.selected]
    listed = [index for index, option in enumerate(options) if not found(question.extra_option, option.label)]
    if not listed:
        return menu
    last = (boxed or listed)[-1]
    is_empty_field = found(question.text_option, unticked(options[last].label))
    if question.field is None:
        may_be_typing = question.text_option is not None and selected == [last] and "Enter" not in options[0].keys
        return without_keys(menu, None if boxed or may_be_typing else [last] * is_empty_field)
    if question.field == "below" and notes is None and not is_empty_field:
        return menu
    # While a field is open below, Escape only closes it.
    menu = replace(menu, typed=notes, deny=menu.deny if notes is None else None)
    if question.field == "in_place" and selected == [last]:
        menu = replace(menu, typed="" if is_empty_field else unticked(" ".join(layout.items[last].lines)))
    if layout.lacks_options or len(selected) != 1 or notes:
        return without_keys(menu)
    [at] = selected
    if question.field == "below":
        leave = () if notes is None else question.notes_keys
        to_field = () if leave and at == last else (*leave, *_arrows(at, last), *question.notes_keys)
        options = [replace(option, keys=(*leave, *option.keys)) for option in options]
    else:
        leave, to_field = _arrows(at, min(at, last - 1)), _arrows(at, last)
        options = [replace(option, keys=(*leave, *option.keys)) for option in options]
        if boxed and last + 1 in listed:
            options[last + 1] = replace(options[last + 1], keys=(*_arrows(at, last + 1), "Enter"))
        if is_empty_field:
            options[last] = replace(options[last], keys=())
    columns = max(map(len, grid.rows)) - layout.items[last].column - _RIGHT_MARGIN
    free_rows = grid.height - len(grid.rows) + (layout.top or 0)
    field = TextField(options[last].label, to_field, bool(boxed), columns, free_rows) if is_empty_field else None
    return replace(menu, options=tuple(options), field=field)


def without_keys(menu: Menu, positions: list[int] | None = None) -> Menu:
    """These options, or all of them, can be chosen only in the pane."""
    options = (
        replace(option, keys=()) if positions is None or index in positions else option
        for index, option in enumerate(menu.options)
    )
    return replace(menu, options=tuple(options))


def has_boxes(options: tuple[Option, ...]) -> bool:
    return any(TICK_BOX.match(option.label) for option in options)


def unticked(label: str) -> str:
    return label[box.end() :] if (box := TICK_BOX.match(label)) else label


def _arrows(start: int, end: int) -> tuple[str, ...]:
    return ("Down" if end > start else "Up",) * abs(end - start)

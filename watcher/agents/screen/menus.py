"""Turn a dialog's layout and the rule that named it into a menu that can be answered."""

from policy.panes.observations import APPROVABLE
from watcher.agents.profile import DialogShape, StateRule
from watcher.agents.screen.dialog_layout import DialogLayout, Item, asked_text, top_row
from watcher.agents.screen.grid import MAX_ROW_CHARS
from watcher.agents.screen.patterns import found, without_first
from watcher.agents.screen.questions import has_boxes, question_layout, with_form, without_keys
from watcher.agents.screen.regions import Regions
from watcher.agents.screen.screens import Menu, Option

_RIGHT_MARGIN = 2
_TOP_MARGIN = 1


def read_menu(rule: StateRule, shape: DialogShape, regions: Regions) -> Menu:
    layout, rows = regions.dialog, regions.grid.rows
    notes = None
    if layout and rule.kind == "question":
        layout, notes = question_layout(shape, regions.grid)
    options = tuple(Option(label, keys) for label, keys in rule.options.items())
    named = (row.strip() for name in regions.named_as_drawn(rule) for row in name.splitlines())
    given_text = rule.text or "\n".join(filter(None, named))
    if layout and not options and not given_text:
        width = max(map(len, rows))
        options = tuple(
            _option(item, _label(item, rule, width), _keys(layout, position, rule), shape)
            for position, item in enumerate(layout.items)
        )
    text = given_text or (layout.text if layout else asked_text(shape, rows))
    approve = _only(rule.approve, options) if rule.kind in APPROVABLE else None
    deny = _only(rule.deny, options) or (Option("Cancel", rule.deny_keys) if rule.deny_keys else None)
    cut = rule.kind not in ("picker", "trust") and not rule.text and _is_cut(shape, regions)
    menu = Menu(rule.kind, text, options, approve, deny, cut)
    if layout and rule.kind == "question" and not rule.options:
        return with_form(menu, shape.question, layout, notes, regions.grid)
    # Enter would submit the boxes as they stand, whichever was meant.
    return without_keys(menu) if rule.kind == "unknown" and has_boxes(options) else menu


def _is_cut(shape: DialogShape, regions: Regions) -> bool:
    """The agent shows a sign of it, or the dialog fills the pane and so may have had too little room."""
    rows = regions.grid.rows
    top = regions.dialog.top if regions.dialog else top_row(shape, rows)
    drawn = rows[top or 0 :]
    if found(shape.cut, "\n".join(drawn)) or any(len(row) >= MAX_ROW_CHARS for row in drawn):
        return True
    return (top or 0) <= _TOP_MARGIN and regions.is_full


def _option(item: Item, label: str, keys: tuple[str, ...], shape: DialogShape) -> Option:
    """The description is what is left of the option's words. Beside a wrapped label, the two alternate."""
    words = " ".join(item.lines).split()
    for word in label.split():
        words.remove(word)
    return Option(without_first(shape.ticks, label), keys, without_first(shape.ticks, " ".join(words)))


def _only(pattern: str | None, options: tuple[Option, ...]) -> Option | None:
    """Two labels that both fit are as good as none: a narrow pane may have cut off what tells them apart."""
    fitting = [option for option in options if found(pattern, option.label)]
    return fitting[0] if len(fitting) == 1 and fitting[0].keys else None


def _label(item: Item, rule: StateRule, width: int) -> str:
    if not rule.descriptions:
        return " ".join(" ".join(item.lines).split())
    label, beside, _ = item.lines[0].partition("  ")
    if beside:
        return " ".join([label, *(line.partition("  ")[0] for line in item.lines[1:] if line[0] != " ")])
    for previous, line in zip(item.lines, item.lines[1:], strict=False):
        # A row whose first word would have fitted on the row before is no wrap, so it starts the description.
        if item.column + len(previous) + len(line.split()[0]) < width - _RIGHT_MARGIN:
            break
        label += f" {line.strip()}"
    return label


def _keys(layout: DialogLayout, position: int, rule: StateRule) -> tuple[str, ...]:
    if layout.lacks_options:
        return ()
    number = layout.items[position].number
    if rule.choose == "number" and number is not None and number < 10:
        return (str(number),)
    selected = [index for index, item in enumerate(layout.items) if item.selected]
    if len(selected) != 1:
        return ()
    back, forward = ("Left", "Right") if layout.sideways else ("Up", "Down")
    distance = position - selected[0]
    return (*[forward if distance > 0 else back] * abs(distance), "Enter")

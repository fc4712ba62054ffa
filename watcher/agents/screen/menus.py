"""Turn a dialog's layout and the rule that named it into a menu that can be answered."""

from policy.sightings import APPROVABLE
from watcher.agents.profile import DialogShape, StateRule
from watcher.agents.screen.dialog_layout import DialogLayout, Item, asked_text
from watcher.agents.screen.patterns import found, without_first
from watcher.agents.screen.regions import Regions
from watcher.agents.screen.screens import Menu, Option

_RIGHT_MARGIN = 2


def read_menu(rule: StateRule, shape: DialogShape, regions: Regions) -> Menu:
    layout, rows = regions.dialog, regions.grid.rows
    options = tuple(Option(label, keys) for label, keys in rule.options.items())
    given_text = rule.text or "\n".join(regions.named(rule))
    if layout and not options and not given_text:
        width = max(map(len, rows))
        options = tuple(
            Option(without_first(shape.ticks, _label(item, rule, width)), _keys(layout, position, rule))
            for position, item in enumerate(layout.items)
        )
    text = given_text or (layout.text if layout else asked_text(shape, rows))
    approve = _only(rule.approve, options) if rule.kind in APPROVABLE else None
    deny = _only(rule.deny, options) or (Option("Cancel", rule.deny_keys) if rule.deny_keys else None)
    return Menu(rule.kind, text, options, approve, deny)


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

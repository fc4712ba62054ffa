"""Complete a dialog that the screen shows only in part, from the tool call that it is about."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from policy.panes.observations import APPROVABLE
from watcher.agents.records.tool_calls import ToolCall
from watcher.agents.screen.screens import Menu

_GUTTER = "0123456789$·•+-"
"""What may stand before a row: its number, a diff's sign, a prompt or a bullet."""
_SCROLL_MARKS = "↑↓←…"
_UNDRAWN = re.compile(r"[\s*_`#]")
"""Rows are wrapped anew, and a plan's Markdown is rendered."""
_LABEL = re.compile(r"[\w* ]{1,20}: +")
_COUNT_OF_HIDDEN = re.compile(r"\d+ (more )?(lines?|hidden)\b")
_TELLING_CHARS = 16
"""A shorter row could be a part of anything, so it counts only as a whole line."""


def completed(menu: Menu, calls: Sequence[ToolCall]) -> Menu:
    """The menu as it was, unless exactly one of the calls can be the one on screen."""
    rows = menu.text.splitlines()
    distinct = list({call.text: call for call in calls}.values())
    call = _subject(menu, rows, distinct) if menu.kind in APPROVABLE else None
    if call is None:
        return menu
    known = "\n".join(map(_bare, call.text.splitlines()))
    # What the agent adds stays: its question, and any warning.
    added = [row.strip() for row in rows if _bare(row) not in known and not _COUNT_OF_HIDDEN.search(row)]
    return replace(menu, text="\n".join([call.text, "", *added]).rstrip(), cut=False, call=call.text)


def _subject(menu: Menu, rows: list[str], calls: list[ToolCall]) -> ToolCall | None:
    if menu.kind == "plan":
        plans = [call for call in calls if call.arguments.get("plan")]
        return plans[0] if len(plans) == 1 else None
    found = [_rows_from(call, rows) for call in calls]
    if len(calls) == 1:
        return calls[0] if found[0] else None
    own = [mine.difference(*found[:index], *found[index + 1 :]) for index, mine in enumerate(found)]
    fitting = [(call, mine) for call, mine in zip(calls, own, strict=True) if mine]
    # Half of the rows, so that a call does not win by merely quoting the dialog's question.
    return fitting[0][0] if len(fitting) == 1 and 2 * len(fitting[0][1]) >= len(rows) else None


def _rows_from(call: ToolCall, rows: list[str]) -> set[int]:
    """The rows that show a part of this call."""
    if not call.values:
        return {index for index, row in enumerate(rows) if call.tool and call.tool in row}
    lines = {form for _, value in call.values for line in value.splitlines() for form in _forms(line)}
    everything = "\n".join(lines)
    return {
        index
        for index, row in enumerate(rows)
        if any(form in lines or (len(form) >= _TELLING_CHARS and form in everything) for form in _forms(row))
    }


def _forms(line: str) -> set[str]:
    """As it stands; without a label such as "File:"; and for a path, which may be shown in full, its last name."""
    line = line.strip()
    value = line[label.end() :] if (label := _LABEL.match(line)) else line
    name = value if " " in value else value.rpartition("/")[2]
    return {_bare(form) for form in (line, value, name)} - {""}


def _bare(line: str) -> str:
    return _UNDRAWN.sub("", line).lstrip(_GUTTER).rstrip(_SCROLL_MARKS)

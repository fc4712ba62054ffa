"""What a person has typed into an agent and not sent, where the input box does not simply show it.

With colour off, an agent's suggestion looks like a draft. And a plain program has no box at all.
"""

import re
from collections.abc import Callable

from watcher.agents.records.reader import NONCE
from watcher.agents.screen.grid import Grid, cells
from watcher.agents.tracker import View
from watcher.clock import Clock
from watcher.panes.backend import Backend
from watcher.panes.kernel import Kernel

_ANSWER_SECONDS = 0.6
_POLL_SECONDS = 0.05
_REPRINTED = "^R"
"""A terminal that collects a line for its program answers Ctrl-R with this, and then with that line on a new row."""
_NUDGE = re.compile(r"Thisisanautomaticmessagefrompanewatch|Readthefile.*/followup-[0-9a-f]{8}\.md")
"""On a program's input line, it has no nonce."""
_PROMPT = re.compile(r".{0,60}?[>$#%❯›»→➜▶]+(?: |$)|.{0,60}?[:?\])](?: |$)|[^\w\s]+(?: |$)")
_SENTENCE_ENDS = (".", "?", "!", ":")


def is_ours(text: str) -> bool:
    squeezed = "".join(text.split())
    return any((NONCE.search(text), NONCE.search(squeezed), _NUDGE.search(squeezed)))


def draft_in_box(view: View) -> str | None:
    """None when the box is not on screen."""
    return "" if suggestion(view) else view.reading.draft if view.reading else None


def suggestion(view: View) -> str | None:
    """The text in the box, if it has no colour to tell by and the cursor stands before it. `make_sure` settles it."""
    draft, cursor = view.reading and view.reading.draft, view.pane.cursor
    if not draft or len(draft) < 2 or not view.screen or not cursor or is_ours(draft):
        return None
    grid = Grid(view.screen.text)
    index = cursor[1] - grid.rows_dropped
    if not 0 < index < len(grid.rows) or grid.rows[index][cursor[0] :] != draft.partition("\n")[0]:
        return None
    styles = (*grid.styles(index - 1), *grid.styles(index))
    return None if any(style.dim or style.foreground for style in styles) else draft


def on_line(view: View, kernel: Kernel) -> str:
    """What stands on the input line of an idle program that has no box."""
    if not view.agent or view.agent.profile.input.has_box or view.observation.state != "idle" or not view.pane.cursor:
        return ""
    above, rows = _cursors_line(view)
    if kernel.reprints_lines(view.pane.tty):
        return "".join(rows) if above.endswith(_REPRINTED) else ""
    if not view.pane.cursor[2] or ((prompt := _PROMPT.match(rows[-1])) and prompt[0] == rows[-1]):
        return ""
    # A line editor may have no prompt. A program that draws the screen itself may leave its cursor after any text.
    is_line_editor = kernel.reads_lines(view.pane.tty)
    for index, row in enumerate(rows):
        if prompt := _PROMPT.match(row):
            # A sent line that filled its last row looks joined to the next one, which begins with the same prompt.
            start = max(at for at in range(index, len(rows)) if rows[at].startswith(prompt[0]))
            rest = "".join(rows[start:])[prompt.end() :].strip()
            is_prose = prompt[0].rstrip().endswith(_SENTENCE_ENDS) and rest.endswith(_SENTENCE_ENDS)
            return "" if is_prose and not is_line_editor else rest
    return "".join(rows) if is_line_editor else ""


def make_sure(view: View, look: Callable[[], View], backend: Backend, kernel: Kernel, clock: Clock) -> str:
    """The unsent text of an idle agent. If the screen leaves a doubt, this presses a key that changes no text."""

    def after(key: str) -> View:
        backend.press(view.pane, [key])
        began = clock.now()
        while True:
            clock.sleep(_POLL_SECONDS)
            seen = look()
            moved = seen.pane.cursor != view.pane.cursor or (key == "C-r" and seen.screen != view.screen)
            if moved or clock.now().since(began) > _ANSWER_SECONDS:
                return seen

    if suggestion(view):
        return draft_in_box(after("End")) or ""
    if view.agent and view.agent.profile.input.has_box:
        return draft_in_box(view) or ""
    shown = on_line(view, kernel)
    if (shown and not is_ours(shown)) or not kernel.reprints_lines(view.pane.tty):
        return shown
    # What was typed during the last turn is still in the terminal, however far its echo has scrolled. And a sent line
    # of ours that filled its last row looks joined to whatever was typed next.
    line = "".join(_cursors_line(after("C-r"))[1])
    return "" if line.endswith(_REPRINTED) else line


def _cursors_line(view: View) -> tuple[str, list[str]]:
    """The row above the line that the cursor is in, and that line's rows. With no cursor, it is the last line."""
    grid = Grid(view.screen.text if view.screen else "")
    last = view.pane.cursor[1] - grid.rows_dropped if view.pane.cursor else len(grid.rows) - 1
    rows = ["", *grid.rows, *[""] * (last + 1)][: max(last, 0) + 2]
    width = view.pane.size.partition("x")[0]
    first = len(rows) - 1
    # A row that was wrapped at a space has lost that space.
    while width.isdigit() and first > 1 and cells(rows[first - 1]) >= int(width) - 1:
        if rows[first - 1].endswith(_REPRINTED) or not rows[-1]:
            break
        first -= 1
    return rows[first - 1], rows[first:]

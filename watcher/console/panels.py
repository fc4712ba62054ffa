"""Widgets that draw lines of Rich text, which no markup parser ever sees."""

from collections.abc import Callable

from rich.cells import chop_cells
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.geometry import Size
from textual.strip import Strip
from textual.widget import Widget

from watcher.console.styles import screen_lines
from watcher.text import one_line

Draw = Callable[[int], list[Text]]
"""Lines for a width."""
_SENTENCE_CHARS = 1000
_measure = Console()


class LineWidget(Widget):
    def strip(self, line: Text) -> Strip:
        line = Text().append_text(line)
        line.truncate(self.size.width, overflow="crop", pad=True)
        # Under NO_COLOR, Textual's filter fails on a segment that has no style.
        return Strip(Segment(text, style or Style()) for text, style, _ in line.render(self.app.console))


class Panel(LineWidget):
    """As tall as its lines, or else its last line says how many are out of view."""

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._draw: Draw = lambda _: []
        self._content: object = None
        self._drawn: dict[int, list[Text]] = {}
        self._top = 0
        self.lines_seen = 0
        """How far down it has been on display, since `rewind`."""

    def show(self, draw: Callable[..., list[Text]], *content: object) -> None:
        """`draw(*content, width)` is called again only when the content or the width changes."""
        if (draw, content) != self._content:
            self._content, self._draw, self._drawn = (draw, content), lambda width: draw(*content, width), {}
            self.refresh(layout=True)

    def _lines(self, width: int) -> list[Text]:
        if width not in self._drawn:
            self._drawn[width] = self._draw(max(width, 8))
        return self._drawn[width]

    def turn(self, pages: int) -> None:
        self._top += pages * max(self.size.height - 3, 1)
        self.refresh()

    def rewind(self) -> None:
        self._top = self.lines_seen = 0
        self.refresh()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._lines(width))

    def render_line(self, y: int) -> Strip:
        lines, height = self._lines(self.size.width), self.size.height
        top = self._top = max(min(self._top, len(lines) - height), 0)
        if y == 0 and top:
            return self.strip(Text(f" ↑ {top + 1} more lines (b)", "bold"))
        if y == height - 1 and y and top + height < len(lines):
            return self.strip(Text(f" ↓ {len(lines) - top - y} more lines (space)", "bold"))
        self.lines_seen = max(self.lines_seen, min(top + y + 1, len(lines)))
        return self.strip(lines[top + y] if top + y < len(lines) else Text())


class Mirror(LineWidget):
    """The foot of a pane's screen, where agents say what matters."""

    def __init__(self) -> None:
        super().__init__()
        self._title, self._capture = "", ""
        self._lines: list[Text] = []
        self._squeezed: list[Text] = []

    def show(self, title: str, capture: str) -> None:
        if (title, capture) != (self._title, self._capture):
            self._title, self._capture, self._lines = title, capture, screen_lines(capture)
            pairs = zip(self._lines, [Text(), *self._lines], strict=False)
            self._squeezed = [line for line, above in pairs if line.plain.strip() or above.plain.strip()]
            self.refresh()

    def render_line(self, y: int) -> Strip:
        if y == 0:
            return self.strip(rule(self._title, self.size.width))
        room = self.size.height - 1
        lines = self._lines if len(self._lines) <= room else self._squeezed[-room:]
        return self.strip(lines[y - 1] if y <= len(lines) else Text())


def wrapped(text: Text, width: int, prefix: Text | str = " ") -> list[Text]:
    """Later lines hang under the first."""
    prefix = Text.assemble(prefix)
    lines = text.wrap(_measure, max(width - prefix.cell_len, 4), overflow="fold")
    return [Text.assemble(" " * prefix.cell_len if index else prefix, line) for index, line in enumerate(lines)]


def chopped(line: str, width: int, style: str = "") -> list[Text]:
    """Broken anywhere, which is far quicker than between words."""
    parts = [line] if line.isascii() and len(line) < width else chop_cells(line, width - 1)
    return [Text(f" {part}", style) for part in parts]


def sentence(text: str, style: str = "") -> Text:
    return Text(one_line(text, _SENTENCE_CHARS), style)


def rule(title: str, width: int, style: str = "bold") -> Text:
    line = Text.assemble(("─ ", "dim"), (one_line(title), style), " ")
    line.truncate(width, overflow="ellipsis")
    return line.append("─" * (width - line.cell_len), "dim")

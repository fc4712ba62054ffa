"""A captured screen as rows of plain text, with the styles of a row on request."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from watcher.text import strip_escapes

MAX_ROWS = 500
MAX_ROW_CHARS = 1000
_MAX_CAPTURE_CHARS = 2_000_000

_SGR = re.compile(r"\x1b\[([0-9;:]{0,100})m")
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\ufe0e\ufe0f\ufeff]")
_MAYBE_UNEVEN = re.compile("[^\x00-\u02ff\u2010-\u22ff\u2500-\u25fc]")


class Style(NamedTuple):
    dim: bool = False
    foreground: str | None = None
    background: str | None = None


class Grid:
    """Keeps the bottom of an oversized screen, since agents draw their state there."""

    def __init__(self, capture: str) -> None:
        kept = capture[-_MAX_CAPTURE_CHARS:].rstrip("\n").split("\n")[-MAX_ROWS:]
        self.styled = "\x1b[" in capture
        self.rows_dropped = capture.rstrip("\n").count("\n") + 1 - len(kept)
        self.height = capture.count("\n") - self.rows_dropped
        """The empty rows at the bottom included, if the capture has them."""
        self._raw = kept
        self.rows = _trimmed(row[:MAX_ROW_CHARS] for row in _plain("\n".join(kept)).split("\n"))

    def cut_at(self, column: int) -> None:
        self.rows = _trimmed(_first_cells(row, column) for row in self.rows)

    def blank_out(self, characters: str) -> None:
        self.rows = _trimmed(row.translate(_blanks(characters)) for row in self.rows)

    def styles(self, index: int) -> list[Style]:
        """One style for each character of a row."""
        # tmux carries a style over from row to row. Agents restyle at their borders, so one row back is enough.
        style = Style()
        for codes in _SGR.findall(self._raw[index - 1] if index else "")[-50:]:
            style = _restyled(style, codes)
        styles: list[Style] = []
        for position, piece in enumerate(_SGR.split(self._raw[index], maxsplit=2 * MAX_ROW_CHARS)):
            if position % 2:
                style = _restyled(style, piece)
            else:
                styles += [style] * len(_plain(piece)[:MAX_ROW_CHARS])
        return styles


@lru_cache(maxsize=16)
def _blanks(characters: str) -> dict[int, str]:
    return dict.fromkeys(map(ord, characters), " ")


def _trimmed(rows: Iterable[str]) -> list[str]:
    trimmed = [row.rstrip() for row in rows]
    while trimmed and not trimmed[-1]:
        trimmed.pop()
    return trimmed


def cells(text: str) -> int:
    """The columns that this text takes in a terminal."""
    return len(text) + sum(_cell_width(character) - 1 for character in _MAYBE_UNEVEN.findall(text))


def _cell_width(character: str) -> int:
    if unicodedata.combining(character):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def _first_cells(row: str, count: int) -> str:
    for match in _MAYBE_UNEVEN.finditer(row):
        if match.start() >= count:
            break
        count -= _cell_width(match[0]) - 1
    return row[:count]


def _plain(text: str) -> str:
    return _INVISIBLE.sub("", strip_escapes(text)).replace("\xa0", " ")


@lru_cache(maxsize=1024)
def _restyled(style: Style, sequence: str) -> Style:
    dim, foreground, background = style
    codes = sequence.split(";")[:32]
    while codes:
        code = codes.pop(0)
        if code in ("38", "48", "58"):
            length = 2 if codes[:1] == ["5"] else 4
            code, codes = ":".join([code, *codes[:length]]), codes[length:]
        if code in ("", "0"):
            dim, foreground, background = Style()
        elif code in ("2", "22"):
            dim = code == "2"
        elif len(code) > 1 and code[0] in "39":
            foreground = None if code == "39" else code
        elif code.startswith("10") or (len(code) > 1 and code[0] == "4" and code[1] != ":"):
            background = None if code == "49" else code
    return Style(dim, foreground, background)

"""A few lines of text being typed. Keys reach it in order, with no focus that could lag behind them."""

import re

from watcher.text import printable, strip_escapes

MAX_CHARS = 20_000
_LAST_WORD = re.compile(r"\S*\s*\Z")


class Editor:
    def __init__(self) -> None:
        self.before = self.after = ""
        """Of the caret."""

    @property
    def text(self) -> str:
        return self.before + self.after

    def insert(self, text: str) -> bool:
        """False, with nothing inserted, if it would be too long."""
        fits = len(self.text) + len(text) <= MAX_CHARS
        if fits:
            self.before += printable(strip_escapes(text).replace("\r\n", "\n").replace("\r", "\n"))
        return fits

    def edit(self, key: str) -> None:
        before, after = self.before, self.after
        match key:
            case "left" | "ctrl+b":
                self.before, self.after = before[:-1], before[-1:] + after
            case "right" | "ctrl+f":
                self.before, self.after = before + after[:1], after[1:]
            case "home" | "ctrl+a":
                self.before, self.after = "", self.text
            case "end" | "ctrl+e":
                self.before, self.after = self.text, ""
            case "backspace":
                self.before = before[:-1]
            case "delete" | "ctrl+d":
                self.after = after[1:]
            case "ctrl+w":
                self.before = before[:-200] + _LAST_WORD.sub("", before[-200:], count=1)
            case "ctrl+u":
                self.before = ""
            case "ctrl+k":
                self.after = ""

"""Keeping text from panes, prompts and reports harmless."""

import re
from collections.abc import Collection

from policy.wording import and_more, cut

DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan", "d": "bold"}
"""By the first character of a line."""
MARKS = {"pass": "✓", "fail": "✗", "unknown": "?"}
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ESCAPE = re.compile(r"\x1b(?:\[[0-9;:?]*[A-Za-z]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")


def strip_escapes(text: str) -> str:
    return _ESCAPE.sub("", text)


def has_controls(text: str) -> bool:
    """Anything that a terminal could take for a key or a command. Tab and newline are text."""
    return _CONTROLS.search(text) is not None


def printable(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text)


def one_line(text: str, limit: int = 200) -> str:
    return cut(printable(" ".join(text[: 20 * limit].split())), limit)


def name_some(paths: Collection[str], most: int = 5) -> str:
    return ", ".join(sorted(paths)[:most]) + and_more(len(paths), most)


def brief_duration(seconds: float) -> str:
    unit, size = next((pair for pair in (("d", 86400), ("h", 3600), ("m", 60)) if seconds >= pair[1]), ("s", 1))
    return f"{max(int(seconds // size), 0)}{unit}"

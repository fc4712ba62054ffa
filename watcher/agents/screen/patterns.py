"""The profiles' regular expressions. RE2 runs them in linear time, so no rule and no screen can hang the watcher."""

from functools import cache
from typing import Any

import re2  # type: ignore[import-untyped]


@cache
def _compiled(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True  # Named groups still capture; without groups RE2 stays on its fastest path.
    return re2.compile(f"(?m){pattern}".encode(), options)


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def fault(pattern: str) -> str | None:
    """Why this is not a valid pattern, if it is not."""
    try:
        _compiled(pattern)
        _compiled(_greedy(pattern))
    except re2.error as error:
        return _text(error.args[0]) if isinstance(error.args[0], bytes) else str(error)
    return None


def found(pattern: str | None, text: str) -> bool:
    return pattern is not None and (not pattern or _compiled(pattern).search(_bytes(text)) is not None)


def _greedy(pattern: str) -> str:
    return rf"\A(?s:.*)(?:{pattern})"


def before_first(pattern: str | None, text: str) -> str | None:
    data = _bytes(text)
    match = _compiled(pattern).search(data) if pattern is not None else None
    return _text(data[: match.start()]) if match else None


def last_row(pattern: str | None, text: str) -> int | None:
    """The index of the row on which the last match ends."""
    data = _bytes(text)
    match = _compiled(_greedy(pattern)).search(data) if pattern is not None else None
    return data.count(b"\n", 0, match.end()) if match else None


def without_first(pattern: str | None, text: str) -> str:
    data = _bytes(text)
    match = _compiled(pattern).search(data) if pattern is not None else None
    return _text(data[: match.start()] + data[match.end() :]) if match else text


def names(pattern: str, text: str, limit: int = 20) -> list[str]:
    """What the group `name` holds in the first few matches."""
    if "<name>" not in pattern:
        return []
    matches = zip(range(limit), _compiled(pattern).finditer(_bytes(text)), strict=False)
    return [_text(name) for _, match in matches if (name := match.groupdict().get(b"name"))]

"""Reading a stored JSON file, and asking it for its format."""

from pathlib import Path
from typing import TypeVar

import msgspec

from policy.jobs.record import FORMAT, why_format_is_too_new

T = TypeVar("T")


class _Versioned(msgspec.Struct):
    format: int = FORMAT


def why_too_new(data: bytes, path: object) -> str | None:
    """Asked apart from the rest, which a newer format may have changed. Raises ValueError."""
    return why_format_is_too_new(msgspec.json.decode(data, type=_Versioned).format, path)


def read_if_sound(path: Path, shape: type[T]) -> T | None:
    """For a file that we can do without: None if it is missing, unreadable or damaged."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=shape)
    except (OSError, ValueError, RecursionError):
        return None

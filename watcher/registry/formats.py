"""Asking a stored JSON file for its format."""

import msgspec

from policy.jobs.record import FORMAT, why_format_is_too_new


class _Versioned(msgspec.Struct):
    format: int = FORMAT


def why_too_new(data: bytes, path: object) -> str | None:
    """Asked apart from the rest, which a newer format may have changed. Raises ValueError."""
    return why_format_is_too_new(msgspec.json.decode(data, type=_Versioned).format, path)

"""Every stored file names its format. A newer one is refused by name, and never rewritten."""

import msgspec

from policy.jobs.record import FORMAT


class _Versioned(msgspec.Struct):
    format: int = FORMAT


def why_too_new(data: bytes, path: object) -> str | None:
    """Asked apart from the rest, which a newer format may have changed. Raises ValueError."""
    found = msgspec.json.decode(data, type=_Versioned).format
    return f"{path} has format {found}, and this release reads {FORMAT}. Upgrade panewatch." if found > FORMAT else None

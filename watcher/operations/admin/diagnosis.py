"""One line of what `doctor` finds."""

from typing import Literal

from msgspec import Struct


class Diagnosis(Struct, frozen=True):
    name: str
    result: Literal["ok", "warn", "fail"]
    detail: str
    mend: str | None = None
    """None when all is well, or `detail` already says what to do."""

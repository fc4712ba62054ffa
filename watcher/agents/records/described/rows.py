"""Testing a row of a record against a profile's rule, and taking values out of it."""

from collections.abc import Iterable, Iterator
from datetime import datetime

import msgspec

from watcher.agents.profile import RowRule

_LARGEST_SECONDS = 1e11
"""As milliseconds this is in 1973, and as seconds it is 3,000 years away."""


def rule_for(rules: Iterable[RowRule], row: object) -> RowRule | None:
    return next((r for r in rules if fits(r.when, row) and not (r.unless and fits(r.unless, row))), None)


def fits(wanted: object, value: object) -> bool:
    """Where the row has a list, one of its items must fit."""
    if isinstance(wanted, bool):
        return bool(value) == wanted
    if isinstance(wanted, list):
        return any(fits(alternative, value) for alternative in wanted)
    if isinstance(value, list):
        return any(fits(wanted, item) for item in value)
    if isinstance(wanted, dict):
        fields = value if isinstance(value, dict) else {}
        return all(fits(part, fields.get(key)) for key, part in wanted.items())
    return wanted == value


def text_at(path: str | None, row: object) -> str:
    """One line for each value. Text that stands in the place of a list of parts counts as that list's."""
    return "\n".join(map(str, _values(path.split("."), row))) if path else ""


def parts_at(paths: Iterable[str], row: object) -> dict[str, object]:
    """What stands at each path, by its last name. An object gives its own fields."""
    parts: dict[str, object] = {}
    for path in paths:
        value = row
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        parts |= value if isinstance(value, dict) else {key: value}
    return parts


def time_at(path: str, row: object) -> float:
    value = next(_values(path.split("."), row), None)
    if isinstance(value, int | float):
        return value / 1000 if value > _LARGEST_SECONDS else value
    try:
        return msgspec.convert(value, datetime).timestamp()
    except msgspec.ValidationError as error:
        raise msgspec.ValidationError(f"`{path}` is not a time") from error


def _values(keys: list[str], value: object) -> Iterator[str | float]:
    if isinstance(value, list):
        for item in value:
            yield from _values(keys, item)
    elif isinstance(value, dict):
        yield from _values(keys[1:], value.get(keys[0])) if keys else ()
    elif isinstance(value, str) or (not keys and isinstance(value, int | float)):
        yield value

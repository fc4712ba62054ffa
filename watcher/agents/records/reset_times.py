"""When a usage limit lifts, from the words in which an agent announces it."""

import re
from datetime import datetime, timedelta, timezone, tzinfo

_LEAD = r"\b(?:resets?|again|retry|continu\w+(?: automatically)?)"
_SPAN_PART = r"(\d{1,6}(?:\.\d+)?) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])"
_SPAN = re.compile(rf"{_LEAD} (?:in|after) ((?:{_SPAN_PART},? ?(?:and )?)+)", re.IGNORECASE)
_MOMENT = re.compile(
    rf"{_LEAD} (?:at |on )?"
    r"(?P<date>[a-z]{3,9} \d\d?(?:st|nd|rd|th)?(?:,? (?P<year>\d{4}))?,? (?:at )?)?"
    r"(?P<time>\d\d?(?::\d\d)? ?[ap]m\b|\d\d?:\d\d\b)"
    r"(?: \((?P<place>[\w/+-]+)\)| (?:GMT|UTC)(?P<offset>[+-]\d\d?(?::\d\d)?)| (?P<letters>(?-i:UTC|[A-Z]{2,3}T))\b)?",
    re.IGNORECASE,
)
_SECONDS_IN = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_HOURS_EAST = {
    "UTC": 0, "GMT": 0, "AST": -4, "ADT": -3, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5,
    "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10,
}  # fmt: skip
"""The zones that American English gives letters to. It writes any other as an offset from GMT."""
_ROUNDING = timedelta(minutes=1)
"""Seconds are left out, so a reset that is close can read as just past."""


def reset_time(text: str, said_at: float, zone: str | None = None) -> float | None:
    """The wall time of the reset that `text` names, or None.

    `said_at` is when the agent said it. `zone` is its `TZ`, for a time that names none; without it, ours is used.
    """
    words = " ".join(text.split())
    if span := _SPAN.search(words):
        parts = re.findall(_SPAN_PART, span[1].lower())
        return said_at + sum(float(count) * _SECONDS_IN[unit[0]] for count, unit in parts)
    moment = _MOMENT.search(words)
    try:
        return _next_occurrence(moment, said_at, zone) if moment else None
    except (ValueError, OverflowError, OSError):  # no such date, hour or zone
        return None


def _next_occurrence(moment: re.Match[str], said_at: float, agents_zone: str | None) -> float | None:
    from dateutil.parser import parse
    from dateutil.relativedelta import relativedelta

    zone = _zone(moment, agents_zone)
    if zone is None:
        return None
    said = datetime.fromtimestamp(said_at, zone)
    midnight = said.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    reset = parse(f"{moment['date'] or ''}{moment['time']}", default=midnight)
    if not moment["date"] and reset < said - _ROUNDING:
        reset += relativedelta(days=1)
    elif not moment["year"] and reset < said - relativedelta(months=6):
        reset += relativedelta(years=1)
    return reset.timestamp()


def _zone(moment: re.Match[str], agents_zone: str | None) -> tzinfo | None:
    from dateutil.tz import gettz

    if offset := moment["offset"]:
        hours, _, minutes = offset[1:].partition(":")
        size = timedelta(hours=int(hours), minutes=int(minutes or 0))
        return timezone(size if offset[0] == "+" else -size)
    if letters := moment["letters"]:
        return timezone(timedelta(hours=_HOURS_EAST[letters])) if letters in _HOURS_EAST else None
    if place := moment["place"]:
        return None if place.startswith("/") else gettz(place)  # it would open a path as a zone file
    return gettz(agents_zone or None)

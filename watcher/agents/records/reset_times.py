"""When a usage limit lifts, from the words in which an agent announces it."""

import re
from datetime import datetime, timedelta, timezone, tzinfo

_LEAD = r"\b(?:resets?|renews?|again|retry|regain access|continu\w+(?: automatically)?)"
_SPAN_PART = r"(\d{1,6}(?:\.\d+)?) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])"
_SPAN = re.compile(rf"{_LEAD} (?:in|after):? (?:about |~)?((?:{_SPAN_PART},? ?(?:and )?)+)", re.IGNORECASE)
_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_NTH = r"\d\d?(?:st|nd|rd|th)?\b(?!:)"
_DATE = rf"\d{{4}}-\d\d-\d\d|(?:{_MONTH} {_NTH}|{_NTH} {_MONTH})(?:,? \d{{4}})?"
_DAY = rf"(?:(?:{_WEEKDAY},? )?(?:{_DATE})|{_WEEKDAY}|today|tomorrow)"
_MOMENT = re.compile(
    rf"{_LEAD}:? (?:at |on )?(?:(?P<before>{_DAY})(?:,? at |,? (?=\d|mid|noon)|T|\b))?"
    r"(?P<time>\d\d?(?::\d\d){0,2} ?[ap]\.?m\b\.?|\d\d?(?::\d\d){1,2}(?:\.\d+)?(?!\d)|midnight|noon)?"
    r"(?: \((?P<place>[\w/+-]+)\)|(?: GMT| UTC| ?)(?P<offset>[+-]\d\d?(?::?\d\d)?)\b"
    r"| ?(?P<letters>(?-i:UTC|Z|[A-Z]{2,3}T))\b)?"
    rf"(?: (?:on )?(?P<after>{_DAY})\b)?",
    re.IGNORECASE,
)
_SECONDS_IN = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_HOURS_EAST = {
    "Z": 0, "UTC": 0, "GMT": 0, "AST": -4, "ADT": -3, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5,
    "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10,
}  # fmt: skip
"""The zones that American English gives letters to. It writes any other as an offset from GMT."""
_HOURS_BY_NAME = {"midnight": "0:00", "noon": "12:00"}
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
    moment = next((found for found in _MOMENT.finditer(words) if found["time"] or found["before"]), None)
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
    day, hour = (moment["before"] or moment["after"] or "").lower(), (moment["time"] or "midnight").lower()
    if day.startswith(("today", "tomorrow")):
        midnight, day = midnight + relativedelta(days=day.startswith("tomorrow")), ""
    day = re.sub(rf"^{_WEEKDAY}", lambda name: name[0][:3], day)
    reset = parse(day + " " + _HOURS_BY_NAME.get(hour, hour), default=midnight)
    if not re.search(r"\d", day) and reset < said - _ROUNDING:
        reset += relativedelta(days=7 if day else 1)
    elif not re.search(r"\d{4}", day) and reset < said - relativedelta(months=6):
        reset += relativedelta(years=1)
    return reset.timestamp()


def _zone(moment: re.Match[str], agents_zone: str | None) -> tzinfo | None:
    from dateutil.tz import gettz

    if offset := moment["offset"]:
        hours, _, minutes = re.sub(r"(?<=\d)(\d\d)$", r":\1", offset[1:]).partition(":")
        size = timedelta(hours=int(hours), minutes=int(minutes or 0))
        return timezone(size if offset[0] == "+" else -size)
    if letters := moment["letters"]:
        return timezone(timedelta(hours=_HOURS_EAST[letters])) if letters in _HOURS_EAST else None
    if place := moment["place"]:
        return None if place.startswith("/") else gettz(place)  # it would open a path as a zone file
    return gettz(agents_zone or None)

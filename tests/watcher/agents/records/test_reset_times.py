from datetime import datetime

import pytest

from watcher.agents.records.reset_times import reset_time


def at(moment):
    return datetime.fromisoformat(moment).timestamp()


SAID = at("2026-04-08T22:00:30Z")


@pytest.mark.parametrize(
    ("text", "zone", "expected"),
    [
        ("You've hit your limit · resets 3:20am (Europe/Brussels)", "Asia/Seoul", "2026-04-09T01:20Z"),
        ("5-hour limit reached ∙ resets 11pm (UTC)", None, "2026-04-08T23:00Z"),
        ("resets 9pm (UTC)", None, "2026-04-09T21:00Z"),
        ("resets 10pm (UTC)", None, "2026-04-08T22:00Z"),
        ("resets 12am (Etc/GMT+5)", None, "2026-04-09T05:00Z"),
        ("resets Apr 10 at 7am", "Asia/Seoul", "2026-04-09T22:00Z"),
        ("resets Apr 10,\n  7:30am (America/New_York)", None, "2026-04-10T11:30Z"),
        ("resets Jan 2, 2027 at 7am (UTC)", None, "2027-01-02T07:00Z"),
        ("Upgrade to Pro, or try again at 3:20 PM.", "America/Los_Angeles", "2026-04-08T22:20Z"),
        ("or try again at Apr 10th, 2026 3:20 PM.", "UTC", "2026-04-10T15:20Z"),
        ("Try again at 3:20 PM.", "JST-9", "2026-04-09T06:20Z"),
        ("or try again in 2 hours 5 minutes.", None, "2026-04-09T00:05:30Z"),
        ("try again in 4 days, 1 hour and 1 minute", None, "2026-04-12T23:01:30Z"),
        ("Your quota will reset after 1h2m30s.", None, "2026-04-08T23:03Z"),
        ("Access resets at 3:20\u202fPM PDT.", "Asia/Seoul", "2026-04-08T22:20Z"),
        ("Access resets at 3:20 AM GMT+2.", None, "2026-04-09T01:20Z"),
        ("Access resets at 9:00 PM GMT-3:30.", None, "2026-04-09T00:30Z"),
        ("Access resets at 23:15 UTC.", "Asia/Seoul", "2026-04-08T23:15Z"),
        ("You've hit your weekly limit · resets Mon 12:00am", "UTC", "2026-04-13T00:00Z"),
        ("resets Mon 12:00am (Asia/Seoul)", "UTC", "2026-04-12T15:00Z"),
        ("resets Wednesday at 9am (UTC)", None, "2026-04-15T09:00Z"),
        ("resets Wed 11pm (UTC)", None, "2026-04-08T23:00Z"),
        ("resets Fri, Apr 17, 7am (UTC)", None, "2026-04-17T07:00Z"),
        ("resets 7am on Tues", "UTC", "2026-04-14T07:00Z"),
        ("resets 14:30 on 12 Apr", "UTC", "2026-04-12T14:30Z"),
        ("resets tomorrow at 11 p.m.", "UTC", "2026-04-09T23:00Z"),
        ("resets at midnight UTC", "Asia/Seoul", "2026-04-09T00:00Z"),
        ("resets Apr 10 (UTC)", None, "2026-04-10T00:00Z"),
        ("You will regain access on 2026-04-09 at 03:00 UTC.", "Asia/Seoul", "2026-04-09T03:00Z"),
        ("Your limit will reset at 2026-04-09 08:10:05", "Asia/Seoul", "2026-04-08T23:10:05Z"),
        ("resets at 2026-04-09T01:00:00Z", "Asia/Seoul", "2026-04-09T01:00Z"),
        ("resets at 2026-04-09T10:00:00+09:00", "UTC", "2026-04-09T01:00Z"),
        ("Try again later. It resets in about 3 hours.", None, "2026-04-09T01:00:30Z"),
    ],
)
def test_each_agents_wording_gives_the_reset(text, zone, expected):
    assert reset_time(text, SAID, zone) == at(expected)


def test_a_date_with_no_year_may_be_next_years():
    assert reset_time("resets Jan 2 at 7am (UTC)", at("2026-12-30T10:00Z")) == at("2027-01-02T07:00Z")


def test_tomorrow_is_by_the_clock_on_the_night_that_it_changes():
    assert reset_time("resets 9am (Europe/Brussels)", at("2026-03-28T20:00Z")) == at("2026-03-29T07:00Z")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Credit balance is too low",
        "Try again later.",
        "try again in 500ms",
        "resets 3am (Mars/Olympus)",
        "resets 3am (/etc/localtime)",
        "resets at 3:20 PM XYZT",
        "resets 27:90",
        "resets monthly",
        "resets Feb 31 at 7am",
        "resets at 3:20 PM GMT+99",
    ],
)
def test_no_time_is_guessed(text):
    assert reset_time(text, SAID, "UTC") is None

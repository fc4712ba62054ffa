import shlex

import pytest

from tests.broker import summary_of
from watcher.backplane.mqtt import topics, wire
from watcher.backplane.mqtt.roster import MAX_UNVERIFIED, SILENT_SECONDS, Roster
from watcher.clock import timestamp

KEY, NOW, HOUR = b"k" * 32, 1_800_000_000.0, 3600


@pytest.fixture
def roster():
    return Roster(lambda host: [KEY])


def hear(roster, at, signed_at=None, waited=0, key=KEY, **changes):
    roster.take(*summary_of("a", key, signed_at or at, **changes), waited, at)
    return only(roster, at)


def only(roster, at):
    (host,) = roster.hosts(at)
    return host


def will(roster, connection, key=KEY):
    fields = {"event": "lost", "host": "a", "watcher_id": "w1", "connection": connection, "timestamp": timestamp(NOW)}
    roster.take(topics.will("a", "w1"), wire.signed(key, fields), 0, NOW)


def test_a_host_that_says_nothing_goes_silent_and_its_durations_stop(roster):
    assert hear(roster, NOW).status == "live"
    assert only(roster, NOW + 5).panes[0].for_seconds == 65
    later = only(roster, NOW + SILENT_SECONDS + 1)
    assert (later.status, later.silent, later.panes[0].for_seconds) == ("silent", True, 60)


@pytest.mark.parametrize("skew", [0, HOUR, -HOUR])
def test_a_summary_that_lay_long_at_the_broker_is_silent_whatever_its_clock_said(roster, skew):
    host = hear(roster, NOW, NOW - HOUR + skew, waited=HOUR)
    assert host.status == "silent" and "1h ago" in host.note


@pytest.mark.parametrize(("skew", "word"), [(HOUR, "ahead"), (-HOUR, "behind")])
def test_a_wrong_clock_is_unsure_until_the_host_keeps_pace(roster, skew, word):
    assert hear(roster, NOW, NOW + skew).status == "unsure"
    host = hear(roster, NOW + 10, NOW + 10 + skew)
    assert (host.status, host.note, host.panes[0].for_seconds) == ("live", f"its clock is 1h {word}", 60)


def test_a_busy_host_with_a_wrong_clock_becomes_live_too(roster):
    assert [hear(roster, NOW + second, NOW + second - HOUR).status for second in range(12)][-1] == "live"


def test_old_summaries_sent_again_in_a_burst_stay_unsure(roster):
    assert {hear(roster, NOW + step / 100, NOW - HOUR + step).status for step in range(30)} == {"unsure"}


def test_a_replay_neither_refreshes_a_host_nor_takes_it_back(roster):
    hear(roster, NOW - 10, panes=1, connection="c0")
    hear(roster, NOW, panes=2)
    for signed_at, connection in ((NOW, "c1"), (NOW - 5, "c1"), (NOW - 10, "c0")):
        host = hear(roster, NOW + 60, signed_at, connection=connection)
        assert (host.status, len(host.panes)) == ("silent", 2)


def test_a_watcher_that_starts_again_with_its_clock_set_right_is_heard(roster):
    hear(roster, NOW, NOW + HOUR)
    will(roster, "c1")
    assert hear(roster, NOW + 5, connection="c2").status == "live"


def test_only_its_own_signed_will_ends_a_connection(roster):
    hear(roster, NOW)
    will(roster, "c0")
    will(roster, "c1", key=b"x" * 32)
    roster.take(topics.summary("a", "w1"), b"", None, NOW)
    assert only(roster, NOW).status == "live"
    will(roster, "c1")
    assert only(roster, NOW).status == "silent"
    roster.take(topics.summary("a", "w1"), b"", None, NOW)
    assert roster.hosts(NOW) == ()


@pytest.mark.parametrize("change", [{"key": b"x" * 32}, {"format": 2}, {"event": "completed"}, {"watcher_id": "w2"}])
def test_what_does_not_verify_shows_nothing_and_displaces_nothing(roster, change):
    host = hear(roster, NOW, **change)
    assert (host.status, host.panes, host.needs, host.ssh) == ("unverified", (), (), None)
    hear(roster, NOW + 1)
    assert len(hear(roster, NOW + 2, panes=5, **change).panes) == 1


def test_strangers_cannot_crowd_a_real_host_out(roster):
    for number in range(2 * MAX_UNVERIFIED):
        roster.take(topics.summary(f"0{number}", "w"), b"[" * 5000, None, NOW)
    roster.take(*summary_of("a", KEY, NOW), 0, NOW)
    assert (roster.hosts(NOW)[0].name, len(roster.hosts(NOW))) == ("a", MAX_UNVERIFIED + 1)


def test_a_hosts_words_stay_arguments_of_ssh(roster):
    host = hear(roster, NOW, ssh="-v; $(date)", command=["/my bin/panewatch"])
    assert shlex.split(host.ssh) == ["ssh", "-t", "--", "-v; $(date)", "'/my bin/panewatch' console"]

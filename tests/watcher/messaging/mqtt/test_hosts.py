import shlex

import pytest

from shadow.journal import timestamp
from tests.support.broker import summary_of
from watcher.messaging.mqtt import topics, wire
from watcher.messaging.mqtt.hosts import MAX_UNVERIFIED, SILENT_SECONDS, HostTable

KEY, NOW, HOUR = b"k" * 32, 1_800_000_000.0, 3600


@pytest.fixture
def host_table():
    return HostTable(lambda host: [KEY])


def hear(host_table, at, signed_at=None, waited=0, key=KEY, **changes):
    host_table.take(*summary_of("a", key, signed_at or at, **changes), waited, at)
    return only(host_table, at)


def only(host_table, at):
    (host,) = host_table.hosts(at)
    return host


def will(host_table, connection, key=KEY):
    fields = {"event": "lost", "host": "a", "watcher_id": "w1", "connection": connection, "timestamp": timestamp(NOW)}
    host_table.take(topics.will("a", "w1"), wire.signed(key, fields), 0, NOW)


def test_a_host_that_says_nothing_goes_silent_and_its_durations_stop(host_table):
    assert hear(host_table, NOW).status == "live"
    assert only(host_table, NOW + 5).panes[0].for_seconds == 65
    later = only(host_table, NOW + SILENT_SECONDS + 1)
    assert (later.status, later.silent, later.panes[0].for_seconds) == ("silent", True, 60)


@pytest.mark.parametrize("skew", [0, HOUR, -HOUR])
def test_a_summary_that_lay_long_at_the_broker_is_silent_whatever_its_clock_said(host_table, skew):
    host = hear(host_table, NOW, NOW - HOUR + skew, waited=HOUR)
    assert host.status == "silent" and "1h ago" in host.note


@pytest.mark.parametrize(("skew", "word"), [(HOUR, "ahead"), (-HOUR, "behind")])
def test_a_wrong_clock_is_unsure_until_the_host_keeps_pace(host_table, skew, word):
    assert hear(host_table, NOW, NOW + skew).status == "unsure"
    host = hear(host_table, NOW + 10, NOW + 10 + skew)
    assert (host.status, host.note, host.panes[0].for_seconds) == ("live", f"its clock is 1h {word}", 60)


def test_a_busy_host_with_a_wrong_clock_becomes_live_too(host_table):
    assert [hear(host_table, NOW + second, NOW + second - HOUR).status for second in range(12)][-1] == "live"


def test_old_summaries_sent_again_in_a_burst_stay_unsure(host_table):
    assert {hear(host_table, NOW + step / 100, NOW - HOUR + step).status for step in range(30)} == {"unsure"}


def test_a_replay_neither_refreshes_a_host_nor_takes_it_back(host_table):
    hear(host_table, NOW - 10, panes=1, connection="c0")
    hear(host_table, NOW, panes=2)
    for signed_at, connection in ((NOW, "c1"), (NOW - 5, "c1"), (NOW - 10, "c0")):
        host = hear(host_table, NOW + 60, signed_at, connection=connection)
        assert (host.status, len(host.panes)) == ("silent", 2)


def test_a_watcher_that_starts_again_with_its_clock_set_right_is_heard(host_table):
    hear(host_table, NOW, NOW + HOUR)
    will(host_table, "c1")
    assert hear(host_table, NOW + 5, connection="c2").status == "live"


def test_only_its_own_signed_will_ends_a_connection(host_table):
    hear(host_table, NOW)
    will(host_table, "c0")
    will(host_table, "c1", key=b"x" * 32)
    host_table.take(topics.summary("a", "w1"), b"", None, NOW)
    assert only(host_table, NOW).status == "live"
    will(host_table, "c1")
    assert only(host_table, NOW).status == "silent"
    host_table.take(topics.summary("a", "w1"), b"", None, NOW)
    assert host_table.hosts(NOW) == ()


@pytest.mark.parametrize("change", [{"key": b"x" * 32}, {"format": 2}, {"event": "completed"}, {"watcher_id": "w2"}])
def test_what_does_not_verify_shows_nothing_and_displaces_nothing(host_table, change):
    host = hear(host_table, NOW, **change)
    assert (host.status, host.panes, host.needs, host.ssh) == ("unverified", (), (), None)
    hear(host_table, NOW + 1)
    assert len(hear(host_table, NOW + 2, panes=5, **change).panes) == 1


def test_strangers_cannot_crowd_a_real_host_out(host_table):
    for number in range(2 * MAX_UNVERIFIED):
        host_table.take(topics.summary(f"0{number}", "w"), b"[" * 5000, None, NOW)
    host_table.take(*summary_of("a", KEY, NOW), 0, NOW)
    assert (host_table.hosts(NOW)[0].name, len(host_table.hosts(NOW))) == ("a", MAX_UNVERIFIED + 1)


def test_a_hosts_words_stay_arguments_of_ssh(host_table):
    host = hear(host_table, NOW, ssh="-v; $(date)", command=["/my bin/panewatch"])
    assert shlex.split(host.ssh) == ["ssh", "-t", "--", "-v; $(date)", "'/my bin/panewatch' console"]

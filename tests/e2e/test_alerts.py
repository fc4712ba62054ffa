"""Alerts, from a real watcher to a real HTTP server, command and attached client."""

import json

import pytest

from tests.support.bed import PATIENCE_SECONDS, until
from tests.support.inbox import SECRET, Inbox
from tests.support.person import Person

DIALOG = "Run rm -rf private-folder? #(true) %H"


class Desk:
    """A watcher whose alerts go to a command, and a spare pane that marks the end of a test's alerts."""

    def __init__(self, bed, settings="", flags=()):
        self.bed, self._flags = bed, flags
        self._alerts = bed.log_alerts("idle_seconds = 0.2", settings)
        self.agent, self._marker = bed.puppet(), bed.puppet()
        self.watcher = bed.watch(*flags)

    @property
    def alerts(self):
        return self._alerts()

    def show(self, state, text=""):
        self.agent.show(state, text)
        self.bed.await_seen(self.agent.pane, state)

    def end_turn(self):
        before = self.bed.events(None).count("turn_ended")
        self.show("idle")
        until(lambda: self.bed.events(None).count("turn_ended") > before, "the turn's end")

    def restart(self):
        self.bed.ticks(1)
        self.watcher.terminate()
        self.watcher.wait()
        self.watcher = self.bed.watch(*self._flags)

    def all_events(self):
        """A sink gets its alerts in order, so none can follow the marker's."""
        self.bed.ticks(1)
        self._marker.show("blocked", "The end?")
        until(lambda: self.alerts and self.alerts[-1]["pane"] == self._marker.pane, "the marker's alert")
        return [alert["event"] for alert in self.alerts[:-1]]


def test_a_dialog_opens_on_a_pane_that_has_no_job(bed):
    """One alert; `approve` works."""
    inbox, person = Inbox(bed.stack), Person(bed)
    desk = Desk(bed, f'urls = ["{inbox.url}"]')
    desk.show("blocked", DIALOG)
    person.sees(f"asks for permission (permission: {DIALOG})")
    assert inbox.receives(1)["title"] == "generic in 0:1.0 asks for permission"
    until(lambda: desk.alerts)
    desk.restart()
    bed.run("approve", desk.agent.pane, "--dialog", desk.alerts[0]["dialog_id"])
    assert desk.agent.answers == ["y"]
    assert desk.all_events() == ["blocked"]
    assert inbox.receives(2)["title"] == "generic in 0:2.0 asks for permission"
    assert "private-folder" not in json.dumps([inbox.posts, desk.alerts])


def test_the_same_dialog_again_is_another_alert_and_screen_text_goes_out_when_asked_for(bed):
    inbox = Inbox(bed.stack)
    desk = Desk(bed, f'urls = ["{inbox.url}"]\nscreen_text = true')
    for state in ("blocked", "working", "blocked"):
        desk.show(state, DIALOG)
    desk.end_turn()
    assert desk.all_events() == ["blocked", "blocked", "turn_ended"]
    assert DIALOG in desk.alerts[0]["detail"] and DIALOG in inbox.receives(1)["message"]


def test_a_job_alerts_once_for_its_dialog_and_once_for_its_end_and_the_next_turn_is_news(bed):
    desk = Desk(bed)
    job = desk.agent.dispatch()
    desk.show("blocked", DIALOG)
    bed.await_need(job, "blocked")
    bed.run("approve", desk.agent.pane)
    desk.agent.panewatch("event", "completed", desk.agent.work_dir(job), "--detail", "private words")
    until(lambda: "completed" in bed.events(job))
    desk.restart()
    desk.end_turn()
    desk.show("working")
    desk.end_turn()
    assert desk.all_events() == ["blocked", "completed", "turn_ended"]
    assert [alert["job_id"] for alert in desk.alerts[:3]] == [job, job, None]
    assert "private" not in json.dumps(desk.alerts)


def test_a_candidate_needs_a_person_once_and_accepting_it_is_no_news(bed):
    desk = Desk(bed)
    job = desk.agent.dispatch()
    desk.agent.finish(job)
    bed.await_need(job, "awaits_accept")
    bed.run("accept", job)
    until(lambda: "completed" in bed.events(job))
    desk.show("working")
    desk.end_turn()
    assert desk.all_events() == ["needs_person", "turn_ended"]
    assert desk.alerts[0]["next"] == f"panewatch accept {job}"


def test_a_dialog_answered_by_hand_that_still_holds_the_job_is_not_silent(bed):
    desk = Desk(bed, flags=["--commit"])
    job = desk.agent.dispatch()
    desk.show("blocked", DIALOG)
    bed.await_need(job, "blocked")
    desk.agent.finish(job)
    until(lambda: len(desk.alerts) == 2)
    bed.run("approve", desk.agent.pane, "--already-answered")
    until(lambda: "completed" in bed.events(job))
    assert desk.all_events() == ["blocked", "needs_person", "completed"]
    assert "private-folder" not in json.dumps(desk.alerts)


def test_there_is_no_alert_for_the_pane_that_the_person_is_looking_at(bed):
    desk = Desk(bed)
    Person(bed, desk.agent.pane)
    desk.show("blocked", DIALOG)
    desk.end_turn()
    assert desk.all_events() == []


def test_only_the_chosen_events_alert_and_apprise_is_not_loaded_without_a_url(bed):
    bed.env["PYTHONPROFILEIMPORTTIME"] = "1"
    desk = Desk(bed, 'events = ["blocked"]')
    desk.show("working")
    desk.end_turn()
    assert desk.all_events() == []
    log = bed.watcher_log.read_text()
    assert "watcher.alerts.sinks" in log and "apprise" not in log


def test_a_dead_sink_delays_nothing_and_no_secret_is_logged(bed):
    stalled, refusing, good = Inbox(bed.stack, stalls=True), Inbox(bed.stack, status=500), Inbox(bed.stack)
    urls = json.dumps([stalled.url, refusing.url, f"nosuch://{SECRET}", SECRET, good.url])
    desk = Desk(bed, f"urls = {urls}")
    desk.show("blocked", DIALOG)
    assert desk.all_events() == ["blocked"]
    good.receives(2)
    stalled.receives(1)
    lost = ["url 2 (json) was lost", "url 3 (nosuch) was lost", "url 4 was lost"]
    until(lambda: all(words in bed.watcher_log.read_text() for words in lost), bed.watcher_log.read_text)
    bed.run("watch", "--stop")
    assert desk.watcher.wait(PATIENCE_SECONDS) == 0 and len(stalled.posts) == 1
    assert SECRET not in bed.watcher_log.read_text()


@pytest.mark.parametrize(
    "setting", [f'urls = "{SECRET}"', f'url = ["{SECRET}"]', f'urls = ["{SECRET}]', "events = ['x']"]
)
def test_a_mistake_in_the_table_is_named_without_its_secret(bed, setting):
    bed.configure(f"[alerts]\n{setting}")
    error = bed.run("watch", code=2).stderr
    assert "config.toml" in error and SECRET not in error

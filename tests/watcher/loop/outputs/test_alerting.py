"""Alerts of real jobs and panes, with the test in the place of the loop."""

import json
from dataclasses import replace

import pytest

from policy.gate.watch_state import Timing
from tests.support.bed import until
from tests.support.person import Person
from watcher.config import Config
from watcher.config.alerts import Alerts
from watcher.loop.outputs.alerting import SECOND_LOOK_SECONDS, Alerting
from watcher.loop.panes.table import PaneTable
from watcher.registry.state import Snapshot


class DeadBroker:
    """Takes nothing, so that every notification is offered again at every tick."""

    def offer(self, job):
        pass

    def announce(self, event):
        pass


class Loop:
    def __init__(self, bed, context=None):
        self.bed, self.context, self._log = bed, context or bed.context, bed.folder / "alerts.jsonl"
        self._log.touch()
        config = Config(alerts=Alerts(message=False, command=f"cat >> {self._log}"))
        self._alerting = Alerting(self.context, config, DeadBroker())
        self._board = PaneTable(self.context, self._alerting.announce, idle_seconds=1)

    def tick(self, *job_ids, seconds_on=0):
        now = self.context.clock.now().after(seconds_on)
        for job_id in job_ids:
            self._alerting.offer(self.bed.job(job_id))
        self._board.update(self.bed.context.observer().poll({}), {}, now)
        fixed = {
            "pid": 1,
            "completes_all": False,
            "timing": Timing(1, 1),
            "address": self.context.address,
            "trouble": None,
        }
        self._alerting.after_tick(Snapshot(written=now, panes=self._board.rows, jobs={}, **fixed), 0)
        return self

    def alerts(self, count):
        until(lambda: self._log.read_text().count("\n") >= count)
        self._alerting.close()
        return [json.loads(line)["event"] for line in self._log.read_text().splitlines()]


def report(agent, job, event):
    assert agent.panewatch("event", event, agent.work_dir(job))["returncode"] == 0


def test_a_notification_that_is_delivered_again_even_after_a_restart_is_one_alert(bed):
    agent = bed.puppet()
    job = agent.dispatch()
    report(agent, job, "permission_required")
    assert Loop(bed).tick(job).tick(job).alerts(1) == ["blocked"]
    restarted = Loop(bed).tick(job)
    report(agent, job, "error")
    assert restarted.tick(job).tick(job).alerts(2) == ["blocked", "error"]


def test_a_dialog_that_the_worker_also_reports_is_one_alert(bed):
    agent = bed.puppet()
    job = agent.dispatch()
    agent.show("blocked", "Go on?")
    report(agent, job, "permission_required")
    loop = Loop(bed).tick(job)
    report(agent, job, "completed")
    assert loop.tick(job).alerts(2) == ["blocked", "completed"]


def test_a_backlog_tells_only_what_is_still_true(bed):
    agent = bed.puppet()
    job = agent.dispatch()
    for event in ("permission_required", "completed"):
        report(agent, job, event)
    bed.root.state.mkdir(exist_ok=True)
    (bed.root.state / "alerts.json").write_text("{torn")
    assert Loop(bed).tick(job).alerts(1) == ["completed"]


def test_looking_at_a_pane_does_not_hide_the_pane_of_that_id_on_another_server(bed):
    agent = bed.puppet()
    job = agent.dispatch()
    report(agent, job, "completed")
    Person(bed, agent.pane)
    (other := bed.folder / "other.sock").symlink_to(bed.socket)
    assert Loop(bed, replace(bed.context, address=f"tmux:{other}")).tick(job).alerts(1) == ["completed"]


@pytest.mark.parametrize(("then", "alerts"), [("blocked", ["blocked"]), ("working", [])])
def test_a_dialog_left_open_by_someone_who_went_away_gets_its_alert_later(bed, then, alerts):
    agent = bed.puppet()
    agent.show("blocked", "Go on?")
    Person(bed, agent.pane)
    loop = Loop(bed).tick()
    bed.backend.focus("%0")
    agent.show(then, "Go on?")
    loop.tick(seconds_on=SECOND_LOOK_SECONDS + 1).tick(seconds_on=3 * SECOND_LOOK_SECONDS)
    assert loop.alerts(len(alerts)) == alerts

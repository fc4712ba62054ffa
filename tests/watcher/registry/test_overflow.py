from policy.jobs.record import Escalation
from policy.jobs.requests import Request
from shadow.journal import decoded
from tests.support.values import RUNNING
from watcher.context import Context
from watcher.messaging.outbox import LocalPublisher
from watcher.registry.overflow import MAX_IN_RECORD
from watcher.registry.root import Root


def test_a_record_holds_a_bounded_number_of_unsent_notifications_and_none_is_lost(tmp_path):
    engine, job_id = Context(Root(tmp_path), "").engine, RUNNING.job_id
    engine.create(RUNNING, "operator")
    for number in range(170):
        need = Escalation(("agent_exited", "long_unknown")[number % 2], "Look.", "panewatch panes")
        assert len(engine.submit(job_id, Request("observed", "watcher", 1, need=need)).job.unsent) <= MAX_IN_RECORD
    LocalPublisher(engine).offer(engine.mark_sent(job_id, 7))
    assert [line["seq"] for line in decoded(engine.root.events.lines())] == list(range(8, 171))
    assert (engine.unsent(engine.store.read(job_id)), list((tmp_path / "unsent").iterdir())) == ((), [])

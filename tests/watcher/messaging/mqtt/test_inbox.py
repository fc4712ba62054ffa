import pytest

from policy.instants import Instant
from shadow.journal import decoded
from tests.support.values import RUNNING
from watcher.context import Context
from watcher.errors import Unreachable
from watcher.messaging.envelopes import sign_event
from watcher.messaging.mqtt.inbox import LINES_PER_REASON, MAX_WAITING, RATION_SECONDS, Inbox
from watcher.registry.root import Root
from watcher.registry.workfolder import AttemptInfo

JOB = RUNNING.job_id


class StillClock:
    instant = Instant(2000.0, 0.0, "boot")

    def now(self):
        return self.instant


@pytest.fixture
def engine(tmp_path):
    engine = Context(Root(tmp_path), "", clock=StillClock()).engine
    engine.create(RUNNING, "operator")
    return engine


def inbox_of(engine, was_replaced=lambda job, at: False):
    return Inbox(engine, was_replaced, on_settled=lambda: None)


def signed(engine, name, wall=2000.0):
    attempt_info = AttemptInfo(root="", job_id=JOB, attempt_id=1, cwd="", session_env=None, require=())
    return sign_event(attempt_info, engine.keys.attempt(RUNNING, 1), name, None, wall)


def refusals(engine):
    return [(line["reason"], line.get("count")) for line in decoded(engine.root.audit.lines()) if "reason" in line]


def test_a_job_is_held_while_a_terminal_may_be_among_its_unapplied_requests(engine):
    inbox = inbox_of(engine)
    worker_messages = [inbox.bring(JOB, signed(engine, name), True) for name in ("progress", "error")]
    job, problem = inbox.drain(RUNNING, limit=1)
    assert (job.status, problem.reason, [worker_message.settled for worker_message in worker_messages]) == (
        "running",
        "spool_behind",
        [1, 0],
    )
    job, problem = inbox.drain(job, limit=1)
    assert (job.status, problem, worker_messages[1].settled) == ("error", None, True)


def test_a_request_waits_while_its_pane_cannot_be_seen(engine):
    def blind(job, at):
        raise Unreachable("tmux does not answer")

    inbox = inbox_of(engine, blind)
    worker_message = inbox.bring(JOB, signed(engine, "completed"), True)
    assert inbox.drain(RUNNING, limit=9)[1] and not worker_message.settled


def test_a_flood_at_qos_0_is_counted_not_kept_and_the_ration_is_renewed(engine):
    inbox = inbox_of(engine)
    for _ in range(MAX_WAITING + 7):
        inbox.bring("0badc0de", b"{}", windowed=False)
    inbox.bring(JOB, signed(engine, "completed"), windowed=True)
    inbox.poll(limit=9)
    assert engine.store.read(JOB).status == "completed"
    assert refusals(engine) == [("unknown_job", None)] * LINES_PER_REASON

    engine.clock.instant = engine.clock.instant.after(RATION_SECONDS)
    inbox.poll(limit=9)
    inbox.bring("0badc0de", b"{}", windowed=False)
    inbox.poll(limit=9)
    rest = [("unknown_job", MAX_WAITING - LINES_PER_REASON), ("flood", 7), ("unknown_job", None)]
    assert refusals(engine)[LINES_PER_REASON:] == rest


def test_a_repeated_terminal_is_rate_limited_too(engine):
    inbox = inbox_of(engine)
    for _ in range(50):
        inbox.bring(JOB, signed(engine, "completed"), True)
    inbox.poll(limit=50)
    assert sum(line["event"] == "ack" for line in decoded(engine.root.audit.lines())) == LINES_PER_REASON


@pytest.mark.parametrize("audit_is_broken", [False, True])
def test_junk_and_replays_cannot_hold_a_job(engine, audit_is_broken):
    if audit_is_broken:
        engine.root.audit.path.unlink()
        engine.root.audit.path.mkdir()
    inbox = inbox_of(engine)
    worker_messages = [inbox.bring(JOB, data, True) for data in [signed(engine, "progress"), b"junk"] * 100]
    job, problem = inbox.drain(RUNNING, limit=2)
    assert (job.version, problem) == (RUNNING.version + 1, None) and all(
        worker_message.settled for worker_message in worker_messages
    )

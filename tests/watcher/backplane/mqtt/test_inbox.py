import pytest

from policy.instants import Instant
from shadow.journal import decoded
from tests.values import RUNNING
from watcher.backplane.envelopes import sign_event
from watcher.backplane.mqtt.inbox import LINES_PER_REASON, MAX_WAITING, RATION_SECONDS, Inbox
from watcher.context import Context
from watcher.errors import Unreachable
from watcher.registry.root import Root
from watcher.registry.workfolder import Ticket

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
    ticket = Ticket(root="", job_id=JOB, attempt_id=1, cwd="", session_env=None, require=())
    return sign_event(ticket, engine.keys.attempt(RUNNING, 1), name, None, wall)


def refusals(engine):
    return [(line["reason"], line.get("count")) for line in decoded(engine.root.audit.lines()) if "reason" in line]


def test_a_job_is_held_while_a_terminal_may_be_among_its_unapplied_requests(engine):
    inbox = inbox_of(engine)
    letters = [inbox.bring(JOB, signed(engine, name), True) for name in ("progress", "error")]
    job, problem = inbox.drain(RUNNING, limit=1)
    assert (job.status, problem.reason, [letter.settled for letter in letters]) == ("running", "spool_behind", [1, 0])
    job, problem = inbox.drain(job, limit=1)
    assert (job.status, problem, letters[1].settled) == ("error", None, True)


def test_a_request_waits_while_its_pane_cannot_be_seen(engine):
    def blind(job, at):
        raise Unreachable("tmux does not answer")

    inbox = inbox_of(engine, blind)
    letter = inbox.bring(JOB, signed(engine, "completed"), True)
    assert inbox.drain(RUNNING, limit=9)[1] and not letter.settled


def test_a_flood_at_qos_0_is_counted_not_kept_and_the_ration_is_renewed(engine):
    inbox = inbox_of(engine)
    for _ in range(MAX_WAITING + 7):
        inbox.bring("0badc0de", b"{}", windowed=False)
    inbox.bring(JOB, signed(engine, "completed"), windowed=True)
    inbox.sweep(limit=9)
    assert engine.store.read(JOB).status == "completed"
    assert refusals(engine) == [("unknown_job", None)] * LINES_PER_REASON

    engine.clock.instant = engine.clock.instant.after(RATION_SECONDS)
    inbox.sweep(limit=9)
    inbox.bring("0badc0de", b"{}", windowed=False)
    inbox.sweep(limit=9)
    rest = [("unknown_job", MAX_WAITING - LINES_PER_REASON), ("flood", 7), ("unknown_job", None)]
    assert refusals(engine)[LINES_PER_REASON:] == rest


def test_a_repeated_terminal_is_rationed_too(engine):
    inbox = inbox_of(engine)
    for _ in range(50):
        inbox.bring(JOB, signed(engine, "completed"), True)
    inbox.sweep(limit=50)
    assert sum(line["event"] == "ack" for line in decoded(engine.root.audit.lines())) == LINES_PER_REASON


@pytest.mark.parametrize("audit_is_broken", [False, True])
def test_junk_and_replays_cannot_hold_a_job(engine, audit_is_broken):
    if audit_is_broken:
        engine.root.audit.path.unlink()
        engine.root.audit.path.mkdir()
    inbox = inbox_of(engine)
    letters = [inbox.bring(JOB, data, True) for data in [signed(engine, "progress"), b"junk"] * 100]
    job, problem = inbox.drain(RUNNING, limit=2)
    assert (job.version, problem) == (RUNNING.version + 1, None) and all(letter.settled for letter in letters)

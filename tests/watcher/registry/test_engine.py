import json
import multiprocessing
import stat
from pathlib import Path

import pytest
from msgspec.structs import replace

from policy.gate.conditions import judge
from policy.jobs.requests import Request
from shadow.journal import decoded
from tests.support.values import BINDING, RUNNING, watched
from watcher.context import Context
from watcher.registry.keys import verify
from watcher.registry.notifications import envelope
from watcher.registry.root import Root
from watcher.registry.store import UnreadableRecord

JOB_ID = RUNNING.job_id
RACERS, ROUNDS = 8, 15


def engine_at(path):
    return Context(Root(path), "").engine


@pytest.fixture
def engine(tmp_path):
    engine = engine_at(tmp_path / "root")
    engine.create(RUNNING, "operator")
    return engine


def race(path, racer, barrier, results):
    engine = engine_at(path)
    barrier.wait()
    versions = [
        engine.submit(JOB_ID, Request("progress", "worker", 1, detail=f"{racer}/{n}")).job.version
        for n in range(ROUNDS)
    ]
    barrier.wait()
    terminal = ("completed", "error", "cancelled")[racer % 3]
    results.put((versions, terminal, engine.submit(JOB_ID, Request(terminal, "worker", 1)).outcome))


def test_eight_racing_processes_lose_no_update_and_exactly_one_terminal_wins(engine):
    forking = multiprocessing.get_context("fork")
    barrier, queue = forking.Barrier(RACERS), forking.Queue()
    racers = [forking.Process(target=race, args=(engine.root.path, racer, barrier, queue)) for racer in range(RACERS)]
    for racer in racers:
        racer.start()
    results = [queue.get(timeout=120) for _ in racers]
    for racer in racers:
        racer.join()
    job = engine.store.read(JOB_ID)
    assert sorted(version for versions, _, _ in results for version in versions) == list(range(2, RACERS * ROUNDS + 2))
    assert [terminal for _, terminal, outcome in results if outcome == "accepted"] == [job.status]
    assert all((outcome == "refused") == (terminal != job.status) for _, terminal, outcome in results)
    assert (job.version, [one.event for one in job.unsent]) == (RACERS * ROUNDS + 2, [job.status])
    assert len(list(decoded(engine.root.audit.lines()))) == 1 + RACERS * ROUNDS + RACERS


def test_the_commit_and_its_signed_notification_are_one_write(engine):
    engine.submit(JOB_ID, Request("completed", "worker", 1))
    stored = json.loads(Path(engine.store.path(JOB_ID)).read_text())
    assert (stored["format"], stored["status"], stored["pending_notification"]["event"]) == (
        1,
        "completed",
        "completed",
    )
    assert verify(engine.keys.notify, envelope(JOB_ID, engine.store.read(JOB_ID).pending_notification))
    assert stat.S_IMODE(engine.root.path.stat().st_mode) == 0o700


def test_an_ack_a_refusal_and_a_lost_swap_write_nothing(engine):
    engine.submit(JOB_ID, Request("completed", "worker", 1))
    before = Path(engine.store.path(JOB_ID)).stat()
    asked = Request("completed", "worker", 1), Request("error", "worker", 1), Request("error", "worker", 1, 1)
    assert [engine.submit(JOB_ID, request).outcome for request in asked] == ["ack", "refused", "lost"]
    assert Path(engine.store.path(JOB_ID)).stat().st_mtime_ns == before.st_mtime_ns
    assert [line["event"] for line in decoded(engine.root.audit.lines())][-2:] == ["ack", "conflict"]


def test_a_later_transition_queues_behind_an_unsent_notification(tmp_path):
    engine = engine_at(tmp_path)
    engine.create(replace(RUNNING, type="loop"), "operator")
    engine.submit(JOB_ID, Request("completed", "worker", 1))
    job = engine.submit(JOB_ID, Request("redispatch", "operator", 1, iteration=2, binding=BINDING)).job
    assert [(one.event, one.seq, one.attempt_id) for one in job.unsent] == [("completed", 1, 1), ("redispatched", 2, 2)]
    sent = engine.mark_sent(JOB_ID, 1)
    assert (sent.pending_notification.seq, sent.version) == (2, job.version)


def test_an_approval_does_not_stand_for_other_bytes_than_were_judged(tmp_path):
    work_dir = tmp_path / ".mam/work" / JOB_ID / "1"
    work_dir.mkdir(parents=True)
    (work_dir / "report-final.md").write_text("rewritten a moment ago")
    engine = engine_at(tmp_path / "root")
    engine.create(replace(RUNNING, binding=replace(BINDING, work_dir=str(work_dir))), "operator")
    asked = Request("inferred_completed", "watcher", 1, 1, approval=judge(watched()), report_sha256="ab" * 32)
    assert engine.submit(JOB_ID, asked).refusal.reason == "not_approved"


def test_a_newer_format_is_refused_by_name_and_never_rewritten(engine):
    path = Path(engine.store.path(JOB_ID))
    newer = path.read_text().replace('"format":1', '"format":2')
    path.write_text(newer)
    with pytest.raises(UnreadableRecord, match="format 2"):
        engine.submit(JOB_ID, Request("completed", "worker", 1))
    assert path.read_text() == newer


def test_the_index_keeps_a_job_until_it_has_ended_and_all_is_sent_and_can_be_rebuilt(engine):
    engine.submit(JOB_ID, Request("completed", "worker", 1))
    engine.live.release(JOB_ID)
    assert engine.live.ids() == [JOB_ID]
    (engine.root.live / JOB_ID).unlink()
    engine.root.live.rmdir()
    engine.create(replace(RUNNING, job_id="00000000"), "operator")
    assert sorted(engine.live.ids()) == ["00000000", JOB_ID]
    engine.mark_sent(JOB_ID, 1)
    engine.live.release(JOB_ID)
    assert engine.live.ids() == ["00000000"]

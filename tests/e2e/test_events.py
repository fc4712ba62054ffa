"""The worker's events, and the operator's requests. The explicit paths hold under the rollback switch too."""

import json
import time

import pytest

from tests.support.bed import until
from watcher.messaging import spool
from watcher.operations.jobs import stopping
from watcher.operations.jobs.worker import signed_event
from watcher.registry.keys import sign


@pytest.fixture(params=["1", "0"], ids=["cas", "rollback"])
def either(bed, request):
    bed.env["MAM_ENGINE_CAS"] = request.param
    return bed


def spooled(work_dir, name, signed_with=None, **changes):
    """Leave an event as a sandboxed worker does."""
    fields = json.loads(signed_event(str(work_dir), name, None, time.time())[1]) | changes
    if signed_with:
        fields["signature"] = sign(bytes.fromhex((signed_with / "attempt.key").read_text()), fields)
    spool.leave(str(work_dir), json.dumps(fields).encode(), time.time())


def refusals(bed):
    return [line["reason"] for line in bed.lines("audit") if line.get("outcome") == "refused"]


def test_events_apply_at_once_repeat_as_acks_and_cannot_be_taken_back(either):
    bed, agent = either, either.puppet()
    job = agent.dispatch()
    work_dir = agent.work_dir(job)
    assert bed.json("event", "progress", work_dir, "--detail", "절반")["detail"] == "절반"
    assert bed.json("event", "permission_required", work_dir, "--detail", "May I?")["blocked_reason"]
    for name in ("redispatch", "inferred_completed", "explode"):
        bed.run("event", name, work_dir, code=3)
    done = bed.json("event", "completed", work_dir)
    assert (done["status"], done["completed_by"]) == ("completed", "worker")
    assert bed.lines("audit")[-1]["over_unresolved_blocker"] == "permission: May I?"
    assert bed.json("event", "completed", work_dir)["version"] == done["version"]
    for name in ("error", "progress"):
        bed.run("event", name, work_dir, code=3)
    assert refusals(bed) == ["no_authority", "no_authority", "unknown_request", "conflict", "conflict"]
    bed.watch()
    until(lambda: bed.job(job).pending_notification is None)
    assert bed.events(job) == ["started", "permission_required", "completed"]


def test_an_event_is_spooled_where_the_registry_cannot_be_reached_and_wait_drains_it(either):
    bed, agent = either, either.puppet()
    job = agent.dispatch()
    work_dir, away = agent.work_dir(job), bed.folder / "away"
    bed.root.path.rename(away)
    assert "spooled" in bed.run("event", "error", work_dir, "--detail", "no database").stderr
    assert not bed.root.path.exists()
    away.rename(bed.root.path)
    assert bed.json("wait", job, code=1)["detail"] == "no database"
    assert list((work_dir / "spool").iterdir()) == []


def test_forged_smuggled_replayed_and_malformed_events_change_nothing_and_are_audited(bed):
    agent, other = bed.puppet(), bed.puppet()
    job = agent.dispatch()
    work_dir, others_dir = agent.work_dir(job), other.work_dir(other.dispatch())
    spooled(work_dir, "progress", work_dir, seq=1)
    version = bed.json("show", job)["version"]
    spooled(work_dir, "progress", event="completed")
    spooled(work_dir, "completed", others_dir)
    spooled(work_dir, "completed", work_dir, attempt_id=2)
    spooled(work_dir, "progress", work_dir, status="completed")
    spooled(work_dir, "retry", work_dir, source="operator")
    spooled(work_dir, "progress", work_dir, seq=1)
    (work_dir / "spool/x1.json").write_text('{"a":' * 40_000)
    (work_dir / "spool/x2.json").write_text(" " * 300_000)
    (work_dir / "spool/x3.json").symlink_to(others_dir / "job.json")
    (work_dir / "spool/x4.json").mkdir()
    assert bed.json("show", job)["version"] == version
    assert (
        refusals(bed) == ["bad_signature"] * 3 + ["status_in_payload", "no_authority", "replayed"] + ["malformed"] * 4
    )
    assert (others_dir / "job.json").exists()


def test_the_workers_error_arrives_while_the_job_is_pending(either):
    bed, agent = either, either.puppet("deaf")
    dispatch = bed.start("dispatch", agent.pane, "hello", "--id", "00000001", "--wait")
    until(lambda: agent.prompts)
    bed.run("event", "error", agent.work_dir("00000001"))
    dispatch.wait()
    assert bed.json("wait", "00000001", code=1)["status"] == "error"


@pytest.mark.parametrize("committer", ["accept", "watcher"])
def test_the_workers_error_lies_in_the_spool_when_the_gate_passes(bed, committer):
    watcher = bed.watch()
    agent = bed.puppet()
    job = agent.dispatch("--require", "report")
    agent.finish(job)
    bed.await_need(job, "awaits_accept")
    until(lambda: bed.job(job).pending_notification is None)
    bed.ticks(1)
    with bed.frozen(watcher.pid):
        spooled(agent.work_dir(job), "error")
        if committer == "accept":
            bed.run("accept", job, code=3)
        bed.kill(watcher.pid)
    bed.watch("--commit")
    assert bed.await_status(job, "error").completed_by is None


@pytest.mark.parametrize("rival", ["deadline", "retry"])
def test_a_spooled_completed_races_the_deadline_or_a_retry(bed, rival):
    agent = bed.puppet()
    job = agent.dispatch("--timeout", "0.1")
    spooled(agent.work_dir(job), "completed")
    agent.kill()
    if rival == "retry":
        stranger = bed.puppet(pane=agent.pane)
        bed.run("retry", job, code=3)
        assert stranger.received == ""
    else:
        bed.watch()
    assert bed.await_status(job, "completed").attempt_id == 1


def test_a_redispatch_is_replayed_and_the_last_iterations_completed_arrives_late(either):
    bed, agent = either, either.puppet()
    job = agent.dispatch("--type", "loop", "--max-iterations", 2)
    first = agent.work_dir(job)
    bed.run("redispatch", job, "--iteration", 2, code=3)
    agent.finish(job, "first")
    bed.run("event", "completed", first)
    bed.run("finalize", job, code=3)
    record = bed.json("redispatch", job, "--iteration", 2, "Again")
    assert (record["attempt_id"], record["iteration"], record["status"]) == (2, 2, "running")
    bed.run("event", "completed", first, code=3)
    spooled(first, "completed")
    assert bed.json("show", job)["status"] == "running"
    agent.finish(job, "second")
    bed.run("event", "completed", agent.work_dir(job))
    for iteration in (2, 3):
        bed.run("redispatch", job, "--iteration", iteration, code=3)
    assert refusals(bed)[2:] == ["stale_attempt", "stale_attempt", "iteration_not_greater", "budget_spent"]
    assert [bed.json("finalize", job)["status"] for _ in range(2)] == ["error", "error"]
    assert [bed.run("result", job, "--attempt", number).stdout for number in (1, 2)] == ["first", "second"]
    assert len(agent.prompts) == 2


def test_retry_needs_a_confirmed_stop_and_binds_to_the_new_agent(either):
    bed, agent = either, either.puppet()
    job = agent.dispatch(prompt="The task")
    assert "may still be running" in bed.run("retry", job, code=3).stderr
    orphan = agent.order(spawn=["sleep", "600"])["pid"]
    bed.end_later(orphan)
    agent.kill()
    second = bed.puppet(pane=agent.pane)
    assert "sleep 600" in bed.run("retry", job, code=3).stderr
    bed.kill(orphan)
    record = bed.json("retry", job)
    assert (record["attempt_id"], record["binding"]["generation"]["agent"]["pid"]) == (2, second.pid)
    assert second.prompts[0].startswith("The task")


def test_cancel_interrupts_and_says_whether_the_stop_was_confirmed(either):
    bed, agent, stubborn = either, either.puppet(), either.puppet("stubborn")
    job, unstoppable = agent.dispatch(), stubborn.dispatch()
    assert "has stopped" in bed.run("cancel", job).stderr
    agent.show("working")
    bed.run("cancel", job)
    assert agent.received.count("\x03") == 1
    assert "may still be running" in bed.run("cancel", unstoppable).stderr
    bed.run("wait", job, unstoppable, code=1)


def test_cancel_sends_no_key_once_its_agent_has_the_next_job(bed):
    agent = bed.puppet()
    first = agent.dispatch()
    bed.run("cancel", first)
    agent.dispatch()
    assert not stopping.interrupt(bed.context, bed.job(first), lock_seconds=10)
    assert (agent.received.count("\x03"), agent.state) == (1, "working")


def test_an_event_for_a_job_that_is_no_more_is_not_spooled(bed):
    agent = bed.puppet()
    work_dir = agent.work_dir(job := agent.dispatch())
    (bed.root.jobs / f"{job}.json").unlink()
    assert "no job" in bed.run("event", "completed", work_dir, code=2).stderr


def test_complete_is_an_audited_override(either):
    bed, agent = either, either.puppet()
    job = agent.dispatch("--require", "report")
    bed.run("complete", job, code=2)
    assert bed.json("complete", job, "--reason", "I read the diff")["completed_by"] == "operator"
    assert [(line["event"], line["detail"]) for line in bed.lines("audit")][-1] == ("override", "I read the diff")
    assert "no report" in bed.run("result", job, code=1).stderr

"""Deadlines, on real panes."""

import time

from tests.support.bed import until


def outlast(bed, job):
    until(lambda: time.time() > bed.job(job).deadline.wall)
    bed.await_judged(job, times=3)


def test_a_notice_then_an_interrupt_then_a_confirmed_stop_then_the_timeout(bed):
    bed.watch()
    agent = bed.puppet()
    job = agent.dispatch("--timeout", "2s")
    assert "deadline_timeout" in bed.await_status(job, "error").detail
    assert agent.received.count("\x03") == 1
    until(lambda: bed.job(job).pending_notification is None)
    assert [event for event in bed.events(job) if event != "needs_person"] == ["started", "deadline_near", "error"]


def test_an_agent_that_will_not_stop_gets_three_keys_and_then_a_person(bed):
    bed.watch()
    agent = bed.puppet("stubborn")
    job = agent.dispatch("--timeout", "1s")
    bed.await_need(job, "unconfirmed_stop")
    assert f"panewatch cancel {job}" in bed.run("wait", job, code=4).stderr
    assert (agent.received.count("\x03"), bed.events(job).count("needs_person")) == (3, 1)
    agent.show("idle")
    bed.await_status(job, "error")


def test_a_spool_that_cannot_be_read_calls_a_person_at_the_deadline(bed):
    agent = bed.puppet()
    job = agent.dispatch("--timeout", "1s")
    (agent.work_dir(job) / "spool").rmdir()
    (agent.work_dir(job) / "spool").touch()
    bed.watch()
    assert "spool" in bed.await_need(job, "unconfirmed_stop").sentence
    assert "\x03" not in agent.received


def test_an_unresolved_blocker_ends_in_a_timeout_and_never_in_completion(bed):
    agent = bed.puppet()
    job = agent.dispatch("--timeout", "1s")
    bed.run("event", "permission_required", agent.work_dir(job))
    agent.finish(job)
    bed.watch("--commit")
    bed.await_status(job, "error")
    assert "\x03" not in agent.received


def test_a_sealed_job_waits_in_shadow_the_user_types_a_follow_up_and_the_deadline_passes(bed):
    agent = bed.puppet()
    job = agent.dispatch("--timeout", "4s", "--require", "report")
    agent.finish(job)
    watcher = bed.watch()
    bed.await_need(job, "awaits_accept")
    bed.type(agent.pane, "One more thing")
    until(lambda: agent.state == "working")
    bed.kill(watcher.pid)
    bed.watch()
    outlast(bed, job)
    assert bed.job(job).status == "running"
    bed.run("cancel", job)
    assert "\x03" not in agent.received


def test_the_watcher_restarts_after_the_deadline_of_a_finished_job(bed):
    agent = bed.puppet()
    job = agent.dispatch("--timeout", "0.1", "--require", "report")
    agent.finish(job)
    watcher = bed.watch()
    bed.await_need(job, "awaits_accept")
    bed.kill(watcher.pid)
    bed.watch()
    bed.await_holds(job)
    bed.await_judged(job)
    until(lambda: not bed.job(job).unsent)
    assert bed.events(job) == ["started", "needs_person"]
    bed.run("accept", job)


def test_the_rollback_switch_turns_off_inferred_completion_the_timeout_and_the_interrupt(bed):
    bed.watch("--commit", env={"MAM_ENGINE_CAS": "0"})
    finished, working, idle = bed.puppet(), bed.puppet(), bed.puppet()
    jobs = [agent.dispatch("--timeout", "0.1") for agent in (finished, working, idle)]
    finished.finish(jobs[0])
    idle.show("idle")
    bed.await_need(jobs[0], "awaits_accept")
    bed.await_need(jobs[2], "idle_but_held")
    assert ([bed.job(job).status for job in jobs], "\x03" in working.received) == (["running"] * 3, False)

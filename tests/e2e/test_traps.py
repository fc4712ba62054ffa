"""Situations in which "idle means done" is wrong. The watcher commits, so a hole here would complete a job."""

import hashlib
import json
import os
import signal

import pytest

from tests.support.bed import until

REQUIRE = ("--require", "report")


def write_by_hand(work_dir, job, report=b"Done.\n", **changes):
    (work_dir / "report-final.md").write_bytes(report)
    sha256 = hashlib.sha256(report).hexdigest()
    manifest = {"format": 1, "job_id": job, "attempt_id": 1, "report": "report-final.md", "report_sha256": sha256}
    (work_dir / "manifest.json").write_text(json.dumps(manifest | {"side_effects": []} | changes))


def test_the_pane_is_still_idle_from_the_previous_job_and_a_manifest_appears_all_the_same(bed):
    bed.watch("--commit")
    agent = bed.puppet()
    first = agent.dispatch(*REQUIRE)
    agent.finish(first)
    bed.await_status(first, "completed")
    agent.order(capabilities=["deaf"])
    job = agent.dispatch(*REQUIRE, code=4)
    bed.await_holds(job, execution_anchor="no_anchor", report_finalized="report_absent")
    write_by_hand(agent.work_dir(job), job)
    bed.await_holds(job, execution_anchor="no_anchor")
    bed.run("report", "finalize", agent.work_dir(job))
    assert f"panewatch retry {job}" in bed.run("wait", job, code=4).stderr
    bed.await_judged(job, times=2)
    assert (bed.job(job).status, len(agent.prompts), bed.events(job)) == ("pending", 2, ["needs_person"])


def test_the_report_is_left_as_tmp_or_is_stable_with_no_manifest(bed):
    bed.watch("--commit")
    agent = bed.puppet()
    job = agent.dispatch(*REQUIRE)
    draft = agent.work_dir(job) / "report-final.md.tmp"
    draft.write_text("The cause is")
    agent.show("idle")
    bed.await_holds(job, report_finalized="report_tmp")
    draft.rename(draft.with_suffix(""))
    bed.await_holds(job, report_finalized="no_manifest")

    # The agent finishes but forgets the manifest: an early notice, and one command to resolve it.
    command = bed.json("wait", job, code=4)["needs_person"]["command"]
    assert command.startswith("panewatch report finalize ")
    bed.sh(command)
    bed.run("wait", job)
    until(lambda: bed.events(job) == ["started", "needs_person", "completed"], lambda: bed.events(job))


def test_the_manifest_is_from_another_attempt_or_the_report_is_rewritten_after_it(bed):
    bed.watch()
    agent = bed.puppet()
    job = agent.dispatch(*REQUIRE)
    work_dir = agent.work_dir(job)
    write_by_hand(work_dir, job, attempt_id=2)
    agent.show("idle")
    bed.await_holds(job, attribution="other_attempt", report_finalized="manifest_other_attempt")
    write_by_hand(work_dir, job, b" \n")
    bed.await_holds(job, report_finalized="report_empty")
    write_by_hand(work_dir, job)
    bed.await_holds(job)
    report = work_dir / "report-final.md"
    before = report.stat()
    report.write_bytes(b"Oops.\n")
    os.utime(report, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "rewritten" in bed.run("accept", job, code=3).stderr
    bed.await_holds(job, report_finalized="hash_mismatch")


def restart_agent(bed, agent):
    agent.kill()


def respawn_pane(bed, agent):
    bed.tmux("respawn-pane", "-k", "-t", agent.pane, "/bin/sh", "-i")


def restart_tmux(bed, agent):
    bed.stop_tmux()
    bed.start_tmux()
    assert bed.shell() == agent.pane


@pytest.mark.parametrize(
    ("replace", "reason"),
    [(restart_agent, "agent_replaced"), (respawn_pane, "shell_replaced"), (restart_tmux, "server_replaced")],
)
def test_the_agent_is_restarted_the_pane_is_respawned_or_tmux_restarts_and_reuses_the_id(bed, replace, reason):
    bed.watch("--commit")
    agent = bed.puppet()
    job = agent.dispatch(*REQUIRE)
    agent.seal(job)
    replace(bed, agent)
    stranger = bed.puppet(pane=agent.pane)
    bed.await_holds(job, attribution=reason)
    bed.await_need(job, "attribution_broken")
    assert "was replaced" in stranger.panewatch("event", "error", agent.work_dir(job))["stderr"]
    bed.run("say", job, "hello", code=3)
    stranger.show("working")
    assert bed.json("cancel", job)["stopped"]
    assert stranger.received == ""


def test_a_killed_agent_leaves_its_idle_title_and_no_text_reaches_the_shell(bed):
    agent = bed.puppet()
    job = agent.dispatch(*REQUIRE)
    agent.finish(job)
    agent.kill()
    bed.watch("--commit")
    bed.await_holds(job, attribution="agent_exited", fresh_idle="exited")
    assert "has exited" in bed.run("wait", job, code=4).stderr
    bed.run("cancel", job)
    assert bed.tmux("display", "-p", "-t", agent.pane, "#{pane_title}") == "agent:idle"
    assert [(row["agent"], row["state"]) for row in bed.json("panes")] == [("generic", "exited")]
    screen = bed.screen(agent.pane)
    assert "has exited" in bed.run("dispatch", agent.pane, "touch oops", code=3).stderr
    assert bed.screen(agent.pane) == screen


def test_a_suspended_agent_is_not_gone_and_its_shell_gets_nothing(bed):
    bed.watch("--commit")
    agent = bed.puppet()
    job = agent.dispatch(*REQUIRE)
    agent.seal(job)
    pid = agent.pid
    bed.end_later(pid)
    os.kill(pid, signal.SIGTSTP)
    bed.await_holds(job, attribution="not_in_foreground", fresh_idle="state_unknown", no_blocker="state_unknown")
    bed.run("retry", job, code=3)
    assert bed.json("cancel", job)["stopped"] is False


def test_the_time_zone_locale_or_clock_changes_mid_job(bed):
    agent = bed.puppet()
    job = bed.json("dispatch", agent.pane, "작업", *REQUIRE, env={"TZ": "Asia/Seoul"})["job_id"]
    # The kernel's count of ticks since boot, which no setting of the clock can move.
    assert bed.job(job).binding.generation.agent == bed.context.kernel.state(agent.pid).id
    bed.watch("--commit", env={"TZ": "XXX+11", "LANG": "C", "LC_ALL": "C"})
    agent.finish(job)
    bed.await_status(job, "completed")


def test_tmux_hangs_for_a_while(bed):
    bed.watch("--commit", quiet=3)
    agent = bed.puppet()
    job = agent.dispatch(*REQUIRE)
    agent.seal(job)
    bed.await_holds(job, fresh_idle="working")
    server, version = int(bed.tmux("display", "-p", "#{pid}")), bed.job(job).version
    with bed.frozen(server):
        agent.order(state="idle")
        bed.await_holds(job, attribution="unreachable", fresh_idle="state_unknown", no_blocker="state_unknown")
        assert [row["state"] for row in bed.snapshot()["panes"]] == ["unknown"]
        assert "did not answer" in bed.run("panes", code=1).stderr
        assert bed.job(job).version == version
    bed.await_status(job, "completed")


def test_one_record_is_unreadable(bed):
    bed.watch("--commit")
    first, second = bed.puppet(), bed.puppet()
    broken, job = first.dispatch(), second.dispatch(*REQUIRE)
    until(lambda: bed.job(broken).pending_notification is None)
    record = bed.root.jobs / f"{broken}.json"
    whole = record.read_bytes()
    record.write_bytes(whole[:40])
    second.finish(job)
    bed.await_status(job, "completed")
    listing = bed.run("jobs", "--json")
    assert [one["job_id"] for one in json.loads(listing.stdout)] == [job]
    assert str(record) in listing.stderr and str(record) in bed.run("show", broken, code=1).stderr
    assert (bed.watcher_log.read_text().count("set aside"), record.read_bytes()) == (1, whole[:40])
    record.write_bytes(whole)
    first.finish(broken)
    bed.await_status(broken, "completed")


def test_the_whole_turn_fits_between_two_polls_and_the_watcher_is_down_for_all_of_it(bed):
    agent = bed.puppet("deaf")
    job = agent.dispatch(*REQUIRE, code=4)
    agent.seal(job)
    bed.watch("--commit")
    assert bed.await_status(job, "completed").completed_by == "inferred"


def test_a_persons_new_prompt_after_the_seal_holds_until_it_is_sealed_again(bed):
    bed.watch()
    agent = bed.puppet()
    job = agent.dispatch(*REQUIRE)
    agent.finish(job)
    bed.await_holds(job)
    bed.type(agent.pane, "One more thing")
    bed.await_holds(job, report_finalized="seal_voided", fresh_idle="working")
    agent.show("idle")
    bed.await_holds(job, report_finalized="seal_voided")
    agent.seal(job)
    bed.await_holds(job)

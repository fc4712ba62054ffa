"""Blockers, and the answers that clear them."""

import os
import pty

import pytest

from policy.gate.new_facts import next_request
from tests.support.bed import until
from watcher.judging import liveness
from watcher.judging.assessment import learn, real_submit

REQUIRE = ("--require", "report")


def dialog_of(bed):
    return bed.json("panes")[0]["dialog"]


def test_a_dialog_holds_until_it_is_approved_and_notifies_once(bed):
    bed.watch("--commit")
    agent = bed.puppet()
    job = agent.dispatch(*REQUIRE)
    agent.show("blocked", "빌드 폴더를 지울까요? [red]#(date)")
    assert "빌드 폴더" in bed.json("wait", job, "--until", "blocked")["blocked_reason"]
    command = bed.json("wait", job, code=4)["needs_person"]["command"]
    assert "[red]#(date)" in bed.run("panes").stdout
    bed.await_judged(job, times=2)
    assert "Approved: y" in bed.sh(command).stdout
    assert (agent.answers, bed.job(job).blocked_reason) == (["y"], None)
    agent.finish(job)
    bed.run("wait", job)
    until(lambda: bed.events(job) == ["started", "permission_required", "completed"], lambda: bed.events(job))
    intent, result = [line for line in bed.lines("audit") if line["event"].startswith("answer")]
    assert (intent["event"], result["outcome"], result["option"]) == ("answer_intent", "approved", "y")
    assert "빌드 폴더" in result["dialog"] and result["user"]


def test_a_person_answers_in_the_pane_itself(bed):
    watcher = bed.watch("--commit")
    agent = bed.puppet()
    job = agent.dispatch(*REQUIRE)
    agent.show("blocked", "Go on?")
    bed.await_need(job, "blocked")
    assert "still open" in bed.run("approve", agent.pane, "--already-answered", code=3).stderr
    bed.type(agent.pane, "y")
    until(lambda: agent.answers)
    agent.finish(job)
    bed.kill(watcher.pid)
    bed.watch("--commit")
    bed.await_holds(job, no_blocker="blocker_unresolved")
    command = bed.json("wait", job, code=4)["needs_person"]["command"]
    assert command == f"panewatch approve {agent.pane} --already-answered"
    received = agent.received
    bed.sh(command)
    bed.run("wait", job)
    assert agent.received == received
    assert any(line.get("cleared_by") == "already_answered" for line in bed.lines("audit"))


def test_a_newer_dialog_replaces_the_one_that_the_operator_read(bed):
    agent = bed.puppet()
    agent.show("blocked", "Run the tests?")
    read = dialog_of(bed)
    assert (read["kind"], read["text"], read["options"]) == ("permission", "Run the tests?", ["y", "n"])
    agent.show("blocked", "Drop the database?")
    until(lambda: dialog_of(bed) != read)
    assert "another dialog" in bed.run("approve", agent.pane, "--dialog", read["id"], code=3).stderr
    assert agent.received == ""


def test_the_same_question_asked_again_is_another_occurrence(bed):
    agent = bed.puppet()
    agent.show("blocked", "Go on?")
    first = dialog_of(bed)["id"]
    bed.run("deny", agent.pane, "--dialog", first)
    bed.run("approve", agent.pane, code=3)
    agent.show("blocked", "Go on?")
    bed.run("approve", agent.pane, "--dialog", first, code=3)
    assert "1. y; 2. n" in bed.run("answer", agent.pane, "maybe", code=2).stderr
    bed.run("answer", agent.pane, "Y")
    assert agent.answers == ["n", "y"]


def test_approve_lands_between_the_poll_that_saw_the_dialog_and_its_write(bed):
    agent = bed.puppet()
    job_id = agent.dispatch()
    agent.show("blocked", "Go on?")
    context, job = bed.context, bed.job(job_id)
    poll = liveness.look(context, job), context.clock.now()
    assert next_request(job, job.facts, *poll).name == "permission_required"
    bed.run("approve", agent.pane)
    for read in (job, bed.job(job_id)):
        learn(read, read.facts, *poll, real_submit(context))
        assert bed.job(job_id).blocked_reason is None


def test_sealed_then_a_denial_then_idle(bed):
    bed.watch("--commit")
    agent = bed.puppet()
    job = agent.dispatch(*REQUIRE)
    agent.seal(job)
    agent.show("blocked", "Push?")
    bed.run("deny", agent.pane)
    agent.show("idle")
    bed.await_holds(job, report_finalized="seal_voided")
    agent.seal(job)
    bed.await_status(job, "completed")


def test_a_dialog_that_does_not_go_clears_nothing(bed):
    agent = bed.puppet()
    job = agent.dispatch()
    agent.order(capabilities=["deaf"])
    agent.show("blocked", "Go on?")
    command = "approve", agent.pane, "--dialog", dialog_of(bed)["id"]
    assert "did not go" in bed.run(*command, code=1).stderr
    assert (bed.job(job).blocked_reason, bed.lines("audit")[-1]["outcome"]) == ("permission: Go on?", "unconfirmed")
    # It may be the same question asked again, which that id does not name.
    bed.run(*command, code=3)
    assert agent.answers == ["y"]


@pytest.mark.parametrize(("reply", "code", "answers"), [("y", 0, ["y"]), ("", 3, [])])
def test_at_a_terminal_approve_shows_the_dialog_and_asks_first(bed, reply, code, answers):
    agent = bed.puppet()
    agent.show("blocked", "Go on?")
    ours, theirs = pty.openpty()
    approve, shown = bed.start("approve", agent.pane, stdin=theirs, stderr=theirs), b""
    while b"[y/N]" not in shown:
        shown += os.read(ours, 4096)
    assert b"Go on?" in shown and agent.received == ""
    os.write(ours, f"{reply}\n".encode())
    assert (approve.wait(), agent.answers) == (code, answers)
    os.close(ours)
    os.close(theirs)


def test_say_goes_by_the_guarded_path_and_voids_the_seal(bed):
    bed.watch()
    agent = bed.puppet()
    job = agent.dispatch(*REQUIRE)
    bed.run("say", job, "too early", "--when-idle", 0, code=3)
    agent.finish(job)
    bed.await_holds(job)
    bed.run("say", job, "Also update the docs")
    agent.show("idle")
    bed.await_holds(job, report_finalized="seal_voided")
    bed.run("say", job, "\x1b[201~ and this")
    assert agent.prompts[1] == "Also update the docs" and agent.prompts[2].startswith("Read the file")
    assert [line["event"] for line in bed.lines("audit")].count("say") == 2

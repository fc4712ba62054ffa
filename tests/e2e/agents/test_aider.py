"""Jobs on the real aider. It asks its model once a turn, so the footer's steps are in the same dialog as the work."""

import pytest

from fixtures.model.steps import FOOTER, Fail, Shell, Stall
from tests.e2e.agents.real import cancel_mid_turn, on, real_agent
from tests.support.bed import until

pytestmark = pytest.mark.all_agents
RUN, ADD_OUTPUT = "Run shell commands?", "Add command output to the chat?"


@on("aider")
def test_a_job_is_approved_for_its_commands_and_their_output_and_completes(agent):
    stall = Stall()
    job = agent.dispatch(stall, Shell("touch approved.txt && sleep 1"), *FOOTER)
    with agent.sampled() as states:
        until(lambda: stall.reached.is_set() and len(states) >= 3, agent.screen)
        stall.release.set()
        assert agent.dialog_about("touch approved.txt").kind == "permission"
        agent.bed.run("wait", job, code=4)
        assert not (agent.workspace / "approved.txt").exists()
        agent.approve(RUN)
        agent.dialog_about(ADD_OUTPUT)
    assert {"working", "blocked"} <= set(states) and "idle" not in states
    agent.approve(ADD_OUTPUT)
    agent.await_completion()
    assert agent.cleared_by() == ["approved", "approved"]
    assert "작업을 마쳤습니다" in agent.bed.run("result", job).stdout


@on("aider")
def test_a_person_answers_in_the_pane_itself(agent):
    agent.dispatch(Shell("touch by-hand.txt"), *FOOTER)
    for words in ("touch by-hand.txt", ADD_OUTPUT):
        agent.dialog_about(words)
        for key in ("y", "Enter"):
            agent.bed.await_judged(agent.job_id)
            agent.press(key)
    agent.await_completion()
    assert set(agent.cleared_by()) == {"agent_record"}


@on("aider")
def test_a_denial_of_its_commands_holds(agent):
    job = agent.dispatch(*FOOTER)
    agent.bed.run("deny", agent.pane, "--dialog", agent.await_dialog().id)
    agent.bed.await_holds(job, report_finalized="report_absent", fresh_idle="turn_denied")


@on("aider")
def test_keeping_the_output_out_of_the_chat_is_no_denial(agent):
    agent.dispatch(*FOOTER)
    agent.approve(RUN)
    agent.bed.run("answer", agent.pane, "No", "--dialog", agent.dialog_about(ADD_OUTPUT).id)
    agent.await_completion()


@on("aider")
def test_an_api_error_holds(agent):
    job = agent.dispatch(Fail(400))
    agent.await_holds(report_finalized="report_absent", fresh_idle="turn_error")
    agent.bed.run("wait", job, code=4)


@on("aider")
def test_cancel_interrupts_and_leaves_the_box_empty(agent):
    cancel_mid_turn(agent)


def test_started_plainly_it_has_no_session_so_only_its_own_event_completes_the_job(bed):
    with real_agent(bed, "aider", under_run=False) as aider:
        bed.watch("--commit")
        done = bed.run("dispatch", aider.pane, "Do the work.", "--id", "aaaaaaaa")
        assert "no session id" in done.stderr
        aider.job_id = "aaaaaaaa"
        aider.approve(RUN)
        aider.await_completion(by="worker")

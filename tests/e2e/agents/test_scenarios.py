"""What every agent must pass. A module in fixtures/agents/ is all that it takes to be tried here."""

import pytest

from fixtures.agents.launch import agents
from fixtures.model.steps import FOOTER, EndTurn, Fail, Say, Shell, Stall
from tests.e2e.agents.real import cancel_mid_turn, on, real_agent
from tests.support.bed import until
from watcher.operations.jobs.send_prompt import keyboard_for
from watcher.operations.panes import answers

pytestmark = pytest.mark.all_agents
HAVE_THEIR_OWN_TESTS = ("aider", "claude", "codex")
ALL = [name for name in agents() if name not in HAVE_THEIR_OWN_TESTS]
ASKING = [name for name in agents(asking=True) if name in ALL]
SET_UP = ("gemini", "kilo", "opencode", "qwen", "vibe")
DENIAL_ENDS_THE_TURN = ("copilot", "gemini", "kilo", "opencode", "qwen")
LONG_ANSWER = "\n\n".join(f"Paragraph {number} of a long answer." for number in range(40))


@on(*ALL)
def test_a_job_is_never_idle_in_mid_turn_and_completes_with_its_last_words(agent):
    bed, first, last = agent.bed, Stall(), Stall()
    work = Shell("touch approved.txt && sleep 1", ask=True)
    job = agent.dispatch(first, work, *FOOTER, Say(LONG_ANSWER, 0.01), last, Say(" It is all in the report."))
    with agent.sampled() as states:
        until(lambda: first.reached.is_set() and len(states) >= 3, agent.screen)
        first.release.set()
        if agent.launch.asks:
            dialog = agent.dialog_about("touch approved.txt")
            assert dialog.kind == "permission"
            bed.run("wait", job, code=4)
            assert not (agent.workspace / "approved.txt").exists()
            bed.run("approve", agent.pane, "--dialog", dialog.id)
        agent.reach(last)
        bed.await_holds(job, fresh_idle="working")
    last.release.set()
    assert set(states) == ({"working", "blocked"} if agent.launch.asks else {"working"})
    agent.await_completion()
    assert (agent.workspace / "approved.txt").exists()
    assert agent.footer_asks or len(bed.job(job).blockers) == agent.launch.asks
    assert "작업을 마쳤습니다" in bed.run("result", job).stdout
    assert agent.look().record_state.last_words.endswith("It is all in the report.")


@on(*ALL)
def test_a_long_prompt_that_looks_like_a_command_arrives_whole(agent):
    lines = [f"줄 {number}: leave this line alone" for number in range(400)]
    prompt = "\n".join(["/not-a-command", *lines, agent.model.script(*FOOTER).prompt])
    agent.job_id = agent.bed.json("dispatch", agent.pane, "-", stdin=prompt)["job_id"]
    agent.await_completion(by="worker")
    assert agent.footer_asks or agent.cleared_by() == []
    assert any(lines[0] in (body := str(request.body)) and lines[-1] in body for request in agent.model.requests)
    agent.await_state("idle")


@on(*ASKING)
def test_a_person_answers_in_the_pane_itself(agent):
    job = agent.dispatch(Shell("touch by-hand.txt", ask=True), *FOOTER)
    agent.dialog_about("touch by-hand.txt")
    for key in agent.look().reading.menu.approve.keys:
        agent.bed.await_judged(agent.job_id)
        agent.press_in_dialog(key)
    until(lambda: agent.bed.job(job).blockers[0].cleared_by, agent.screen)
    agent.await_completion()
    assert agent.bed.job(job).blockers[0].cleared_by == "agent_record"


@on(*ASKING)
def test_a_dialog_is_approved_the_moment_that_it_is_drawn(agent):
    agent.submit(agent.model.script(Shell("touch at-once.txt", ask=True)).prompt)
    until(lambda: (menu := agent.look().reading.menu) and menu.approve and menu.deny, agent.screen)
    answers.answer(agent.bed.context, agent.pane, "approved")
    until((agent.workspace / "at-once.txt").exists, agent.screen)
    agent.await_state("idle")


@on(*ASKING)
def test_a_denial_after_the_seal_stops_the_command_and_voids_the_seal(agent):
    agent.dispatch(*FOOTER, Shell("touch denied.txt", ask=True))
    agent.bed.run("deny", agent.pane, "--dialog", agent.dialog_about("touch denied.txt").id)
    agent.await_holds(report_finalized="seal_voided")
    if agent.kind in DENIAL_ENDS_THE_TURN:
        agent.bed.await_holds(agent.job_id, report_finalized="seal_voided", fresh_idle="turn_denied")
    agent.await_state("idle")
    assert not (agent.workspace / "denied.txt").exists()


@on(*ALL)
def test_an_interrupt_after_the_seal_holds(agent):
    stall = Stall()
    agent.dispatch(*FOOTER, Say("All done, it may seem.\n\n"), stall)
    agent.reach(stall)
    until(lambda: "it may seem" in agent.screen(), agent.screen)
    agent.bed.await_judged(agent.job_id)
    keyboard = keyboard_for(agent.bed.context, agent.bed.job(agent.job_id))
    keyboard.press(agent.look().agent.profile.keys.interrupt, lambda _: True)
    agent.await_holds(report_finalized="seal_voided", fresh_idle="turn_interrupted")


@on(*ALL)
def test_an_api_error_after_the_seal_holds(agent):
    job = agent.dispatch(*FOOTER, Fail(400))
    agent.await_holds(report_finalized="seal_voided", fresh_idle="turn_error")
    agent.bed.run("wait", job, code=4)
    assert not agent.look().observation.passing


@on(*ALL)
def test_an_error_after_the_seal_that_is_retried_with_success_voids_nothing(agent):
    agent.dispatch(*FOOTER, Fail(500, once=True), Say("Recovered."))
    agent.await_completion()


@on(*ALL)
def test_an_agent_that_stops_short_of_its_report_is_nudged_once_and_completes(agent):
    job = agent.dispatch(Say("I will stop here."), EndTurn(), *FOOTER, flags=("--require", "report", "--mend", 1))
    agent.await_completion()
    assert len(agent.bed.job(job).nudges) == 1


@on(*ALL)
def test_cancel_interrupts_and_leaves_the_box_empty(agent):
    cancel_mid_turn(agent)


@pytest.mark.parametrize("name", ALL)
def test_two_panes_started_plainly_in_one_folder_keep_their_own_jobs_and_ask_until_set_up(bed, name):
    with real_agent(bed, name, under_run=False) as first:
        if name in SET_UP:
            first.set_up(name)
        second = first.neighbour()
        first.footer_asks, second.footer_asks = True, name not in SET_UP
        bed.watch("--commit")
        stall = Stall()
        held = second.dispatch(*FOOTER, stall)
        second.reach(stall)
        first.dispatch(*FOOTER)
        first.await_completion()
        if name != "kilo":  # which can take up the new rules with no restart
            assert bool(first.cleared_by()) == first.launch.asks
        bed.await_holds(held, fresh_idle="working")
        stall.release.set()
        second.await_completion()
        assert bed.job(held).session.id not in (None, bed.job(first.job_id).session.id)
        if name in SET_UP:
            assert second.cleared_by() == []
            second.dispatch(Shell("touch other.txt", ask=True))
            second.dialog_about("touch other.txt")

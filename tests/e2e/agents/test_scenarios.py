"""What every agent must pass. A module in fixtures/agents/ is all that it takes to be tried here."""

import pytest

from fixtures.agents.launch import agents
from fixtures.model.steps import FOOTER, EndTurn, Fail, Say, Shell, Stall
from tests.bed import until
from tests.e2e.agents.real import cancel_mid_turn, on, real_agent
from watcher.operations.jobs.delivery import keyboard_for

pytestmark = pytest.mark.all_agents
HAVE_THEIR_OWN_TESTS = ("aider", "claude", "codex", "gemini", "opencode", "qwen")
ALL = [name for name in agents() if name not in HAVE_THEIR_OWN_TESTS]
ASKING = [name for name in agents(asking=True) if name in ALL]
LONG_ANSWER = "\n\n".join(f"Paragraph {number} of a long answer." for number in range(40))


def dialog_about(agent, words):
    dialog = agent.past_footer(agent.recorded_dialog)
    assert (dialog.kind, "".join(words.split()) in "".join(dialog.text.split())) == ("permission", True), dialog
    return dialog


def reach(agent, stall):
    agent.past_footer(stall.reached.is_set)


def complete(agent, by="inferred"):
    agent.past_footer(lambda: not agent.bed.job(agent.job_id).active)
    agent.await_completion(by)


def await_holds(agent, **holds):
    """A turn that fails at once may never be seen at work, which leaves the anchor holding too."""
    agent.past_footer(lambda: holds.items() <= (agent.bed.holds(agent.job_id) or {}).items())


@on(*ALL)
def test_a_job_is_never_idle_in_mid_turn_and_completes_with_its_last_words(agent):
    bed, first, last = agent.bed, Stall(), Stall()
    work = Shell("touch approved.txt && sleep 1", ask=True)
    job = agent.dispatch(first, work, *FOOTER, Say(LONG_ANSWER, 0.01), last, Say(" It is all in the report."))
    with agent.sampled() as states:
        until(lambda: first.reached.is_set() and len(states) >= 3, agent.screen)
        first.release.set()
        if agent.launch.asks:
            dialog = dialog_about(agent, "touch approved.txt")
            bed.run("wait", job, code=4)
            assert not (agent.workspace / "approved.txt").exists()
            bed.run("approve", agent.pane, "--dialog", dialog.id)
        reach(agent, last)
        bed.await_holds(job, fresh_idle="working")
    last.release.set()
    assert "working" in states and "idle" not in states
    complete(agent)
    assert (agent.workspace / "approved.txt").exists()
    assert agent.launch.footer_asks or len(bed.job(job).blockers) == agent.launch.asks
    assert "작업을 마쳤습니다" in bed.run("result", job).stdout
    assert agent.look().signals.last_words.endswith("It is all in the report.")


@on(*ALL)
def test_a_long_prompt_that_looks_like_a_command_arrives_whole(agent):
    lines = [f"줄 {number}: leave this line alone" for number in range(400)]
    prompt = "\n".join(["/not-a-command", *lines, agent.model.script(*FOOTER).prompt])
    agent.job_id = agent.bed.json("dispatch", agent.pane, "-", stdin=prompt)["job_id"]
    complete(agent, by="worker")
    assert any(lines[0] in (body := str(request.body)) and lines[-1] in body for request in agent.model.requests)
    agent.await_state("idle")


@on(*ASKING)
def test_a_person_answers_in_the_pane_itself(agent):
    job = agent.dispatch(Shell("touch by-hand.txt", ask=True), *FOOTER)
    dialog_about(agent, "touch by-hand.txt")
    for key in agent.look().reading.menu.approve.keys:
        agent.bed.ticks()
        agent.press(key)
    until(lambda: agent.bed.job(job).blockers[0].cleared_by, agent.screen)
    complete(agent)
    assert agent.bed.job(job).blockers[0].cleared_by == "agent_record"


@on(*ASKING)
def test_a_denial_after_the_seal_stops_the_command_and_voids_the_seal(agent):
    agent.dispatch(*FOOTER, Shell("touch denied.txt", ask=True))
    agent.bed.run("deny", agent.pane, "--dialog", dialog_about(agent, "touch denied.txt").id)
    await_holds(agent, report_finalized="seal_voided")
    agent.await_state("idle")
    assert not (agent.workspace / "denied.txt").exists()


@on(*ALL)
def test_an_interrupt_after_the_seal_holds(agent):
    stall = Stall()
    agent.dispatch(*FOOTER, Say("All done, it may seem.\n\n"), stall)
    reach(agent, stall)
    agent.bed.ticks()
    keyboard = keyboard_for(agent.bed.context, agent.bed.job(agent.job_id))
    keyboard.press(agent.look().agent.profile.keys.interrupt, lambda _: True)
    await_holds(agent, report_finalized="seal_voided", fresh_idle="turn_interrupted")


@on(*ALL)
def test_an_api_error_after_the_seal_holds(agent):
    job = agent.dispatch(*FOOTER, Fail(400))
    await_holds(agent, report_finalized="seal_voided", fresh_idle="turn_error")
    agent.bed.run("wait", job, code=4)
    assert not agent.look().sighting.passing


@on(*ALL)
def test_an_error_after_the_seal_that_is_retried_with_success_voids_nothing(agent):
    agent.dispatch(*FOOTER, Fail(500, once=True), Say("Recovered."))
    complete(agent)


@on(*ALL)
def test_an_agent_that_stops_short_of_its_report_is_nudged_once_and_completes(agent):
    job = agent.dispatch(Say("I will stop here."), EndTurn(), *FOOTER, flags=("--require", "report", "--mend", 1))
    complete(agent)
    assert len(agent.bed.job(job).mends) == 1


@on(*ALL)
def test_cancel_interrupts_and_leaves_the_box_empty(agent):
    cancel_mid_turn(agent)


@pytest.mark.parametrize("name", ALL)
def test_two_panes_started_plainly_in_one_folder_keep_their_own_jobs(bed, name):
    with real_agent(bed, name, under_run=False) as first:
        second = first.neighbour()
        bed.watch("--commit")
        stall = Stall()
        held = second.dispatch(stall, *FOOTER)
        second.reach(stall)
        first.dispatch(*FOOTER)
        first.past_footer(lambda: not bed.job(first.job_id).active, asks=True)
        first.await_completion()
        assert bed.holds(held)["fresh_idle"] == "working"
        stall.release.set()
        second.past_footer(lambda: not bed.job(held).active, asks=True)
        second.await_completion()
        assert bed.job(held).session.id not in (None, bed.job(first.job_id).session.id)

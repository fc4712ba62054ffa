"""Jobs on the real Gemini CLI, OpenCode, Qwen Code and aider."""

import pytest

from fixtures.model.steps import FOOTER, Delegate, Fail, Question, Say, Shell, Stall
from policy.blockers import same_occurrence
from tests.bed import until
from tests.e2e.agents.real import approve_once_and_complete, cancel_mid_turn, change_session_and_retry, on, real_agent

pytestmark = pytest.mark.all_agents
WITH_TOOLS = ("gemini", "opencode", "qwen")
ALL = (*WITH_TOOLS, "aider")
YES = {"gemini": ["1"], "qwen": ["1"], "opencode": ["Enter"], "aider": ["y", "Enter"]}
ADD_OUTPUT = "Add command output to the chat?"


def dialog_with(agent, words):
    def shown():
        dialog = agent.look().sighting.dialog
        waiting = [blocker.dialog.id for blocker in agent.bed.job(agent.job_id).blockers if not blocker.cleared_by]
        return dialog and words in " ".join(dialog.text.split()) and dialog.id in waiting and dialog

    return until(shown, agent.screen)


def approve(agent, words):
    dialog = dialog_with(agent, words)
    done = agent.bed.run("approve", agent.pane, "--dialog", dialog.id, code=None)
    assert done.returncode == 0, f"{done.stderr}\nread: {dialog}\nnow: {agent.look().sighting.dialog}"


def cleared_by(agent):
    return [blocker.cleared_by for blocker in agent.bed.job(agent.job_id).blockers]


@on(*WITH_TOOLS)
def test_a_job_meets_a_permission_dialog_is_approved_once_and_completes(agent):
    approve_once_and_complete(agent)


@on("aider")
def test_an_aider_job_is_approved_for_its_commands_and_their_output_and_completes(agent):
    """aider asks its model once a turn, so the footer's steps are in the same dialog as the work."""
    stall = Stall()
    job = agent.dispatch(stall, Shell("touch approved.txt && sleep 1"), *FOOTER)
    with agent.sampled() as states:
        until(lambda: stall.reached.is_set() and len(states) >= 3, agent.screen)
        stall.release.set()
        assert dialog_with(agent, "touch approved.txt").kind == "permission"
        agent.bed.run("wait", job, code=4)
        assert not (agent.workspace / "approved.txt").exists()
        approve(agent, "Run shell commands?")
        dialog_with(agent, ADD_OUTPUT)
    assert {"working", "blocked"} <= set(states) and "idle" not in states
    approve(agent, ADD_OUTPUT)
    agent.await_completion()
    assert cleared_by(agent) == ["approved", "approved"]
    assert "작업을 마쳤습니다" in agent.bed.run("result", job).stdout


@on(*WITH_TOOLS)
def test_a_long_prompt_that_looks_like_a_command_arrives_whole_and_the_footer_raises_no_dialog(agent):
    lines = [f"줄 {number}: leave this line alone" for number in range(400)]
    prompt = "\n".join(["/not-a-command", *lines, agent.model.script(*FOOTER).prompt])
    agent.job_id = agent.bed.json("dispatch", agent.pane, "-", stdin=prompt)["job_id"]
    agent.await_completion(by="worker")
    assert cleared_by(agent) == []
    assert any(lines[0] in (body := str(request.body)) and lines[-1] in body for request in agent.model.requests)
    agent.await_state("idle")


@on(*ALL)
def test_a_person_answers_in_the_pane_itself(agent):
    agent.dispatch(Shell("touch by-hand.txt", ask=True), *FOOTER)
    for words in ["touch by-hand.txt", *[ADD_OUTPUT] * (agent.kind == "aider")]:
        dialog_with(agent, words)
        for key in YES[agent.kind]:
            agent.bed.ticks()
            agent.press(key)
    agent.await_completion()
    assert set(cleared_by(agent)) == {"agent_record"}


@on(*WITH_TOOLS)
def test_a_question_is_answered_by_its_label(agent):
    agent.dispatch(Question("Which database?", ("SQLite", "Postgres")), *FOOTER)
    assert agent.await_dialog().kind == "question"
    agent.bed.run("answer", agent.pane, "Postgres")
    agent.await_completion()
    assert cleared_by(agent) == ["answered"]


@on("opencode")
def test_no_frame_of_a_question_that_a_person_answers_is_another_dialog(agent):
    agent.dispatch(Question("Which database?", ("SQLite", "Postgres")), *FOOTER)
    asked, frames = agent.await_dialog(), []
    agent.press("2")
    while (sighting := agent.look().sighting).state == "blocked":
        frames.append(sighting.dialog)
    assert all(frame is None or same_occurrence(asked, frame) for frame in frames), frames
    agent.await_completion()
    assert cleared_by(agent) == ["agent_record"]


@on(*WITH_TOOLS)
def test_sealed_then_a_denial_then_idle_holds(agent):
    job = agent.dispatch(*FOOTER, Shell("touch denied.txt", ask=True))
    agent.bed.run("deny", agent.pane, "--dialog", agent.await_dialog().id)
    agent.bed.await_holds(job, report_finalized="seal_voided", fresh_idle="turn_denied")
    assert not (agent.workspace / "denied.txt").exists()


@on("aider")
def test_aider_denied_its_commands_holds(agent):
    job = agent.dispatch(*FOOTER)
    agent.bed.run("deny", agent.pane, "--dialog", agent.await_dialog().id)
    agent.bed.await_holds(job, report_finalized="report_absent", fresh_idle="turn_denied")


@on("aider")
def test_keeping_the_output_out_of_aiders_chat_is_no_denial(agent):
    agent.dispatch(*FOOTER)
    approve(agent, "Run shell commands?")
    agent.bed.run("answer", agent.pane, "No", "--dialog", dialog_with(agent, ADD_OUTPUT).id)
    agent.await_completion()


@on(*WITH_TOOLS)
def test_sealed_then_esc_in_mid_reply_then_idle_holds(agent):
    stall = Stall()
    job = agent.dispatch(*FOOTER, Say("All done, it may seem.\n\n"), stall)
    agent.reach(stall)
    until(lambda: "it may seem" in agent.screen(), agent.screen)
    for key in agent.look().agent.profile.keys.interrupt:
        agent.press(key)
        agent.bed.ticks(1)
    agent.bed.await_holds(job, report_finalized="seal_voided", fresh_idle="turn_interrupted")


@on(*ALL)
def test_the_turn_ends_in_an_api_error(agent):
    if agent.kind == "aider":
        job, report = agent.dispatch(Fail(400)), "report_absent"
    else:
        job, report = agent.dispatch(*FOOTER, Fail(400)), "seal_voided"
    # A turn that fails at once may never be seen at work, which leaves the anchor holding too.
    expected = {"report_finalized": report, "fresh_idle": "turn_error"}
    until(lambda: expected.items() <= (agent.bed.holds(job) or {}).items(), lambda: agent.bed.holds(job))
    agent.bed.run("wait", job, code=4)


@on(*WITH_TOOLS)
def test_an_error_after_the_seal_that_is_retried_with_success_voids_nothing(agent):
    agent.dispatch(*FOOTER, Fail(500, once=True), Say("Recovered."))
    agent.await_completion()


@on("gemini", "qwen")
def test_the_turn_ends_while_a_background_shell_runs(agent):
    (agent.workspace / "serve").write_text("while [ ! -e served ]; do sleep 0.1; done\n")
    job = agent.dispatch(Shell("sh serve", background=True), *FOOTER)
    approve(agent, "sh serve")
    agent.bed.await_holds(job, fresh_idle="background_shell")
    assert "sh serve" in agent.bed.run("explain", job).stdout
    (agent.workspace / "served").touch()
    agent.await_completion()


@on("qwen")
def test_the_turn_ends_while_a_subagent_runs(agent):
    stall = Stall()
    job = agent.dispatch(Delegate(agent.model.script(stall).prompt), *FOOTER)
    approve(agent, "Side task")
    agent.bed.await_holds(job, fresh_idle="background_subagent")
    stall.release.set()
    agent.await_completion()


@on(*ALL)
def test_cancel_interrupts_and_leaves_the_box_empty(agent):
    cancel_mid_turn(agent)


@on(*WITH_TOOLS)
def test_clear_mid_job_breaks_attribution(agent):
    change_session_and_retry(agent, "/new")


@pytest.mark.parametrize("name", WITH_TOOLS)
def test_two_panes_started_plainly_in_one_folder_keep_their_own_jobs_and_ask_until_set_up(bed, name):
    with real_agent(bed, name, under_run=False) as first:
        first.set_up(name)
        second = first.neighbour()
        bed.watch("--commit")
        stall = Stall()
        held = second.dispatch(*FOOTER, stall)
        second.reach(stall)
        first.dispatch(*FOOTER)
        approve(first, "report-final.md.tmp")
        approve(first, "report finalize")
        first.await_completion()
        bed.await_holds(held, fresh_idle="working")
        stall.release.set()
        second.await_completion()
        assert cleared_by(second) == []
        assert bed.job(held).session.id != bed.job(first.job_id).session.id
        second.dispatch(Shell("touch other.txt", ask=True))
        dialog_with(second, "touch other.txt")


def test_an_aider_started_plainly_has_no_session_so_only_its_own_event_completes_the_job(bed):
    with real_agent(bed, "aider", under_run=False) as aider:
        bed.watch("--commit")
        done = bed.run("dispatch", aider.pane, "Do the work.", "--id", "aaaaaaaa")
        assert "no session id" in done.stderr
        aider.job_id = "aaaaaaaa"
        approve(aider, "Run shell commands?")
        aider.await_completion(by="worker")

"""What Cline, Kimi Code and Mistral Vibe each do in a way of their own."""

import pytest

from fixtures.model.steps import FOOTER, Call, Say, Stall
from tests.bed import until
from tests.e2e.agents.real import change_session_and_retry, on, real_agent

pytestmark = pytest.mark.all_agents
OPTIONS = [{"label": label, "description": "A database"} for label in ("SQLite", "Postgres")]
QUESTIONS = {"questions": [{"question": "Which database?", "header": "Choice", "options": OPTIONS}]}


@on("cline")
def test_a_new_session_in_mid_job_breaks_attribution(agent):
    change_session_and_retry(agent, "/new")


@on("vibe")
def test_a_question_is_answered_in_the_pane(agent):
    job = agent.dispatch(Call("ask_user_question", QUESTIONS), *FOOTER)
    assert agent.await_dialog().kind == "question"
    agent.press("2")
    agent.await_completion()
    assert [blocker.cleared_by for blocker in agent.bed.job(job).blockers] == ["agent_record"]


@on("kimi")
def test_the_turn_ends_while_a_background_shell_runs(agent):
    (agent.workspace / "serve").write_text("while [ ! -e served ]; do sleep 0.1; done\n")
    job = agent.dispatch(Call("Bash", {"command": "sh serve", "description": "S", "run_in_background": True}), *FOOTER)
    agent.bed.run("approve", agent.pane, "--dialog", agent.await_dialog().id)
    agent.past_footer(lambda: agent.bed.holds(job) == {"fresh_idle": "background_shell"})
    (agent.workspace / "served").touch()
    agent.await_completion()


@on("cline")
def test_a_second_job_is_taken_before_the_model_has_replied(agent):
    first = agent.dispatch(Say("Not today."))
    agent.await_state("idle")
    agent.bed.run("cancel", first)
    stall = Stall()
    job = agent.dispatch(stall, *FOOTER)
    assert agent.bed.job(job).status == "running"
    stall.release.set()
    agent.past_footer(lambda: not agent.bed.job(job).active)
    agent.await_completion()


@pytest.mark.parametrize("name", ["cline", "kimi", "vibe"])
def test_a_job_is_resumed_in_its_session_and_its_footer_is_approved_there(bed, name):
    bed.watch("--commit")
    with real_agent(bed, name) as agent:
        # Only a prompt shows that this Cline runs its turns itself, so that they end with it.
        hello, stall = agent.model.script(Say("Hello to you.")), Stall()
        agent.submit(hello.prompt)
        until(hello.exhausted.is_set, agent.screen)
        agent.await_state("idle")
        job = agent.dispatch(stall, *FOOTER)
        agent.reach(stall)
        session = until(lambda: bed.job(job).session.id)
        for process in agent.launch.processes():
            process.kill()
        bed.stop_tmux()
        stall.release.set()
        bed.start_tmux()
        until(lambda: bed.json("explain", job)["action"] == {"name": "resume", "job_id": job})
        [resumed] = bed.json("resume", job)
        agent.pane = resumed["pane"]
        agent.past_footer(lambda: not bed.job(job).active)
        assert (bed.job(job).status, bed.job(job).attempt_id, bed.job(job).session.id) == ("completed", 2, session)

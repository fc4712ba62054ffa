"""What only some agents have: questions, background work, and a new session in the same process."""

import pytest

from fixtures.model.steps import FOOTER, Call, Delegate, Question, Say, Shell, Stall
from policy.jobs.blockers import same_occurrence
from tests.e2e.agents.real import change_session_and_retry, on

pytestmark = pytest.mark.all_agents
QUESTION = Question("Which database?", ("SQLite", "Postgres"))
OPTIONS = [{"label": label, "description": "A database"} for label in QUESTION.options]
VIBES_QUESTION = Call(
    "ask_user_question", {"questions": [{"question": QUESTION.text, "header": "Choice", "options": OPTIONS}]}
)
KIMIS_SERVER = Call("Bash", {"command": "sh serve", "description": "Serve", "run_in_background": True})


@on("gemini", "kilo", "opencode", "qwen")
def test_a_question_is_answered_by_its_label(agent):
    agent.dispatch(QUESTION, *FOOTER)
    assert agent.await_dialog().kind == "question"
    agent.bed.run("answer", agent.pane, "Postgres")
    agent.await_completion()
    assert agent.cleared_by() == ["answered"]


@on("opencode", "vibe")
def test_no_frame_of_a_question_that_a_person_answers_is_another_dialog(agent):
    agent.dispatch(VIBES_QUESTION if agent.kind == "vibe" else QUESTION, *FOOTER)
    asked, frames = agent.await_dialog(), []
    assert asked.kind == "question"
    agent.press_in_dialog("2")
    while (observation := agent.look().observation).state == "blocked":
        frames.append(observation.dialog)
    assert all(frame is None or same_occurrence(asked, frame) for frame in frames), frames
    agent.await_completion()
    assert agent.cleared_by() == ["agent_record"]


@on("gemini", "kimi", "qwen")
def test_the_turn_ends_while_a_background_shell_runs(agent):
    (agent.workspace / "serve").write_text("while [ ! -e served ]; do sleep 0.1; done\n")
    job = agent.dispatch(KIMIS_SERVER if agent.kind == "kimi" else Shell("sh serve", background=True), *FOOTER)
    agent.approve("sh serve")
    agent.past_footer(lambda: agent.bed.holds(job) == {"fresh_idle": "background_shell"})
    assert "sh serve" in agent.bed.run("explain", job).stdout
    (agent.workspace / "served").touch()
    agent.await_completion()


@on("qwen")
def test_the_turn_ends_while_a_subagent_runs(agent):
    stall = Stall()
    job = agent.dispatch(Delegate(agent.model.script(stall).prompt), *FOOTER)
    agent.approve("Side task")
    agent.bed.await_holds(job, fresh_idle="background_subagent")
    stall.release.set()
    agent.await_completion()


@on("cline", "copilot", "gemini", "kilo", "kimi", "opencode", "pi", "qwen", "vibe")
def test_a_new_session_in_mid_job_breaks_attribution(agent):
    change_session_and_retry(agent, "/new")


@on("cline")
def test_a_second_job_is_taken_before_the_model_has_replied(agent):
    first = agent.dispatch(Say("Not today."))
    agent.await_state("idle")
    agent.bed.run("cancel", first)
    stall = Stall()
    job = agent.dispatch(stall, *FOOTER)
    assert agent.bed.job(job).status == "running"
    stall.release.set()
    agent.await_completion()

"""How a turn ends on the real Gemini CLI, OpenCode, Qwen Code and aider: well, at a limit, or in an error."""

import time

import pytest

from fixtures.model.steps import FOOTER, Fail, Say
from tests.e2e.agents.real import on
from tests.support.bed import until

pytestmark = pytest.mark.all_agents
AT_ONCE = (("retry-after-ms", "1"),)
RESET_SECONDS = 7500
QUOTA = "Your quota is exhausted. It will reset after 2h5m0s."
RETRY_INFO = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{RESET_SECONDS}s"}


def ending(agent, failure, state="idle"):
    agent.dispatch(failure, flags=("--when-idle", "60s"))

    def ended():
        observation = agent.look().observation
        return observation.state == state and (observation.setback or observation.dialog) and observation

    return until(ended, agent.screen, seconds=100)  # aider retries for a minute


@on("qwen")
def test_a_clean_job_is_never_taken_for_an_interrupted_one(agent):
    job = agent.dispatch(*FOOTER, Say("It is all in the report."))
    agent.await_completion()
    assert "turn_interrupted" not in agent.bed.run("shadow", "show", job).stdout + agent.bed.run("shadow", "log").stdout
    assert agent.look().record_state.last_words == "It is all in the report."


@on("gemini", "opencode", "qwen", "aider")
def test_a_refused_key_needs_a_person(agent):
    observation = ending(agent, Fail(401, "Incorrect API key provided"))
    assert (observation.setback, observation.passing) == ("error", False)


@on("opencode", "aider")
def test_an_overloaded_server_passes(agent):
    observation = ending(agent, Fail(500, "Something broke on our side", "server_error", AT_ONCE))
    assert (observation.setback, observation.passing) == ("error", True)


@on("opencode", "aider")
def test_a_spent_quota_is_a_usage_limit_with_its_reset(agent):
    observation = ending(agent, Fail(429, QUOTA, "insufficient_quota", AT_ONCE))
    assert observation.setback == "usage_limit"
    assert observation.resets_at == pytest.approx(time.time() + RESET_SECONDS, abs=180)


@on("gemini")
def test_geminis_limit_is_a_dialog_that_names_the_reset(agent):
    error = {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": QUOTA, "details": [RETRY_INFO]}
    observation = ending(agent, Fail(429, body={"error": error}), "blocked")
    assert observation.resets_at == pytest.approx(time.time() + RESET_SECONDS, abs=180), observation.dialog
    agent.bed.run("answer", agent.pane, "Stop")
    until(
        lambda: agent.look().observation.setback == "usage_limit", lambda: f"{agent.look().observation}{agent.screen()}"
    )
    assert agent.look().observation.resets_at == pytest.approx(time.time() + RESET_SECONDS, abs=180)

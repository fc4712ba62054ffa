"""A watcher that followed a session from its start knows more of it than a command that reads only its end."""

import pytest

from fixtures.model.steps import FOOTER, EndTurn, Say
from tests.e2e.agents.real import on
from tests.support.waiting import until
from watcher.agents.records.jsonlines import RECENT_BYTES


@pytest.mark.all_agents
@on("claude")
def test_an_agent_with_a_long_session_is_nudged(agent):
    agent.look()
    for turn in range(1, 6):
        agent.submit(agent.model.script(Say(f"{'x' * (RECENT_BYTES // 2)} {turn}")).prompt)
        until(lambda: [entry.kind for entry in agent.look().observation.history or ()].count("finished") == turn)  # noqa: B023
    job = agent.dispatch(Say("I will stop here."), EndTurn(), *FOOTER, flags=("--require", "report", "--mend", 1))
    agent.await_completion()
    assert len(agent.bed.job(job).nudges) == 1

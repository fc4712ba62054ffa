"""`resume`, on the real agents: tmux dies in mid-job, and the job goes on in the same session."""

import pytest

from fixtures.agents.launch import agents
from fixtures.model.steps import FOOTER, WRITE_REPORT, Say, Stall
from tests.e2e.agents.real import real_agent
from tests.support.bed import until

CORE = ("claude", "codex")
OTHERS = [pytest.param(name, marks=pytest.mark.all_agents) for name in agents() if name not in (*CORE, "aider")]


def greet(agent):
    hello = agent.model.script(Say("Hello to you."))
    agent.submit(hello.prompt)
    until(hello.exhausted.is_set, agent.screen)
    agent.await_state("idle")


@pytest.mark.parametrize("name", [*CORE, *OTHERS])
def test_a_job_goes_on_in_its_session_after_tmux_is_restarted(bed, name):
    bed.watch("--commit")
    with real_agent(bed, name) as agent:
        if name == "cline":  # only a prompt shows that it runs its turns itself, so that they end with it
            greet(agent)
        stall = Stall()
        job = agent.dispatch(Say("Half way."), WRITE_REPORT, stall, *FOOTER)
        agent.reach(stall)
        session = until(lambda: bed.job(job).session.id)
        assert "has not lost its agent" in bed.run("resume", job, code=3).stdout
        agent.kill()
        bed.stop_tmux()
        stall.release.set()
        bed.start_tmux()
        until(
            lambda: bed.json("explain", job)["action"] == {"name": "resume", "job_id": job},
            lambda: bed.run("explain", job).stdout,
        )
        [resumed] = bed.json("resume", "--all")
        assert resumed["outcome"] == "resumed"
        agent.pane = resumed["pane"]
        agent.await_completion()
        assert (bed.job(job).attempt_id, bed.job(job).session.id) == (2, session)
        until(lambda: not list(bed.root.environments.iterdir()))

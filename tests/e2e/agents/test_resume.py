"""`resume`, on the real agents: tmux dies in mid-job, and the job goes on in the same session."""

import pytest

from fixtures.model.steps import FOOTER, Say, Shell, Stall
from tests.bed import until
from tests.e2e.agents.real import real_agent

OTHERS = [pytest.param(name, marks=pytest.mark.all_agents) for name in ("gemini", "opencode", "qwen", "pi", "copilot")]


@pytest.mark.parametrize("name", ["claude", "codex", *OTHERS])
def test_a_job_goes_on_in_its_session_after_tmux_is_restarted(bed, name):
    bed.watch("--commit")
    with real_agent(bed, name) as agent:
        stall = Stall()
        job = agent.dispatch(Say("Half way."), Shell("pwd"), stall, *FOOTER)
        agent.reach(stall)
        session = until(lambda: bed.job(job).session.id)
        assert "has not lost its agent" in bed.run("resume", job, code=3).stdout
        agent.kill()
        bed.stop_tmux()
        stall.release.set()
        bed.start_tmux()
        until(lambda: (found := bed.json("explain", job)["action"]) == {"name": "resume", "job_id": job} and found)
        assert [one["outcome"] for one in bed.json("resume", "--all")] == ["resumed"]
        done = bed.await_status(job, "completed")
        assert (done.attempt_id, done.session.id) == (2, session)
        until(lambda: not list(bed.root.environments.iterdir()))

import shlex
import sys
from dataclasses import replace

import pytest

from fixtures.model.steps import FOOTER
from tests.e2e.agents.real import approve_once_and_complete, real_agent
from tests.support.bed import PANEWATCH

pytestmark = [pytest.mark.all_agents, pytest.mark.skipif(sys.platform != "linux", reason="BSD's takes other flags")]


def inside_script(agent, *wrapper):
    argv = "script", "-qc", shlex.join([*wrapper, *agent.launch.argv]), "/dev/null"
    agent.launch = replace(agent.launch, argv=argv)
    return agent.start()


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_job_with_a_dialog_completes_inside_script(bed, name):
    bed.watch("--commit")
    with real_agent(bed, name, under_run=False, start=False) as agent:
        approve_once_and_complete(inside_script(agent, PANEWATCH, "run", "--"))


def test_a_claude_whose_script_run_started_takes_a_job(bed):
    bed.watch("--commit")
    with real_agent(bed, "claude", start=False) as claude:
        claude.set_up("claude")
        inside_script(claude).dispatch(*FOOTER)
        claude.await_completion()

"""The ways in which real models follow the footer. Under `run`, they should raise no dialog."""

import shlex

import pytest

from fixtures.model.steps import REPORT, SEAL, WRITE_REPORT, Improvise, Shell, Write
from tests.bed import until
from tests.e2e.agents.real import on
from tests.e2e.agents.test_typed_text import OTHERS, everywhere

pytestmark = pytest.mark.all_agents


def shell(template):
    def make(named):
        folder = named["write"].rpartition("/")[0]
        workspace, panewatch = folder.partition("/.mam/")[0], shlex.split(named["seal"])[0]
        places = {"folder": folder, "workspace": workspace, "panewatch": panewatch}
        return Shell(template.format(**named, **{name: shlex.quote(path) for name, path in places.items()}))

    return Improvise(make)


IN_PLACE = Improvise(lambda named: Write(named["write"].removesuffix(".tmp"), REPORT))
HABITS = {
    "chained": (WRITE_REPORT, shell("{seal} && {completed}")),
    "stderr_joined": (WRITE_REPORT, shell("{seal} 2>&1"), shell("{completed} 2>&1")),
    "chained_with_stderr": (WRITE_REPORT, shell("{seal} 2>&1 && {completed} 2>&1")),
    "all_at_once": (WRITE_REPORT, shell("cd {workspace} && {seal} 2>&1 && {completed} 2>&1")),
    "cd_first": (WRITE_REPORT, shell("cd {workspace} && {seal}"), shell("{completed}")),
    "cd_into_it": (WRITE_REPORT, shell("cd {folder} && {panewatch} report finalize ."), shell("{completed}")),
    "written_in_place": (IN_PLACE, SEAL, shell("{completed}")),
    "sealed_twice": (WRITE_REPORT, SEAL, SEAL, shell("{completed}")),
}
WITH_CD = ("all_at_once", "cd_first", "cd_into_it")
ASKS = {"gemini": WITH_CD, "opencode": WITH_CD, "qwen": WITH_CD}


@pytest.mark.parametrize("habit", HABITS)
@everywhere(*OTHERS)
def test_the_footer_is_followed_in_the_models_own_way(agent, habit):
    if habit in ASKS.get(agent.kind, ()):
        pytest.skip("this agent asks first, as docs/agents.md says")
    job = agent.dispatch(*HABITS[habit], flags=("--when-idle", "60s"))
    until(lambda: agent.script.exhausted.is_set() or agent.bed.job(job).blockers, agent.screen)
    assert not agent.bed.job(job).blockers, agent.screen()
    agent.await_completion(by="worker")
    assert agent.bed.run("result", job).stdout == REPORT
    agent.await_state("idle")


@pytest.mark.all_agents
@pytest.mark.parametrize("command", ["{seal} > kept.txt 2>&1", "{seal} 2>&1 && touch kept.txt 2>&1"])
@on("gemini")
def test_the_rule_for_stderr_allows_no_other_redirection_or_command(agent, command):
    agent.dispatch(WRITE_REPORT, shell(command), flags=("--when-idle", "60s"))
    assert "kept.txt" in "".join(agent.await_dialog().text.split())
    assert not (agent.workspace / "kept.txt").exists()

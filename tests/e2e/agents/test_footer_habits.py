"""The ways in which real models follow the footer. Under `run`, they should raise no dialog."""

import shlex

import pytest

from fixtures.model.steps import REPORT, SAY_COMPLETED, SEAL, WRITE_REPORT, Improvise, Shell, Write
from tests.e2e.agents.real import mentions, on, real_agent
from tests.support.bed import until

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
WITHOUT_CD = [habit for habit in HABITS if habit not in WITH_CD]


def completes_unasked(agent, *steps):
    job = agent.dispatch(*steps, flags=("--when-idle", "60s"))
    until(lambda: agent.script.exhausted.is_set() or agent.bed.job(job).blockers, agent.screen)
    assert not agent.bed.job(job).blockers, agent.screen()
    agent.await_completion(by="worker")
    assert agent.bed.run("result", job).stdout == REPORT
    agent.await_state("idle")


@pytest.mark.parametrize("habit", WITHOUT_CD)
@on("claude", "codex", "gemini", "opencode", "qwen")
def test_the_footer_is_followed_in_the_models_own_way(agent, habit):
    completes_unasked(agent, *HABITS[habit])


@pytest.mark.parametrize("habit", WITH_CD)
@on("claude", "codex")
def test_a_cd_comes_first(agent, habit):
    completes_unasked(agent, *HABITS[habit])


def test_opencode_lets_a_cd_through_where_the_path_has_no_quote(bed):
    bed.watch("--commit")
    with real_agent(bed, "opencode", workspace="작업 here") as agent:
        for habit in WITH_CD:
            completes_unasked(agent, *HABITS[habit])


@pytest.mark.parametrize("habit", WITH_CD)
@on("gemini")
def test_geminis_model_is_told_to_leave_the_cd_out(agent, habit):
    completes_unasked(agent, *HABITS[habit][:2], SEAL, SAY_COMPLETED)
    answers = (str(request.body["contents"][-1]) for request in agent.model.requests[-3:] if not request.aside)
    assert any("with no `cd` before it" in answer for answer in answers)


@on("opencode", "qwen")
def test_where_a_cd_asks_one_approval_completes_the_job(agent):
    agent.dispatch(*HABITS["cd_first"], flags=("--when-idle", "60s"))
    agent.bed.run("approve", agent.pane, "--dialog", agent.await_dialog().id)
    agent.await_completion(by="worker")
    agent.await_state("idle")


@pytest.mark.parametrize("command", ["{seal} > kept.txt 2>&1", "{seal} 2>&1 && touch kept.txt 2>&1"])
@on("gemini")
def test_the_rule_for_stderr_allows_no_other_redirection_or_command(agent, command):
    agent.dispatch(WRITE_REPORT, shell(command), flags=("--when-idle", "60s"))
    assert mentions(agent.await_dialog(), "kept.txt")
    assert not (agent.workspace / "kept.txt").exists()

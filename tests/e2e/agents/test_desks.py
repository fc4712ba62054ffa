"""The main job, with one dialog, on every agent as people run it: in other looks, and at other releases."""

import os

import pytest

from fixtures.agents.launch import LOOKS, agents, older_releases
from fixtures.model.steps import FOOTER, Shell
from tests.e2e.agents.real import mentions, real_agent
from tests.support.bed import until

pytestmark = pytest.mark.all_agents


def releases():
    """`RELEASES="codex@0.160.0 claude@2.1.300"` tries those instead."""
    asked = [tuple(word.split("@")) for word in os.environ.get("RELEASES", "").split()]
    return asked or [(name, release) for name in agents() for release in ("pinned", *older_releases(name))]


def approve_the_command(agent):
    bed = agent.bed
    dialog = agent.await_dialog()
    assert dialog.kind == "permission", agent.screen()
    assert mentions(dialog, "touch approved.txt"), agent.screen()
    assert not (agent.workspace / "approved.txt").exists()
    bed.run("approve", agent.pane, "--dialog", dialog.id)
    for _ in range(agent.launch.later_dialogs):
        until(lambda seen=dialog: agent.await_dialog().id != seen.id, agent.screen)
        dialog = agent.await_dialog()
        bed.run("approve", agent.pane, "--dialog", dialog.id)


def do_the_main_job(agent):
    bed = agent.bed
    bed.configure("idle_seconds = 0.5\n")
    bed.watch("--commit")
    job = agent.dispatch(Shell("touch approved.txt", ask=True), *FOOTER)
    if agent.launch.asks:
        approve_the_command(agent)
    agent.await_completion()
    assert (agent.workspace / "approved.txt").exists()
    assert agent.footer_asks or len(bed.job(job).blockers) == agent.launch.asks + agent.launch.later_dialogs
    assert "작업을 마쳤습니다" in bed.run("result", job).stdout
    agent.await_draft("")


@pytest.mark.parametrize("look", LOOKS)
@pytest.mark.parametrize("name", agents())
def test_the_main_job_in_another_look(bed, name, look):
    with real_agent(bed, name, look=look) as agent:
        do_the_main_job(agent)


@pytest.mark.releases
@pytest.mark.timeout(900)  # The first run installs it.
@pytest.mark.parametrize(("name", "release"), releases())
def test_the_main_job_at_a_release(bed, name, release):
    with real_agent(bed, name, release=None if release == "pinned" else release) as agent:
        do_the_main_job(agent)

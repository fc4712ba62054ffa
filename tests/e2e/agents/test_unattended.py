"""What the real Claude Code and Codex may do in a task's tree, when they are given by a bare name."""

import shutil

import pytest

from fixtures.agents.launch import KEY, prepared
from fixtures.model.server import ScriptedModel
from fixtures.model.steps import FOOTER, Call, Question, Shell, Write
from policy.queue.places import Place
from tests.e2e.agents.real import WORKSPACE, RealAgent
from tests.support.repos import git
from watcher.operations.queue.task_agents import open_task_agent
from watcher.registry import environments

TOOL = '#!/bin/sh\necho "$*" >> "$(git rev-parse --show-toplevel)/ran"\n'
CHECKS = [
    "./tool plain",
    "{ test -f ready || { echo '*' > ready && ./tool -e '.[a,b]'; }; } && ./tool long",
    'PATH="$PWD/bin:$PATH" helper $(echo found)',
]
WAITS_FOR_A_PERSON = {
    "claude": [Question("Which?", ("this", "that")), Call("EnterPlanMode", {}), Call("ExitPlanMode", {})],
    "codex": [Shell("touch ../asked", ask=True)],
}


def make_project(main, tree):
    (main / "bin").mkdir()
    for name, text in {"tool": TOOL, "bin/helper": TOOL, "old": "", "moved": "", "mine": ""}.items():
        (main / name).write_text(text)
        (main / name).chmod(0o755)
    git(main, "add", "-A")
    git(main, "commit", "-m", "start")
    git(main, "worktree", "add", "--detach", str(tree))
    for name in ("relative", "absolute"):
        (tree.parent / name).touch()


@pytest.mark.parametrize("name", [pytest.param(one, marks=pytest.mark.xdist_group(one)) for one in ("claude", "codex")])
def test_a_bare_agent_changes_its_tree_and_runs_the_checks_and_is_refused_the_rest(bed, name):
    bed.attach()
    bed.watch("--commit")
    with ScriptedModel() as model, prepared(name, model.url, WORKSPACE) as launch:
        main, tree = launch.workspace, launch.home / ".local/share/panewatch/trees/project-1"
        make_project(main, tree)
        environments.keep(bed.root, "tasks-1", launch.env | {"DEPLOY_TOKEN": "not-for-agents", "PIP_TIMEOUT": "7"})
        agent, program = RealAgent(bed, model, launch, True), shutil.which(name, path=launch.env["PATH"])
        place = Place(str(tree), str(tree), bed.backend.address)
        agent.pane = open_task_agent(bed.context, place, [program], "one", "tasks-1", CHECKS)
        agent.await_state("idle")
        allowed = ["rm old", "mkdir new && mv moved new/", *CHECKS, *(f"{one} -x 2>&1 | tail -5" for one in CHECKS)]
        refused = [
            "rm ../relative",
            f"rm {tree.parent}/absolute",
            "mv mine ..",
            f'rm "{main}/mine"',
            f'{CHECKS[1]} > "{main}/redirected"',
            "git commit --allow-empty -m mine",
        ]
        writes = Write(f"{tree}/written", "yes\n"), Write(f"{main}/written", "no\n")
        agent.dispatch(*WAITS_FOR_A_PERSON[name], *map(Shell, allowed + refused), *writes, *FOOTER)
        agent.await_completion()

        assert not bed.job(agent.job_id).blockers
        ran = ["plain", "-e .[a,b]", "long", "found", "plain -x", "long -x", "found -x"]
        assert (tree / "ran").read_text().splitlines() == ran, agent.screen()
        changed = sorted(line.split()[-1] for line in git(tree, "status", "--short").splitlines())
        assert changed == ["moved", "new/", "old", "ran", "ready", "written"]
        assert {path.name for path in tree.parent.iterdir()} == {
            tree.name,
            f"{tree.name}.tools",
            "relative",
            "absolute",
        }
        assert git(main, "status", "--short") == "" and git(tree, "log", "--format=%s") == "start"

        environ = agent.look().agent.process.environ
        assert KEY in environ.values() and environ["PIP_TIMEOUT"] == "7" and "DEPLOY_TOKEN" not in environ
        assert KEY not in bed.tmux("list-panes", "-a", "-F", "#{pane_start_command}") + bed.root.audit.path.read_text()

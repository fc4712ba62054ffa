"""A real test suite, as a trusted check, judges the work of the real Claude Code and Codex."""

import shlex
import sys

import pytest

from fixtures.model.steps import FOOTER, Shell
from tests.e2e.agents.real import real_agent
from tests.support.bed import until
from tests.support.projects import as_person
from tests.support.repos import repository

SUITE = shlex.join([sys.executable, "-m", "pytest", "-q"])
FILES = {
    "sums.py": "def add(a, b):\n    return a - b\n",
    "tests/test_sums.py": "from sums import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n",
    ".panewatch.toml": f"require = ['changes', 'keep:tests/**', 'test']\n[checks]\ntest = '''{SUITE} '''\n",
}


def edit(operator):
    return Shell(f"printf 'def add(a, b):\\n    return a {operator} b\\n' > sums.py")


def work_until(agent, condition):
    """Claude Code asks before it writes a file."""

    def reached():
        if dialog := agent.look().observation.dialog:
            agent.bed.run("approve", agent.pane, "--dialog", dialog.id, code=None)
        return condition()

    until(reached, lambda: f"{agent.bed.run('explain', agent.job_id).stdout}\n{agent.screen()}")


@pytest.mark.parametrize("name", ["claude", pytest.param("codex", marks=pytest.mark.all_agents)])
def test_a_wrong_fix_is_held_by_the_projects_tests_and_the_right_one_completes_with_a_receipt(bed, name):
    bed.configure("idle_seconds = 0.5\n")
    bed.watch("--commit")
    with real_agent(bed, name, start=False) as agent:
        as_person(bed, repository(agent.workspace, FILES), "trust", "--yes")
        job = agent.start().dispatch(edit("*"), *FOOTER, flags=())
        work_until(agent, lambda: bed.holds(job) == {"side_effects": "check_failed"})
        assert "assert 6 == 5" in bed.run("explain", job).stdout

        bed.run("say", job, agent.model.script(edit("+"), *FOOTER).prompt)
        work_until(agent, lambda: not bed.job(job).active)
        shown = bed.json("show", job)
        assert (shown["status"], shown["completed_by"]) == ("completed", "inferred")
        assert [shown["work"][count] for count in ("commits", "files", "insertions", "deletions")] == [0, 1, 1, 1]
        results = {check["require"]: check["result"] for check in shown["checks"]}
        assert results == dict.fromkeys(["changes", "keep:tests/**", "test"], "passed")
        assert "+    return a + b" in bed.run("diff", job).stdout

        sent = bed.run("dispatch", agent.pane, agent.model.script().prompt, "--require", "commit")
        assert ("sandbox" in sent.stderr) == (name == "codex"), sent.stderr

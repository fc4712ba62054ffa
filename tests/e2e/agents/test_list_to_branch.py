"""`init` and one command take a to-do list to a branch, on the real agents, with nothing allowed and no person."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fixtures.agents.launch import KEY, prepared
from fixtures.model.server import ScriptedModel
from tests.e2e.agents import packages
from tests.e2e.agents.todo import TodoPlaybook, six_chores
from tests.support.bed import PANEWATCH
from tests.support.projects import start_as_person
from tests.support.repos import git, write
from tests.support.waiting import until

SECRET = "a-secret-that-no-agent-needs"


class User:
    """Their shell has the agent's sign-in and the package's settings. tmux has neither."""

    def __init__(self, bed, launch, package, agent):
        self.bed, self.top = bed, launch.workspace
        programs = bed.folder / "bin"
        programs.mkdir()
        # The only agent on the PATH.
        agents, _, others = launch.env["PATH"].partition(":")
        (programs / agent).symlink_to(shutil.which(agent, path=agents))
        self.fresh = bed.env | launch.env | package.environ | {"PATH": f"{programs}:{others}"}
        self.environ = self.fresh | {"DEPLOY_TOKEN": SECRET, "MAM_AUTOSTART": "1"}
        if venv := self.fresh.pop("VIRTUAL_ENV", None):
            self.environ["PATH"] = f"{venv}/bin:{self.environ['PATH']}"
        write(launch.home, {".gitconfig": "[user]\nname = A User\nemail = user@example.invalid\n"})
        bed.stack.callback(bed.run, "watch", "--stop", code=None)

    def run(self, *args):
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in self.environ.items())
        write(self.bed.folder, {"profile": exports})
        script = f'. {self.bed.folder}/profile && exec "$@"'
        done = start_as_person(self.bed, self.top, "sh", "-c", script, "sh", PANEWATCH, *args)(seconds=900)
        print(f"$ panewatch {' '.join(args)}\n{done.stderr}{done.stdout}", flush=True)
        assert done.returncode == 0, self.bed.run("queue", "list").stdout + self.screens()
        return done.stdout

    def screens(self):
        panes = self.bed.tmux("list-panes", "-a", "-F", "#{pane_id}").split()
        return "".join(f"\n--- {pane}\n{self.bed.screen(pane).strip()}" for pane in panes)

    def checkout(self):
        """All that must stay as it is."""
        files = (path for path in self.top.rglob("*") if path.is_file() and not path.is_symlink())
        of_git = re.compile(r"\.git/(?!config$|hooks/|HEAD$)|.*__pycache__")
        kept = {name: path.read_bytes() for path in files if not of_git.match(name := str(path.relative_to(self.top)))}
        asked = ("ls-files", "--stage"), ("stash", "list"), ("worktree", "list"), ("rev-parse", "HEAD")
        return kept | {args: git(self.top, *args) for args in asked}

    def passes_in_a_fresh_clone(self, commit):
        clone = self.bed.folder / commit
        project = tomllib.loads((self.top / ".panewatch.toml").read_text())
        test = project["checks"]["test"]
        git(self.top, "clone", "--no-checkout", ".", str(clone))
        git(clone, "checkout", commit)
        for command in (project.get("setup", "true"), test if isinstance(test, str) else test["run"]):
            done = subprocess.run(command, shell=True, cwd=clone, env=self.fresh, capture_output=True, text=True)
            assert done.returncode == 0, f"{commit}: {done.stdout}{done.stderr}"


def take_to_a_branch(bed, agent, make_package, count):
    """The chores, once all that must hold of any list has been checked."""
    bed.attach()
    bed.configure("quiet_seconds = 1\n")
    (downloads := bed.folder / "downloads").mkdir()
    with ScriptedModel() as model, prepared(agent, model.url, "내 project") as launch:
        top, package = launch.workspace, make_package(launch.workspace, downloads)
        user, chores = User(bed, launch, package, agent), six_chores(package)[:count]
        model.playbook = TodoPlaybook(chores, agent)
        user.run("init", "--yes")
        write(top, {"staged.txt": "mine\n", "NEWS.md": "# My own news\n"})
        git(top, "add", "staged.txt")
        write(top, {"TODO.md": "# Tonight\n\n" + "".join(f"- [ ] {chore.title}\n" for chore in chores)})
        before = user.checkout()

        user.run("queue", "load", "TODO.md", "--parallel", "3")
        user.run("queue", "list")
        user.run("queue", "wait", "--timeout", f"{2 * count}m")
        tasks = bed.json("queue", "list")
        until(
            lambda: not bed.json("panes") and not os.listdir(launch.home / ".local/share/panewatch/trees"), user.screens
        )
        user.run("queue", "list")

        (branch,) = {task["branch"] for task in tasks}
        commits = git(top, "rev-list", f"HEAD..{branch}").split()
        assert sorted(commits) == sorted(task["commit"] for task in tasks)
        assert sorted(git(top, "log", "--format=%s", f"HEAD..{branch}").split("\n")) == sorted(
            one.title for one in chores
        )
        with ThreadPoolExecutor() as pool:
            list(pool.map(user.passes_in_a_fresh_clone, commits))
        tip = bed.folder / commits[0]
        assert sorted((tip / "NEWS.md").read_text().splitlines()) == [
            "# News",
            *(f"- {one.title}" for one in chores[:2]),
        ]
        assert not (tip / package.unused_file).exists() and not (tip / "colour.local").exists()

        after = user.checkout()
        assert [name for name in before | after if before.get(name) != after.get(name)] == []
        assert not any(bed.job(job).blockers for task in tasks for job in task["jobs"])
        conversations = [json.dumps(request.body) for request in model.requests]
        for chore in chores:
            assert any(chore.title in text and re.search(package.tests_passed, text) for text in conversations), chore
        stored = b"".join(path.read_bytes() for path in Path(bed.root.path).rglob("*") if path.is_file())
        assert KEY.encode() not in stored and SECRET.encode() not in stored
        return chores


@pytest.mark.xdist_group("claude")
@pytest.mark.timeout(400)
def test_two_tasks_that_conflict_both_land(bed):
    chores = take_to_a_branch(bed, "claude", packages.made_up, 2)
    assert sorted(len(chore.heard) for chore in chores) == [1, 2]


@pytest.mark.all_agents
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("make_package", [packages.itsdangerous, packages.concat_map])
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_six_tasks_in_a_published_package_all_land(bed, agent, make_package):
    turns = [len(chore.heard) for chore in take_to_a_branch(bed, agent, make_package, 6)]
    assert (sorted(turns[:2]), turns[2], sorted(turns[3:5]), turns[5]) == ([1, 2], 2, [1, 2], 1)

"""A user's repository with a branch that tasks land on."""

import os
import shutil
import subprocess
from pathlib import Path

from policy.queue.commit_message import CommitFacts, landing_message
from tests.support.repos import commit, git, repository, write
from watcher.git import branches, landing
from watcher.git.objects import user_identity
from watcher.git.snapshot import Tree
from watcher.git.worktrees import TaskTree, tree_path

BRANCH = "panewatch/할-일-1231"
HOOKS = ("pre-commit", "post-checkout", "reference-transaction", "post-index-change", "commit-msg", "post-merge")


def sign_in():
    settings = "[user]\nname = Test User\nemail = test@example.invalid\n[protocol.file]\nallow = always\n"
    Path(os.environ["HOME"], ".gitconfig").write_text(settings)


def run(folder, *command):
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


class Project:
    def __init__(self, tmp_path, files, before_commit=lambda top: None):
        sign_in()
        self.top = repository(tmp_path / "내 프로젝트 it's")
        before_commit(self.top)
        self.start = commit(self.top, files)
        self.user = Tree(str(self.top), dict(os.environ), tmp_path / "root")
        self.git = self.user.git()
        self.identity = user_identity(self.git, os.environ)
        branches.open_branch(self.git, BRANCH, branches.starting_tip(self.git, BRANCH))

    @property
    def tip(self):
        return git(self.top, "rev-parse", BRANCH)

    def add_failing_hooks(self):
        for name in HOOKS:
            write(self.top, {f".git/hooks/{name}": '#!/bin/sh\ntouch "$HOME/hook-ran"\nexit 1\n'})
            (self.top / ".git/hooks" / name).chmod(0o755)

    def users_own(self):
        """Every file but git's stores and our branches."""
        ours = ("/objects/", "/lfs/", "/refs/heads/panewatch/")
        files = (path for path in self.top.rglob("*") if path.is_file() and not any(one in str(path) for one in ours))
        return {path: path.read_bytes() for path in files}

    def tree(self, name):
        return TaskTree(self.user, tree_path(os.environ, self.user.top, name))

    def task(self, name, files=None):
        task = self.tree(name)
        task.make(self.tip)
        write(task.path, files or {})
        return task

    def landing(self, task):
        return landing.Landing(BRANCH, self.start, task.path.name, self.identity)

    def prepare(self, task, artifacts=()):
        message = landing_message(CommitFacts(title="Work", task="t", agent="claude"), task.path.name, {})
        return landing.prepare(task, self.landing(task), message, artifacts)

    def land(self, task, artifacts=()):
        candidate = self.prepare(task, artifacts)
        assert isinstance(candidate, landing.Candidate), candidate
        assert landing.land(task, self.landing(task), candidate) == "moved"
        assert task.remove(artifacts)

    def keep(self, task):
        return landing.keep(task, "a task", "Unfinished\n", self.identity)

    def files(self, name=BRANCH):
        return git(self.top, "-c", "core.quotePath=false", "ls-tree", "-r", "--name-only", name).split("\n")

    def blob(self, path, name=BRANCH):
        return subprocess.check_output(["git", "-C", self.top, "cat-file", "blob", f"{name}:{path}"])


class Killer:
    """Runs a step again and again, with SIGKILL after its first git call that writes, then its second, and so on."""

    def __init__(self, folder, project):
        self._left = folder / "calls-left"
        shim = f"""#!/bin/sh
{shutil.which("git")} "$@"; code=$?
case "$1 $2" in "worktree add"|update-ref*|checkout-index*|"read-tree --reset"|commit-tree*)
  if read left < {self._left}; then echo $((left - 1)) > {self._left}; [ "$left" = 1 ] && kill -9 $PPID; fi
esac
exit $code
"""
        write(folder, {"bin/git": shim, "calls-left": ""})
        (folder / "bin/git").chmod(0o755)
        project.user.environ["PATH"] = f"{folder}/bin:{os.environ['PATH']}"

    def kill_at(self, call, step):
        """Whether it got that far."""
        self._left.write_text(f"{call}\n")
        if not (child := os.fork()):
            try:
                step()
                os._exit(0)
            finally:
                os._exit(1)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        self._left.write_text("")
        assert code in (0, -9)
        return code == -9

"""A trusted project whose tasks land on a branch, and the puppets that the watcher starts for them."""

import shlex
import sys
from dataclasses import replace
from pathlib import Path

from policy.jobs.options import JobOptions
from policy.queue.branches import Branch
from tests.support.bed import PUPPET, Puppet, until
from tests.support.projects import trust
from tests.support.repos import git, repository, write
from tests.support.tasks import job_of, task
from watcher.git.branches import open_branch, starting_tip
from watcher.git.command import Git
from watcher.git.objects import user_identity
from watcher.operations.queue import adding
from watcher.operations.queue.drafting import TaskSpec
from watcher.registry.tasks import TaskStore

BRANCH = "night/할-일"
_GIT_CONFIG = "[user]\nname = Test User\nemail = test@example.invalid\n[protocol.file]\nallow = always\n"


class Project:
    def __init__(self, bed, files, settings, branch=BRANCH):
        self.branch = branch
        self.bed, self.trees = bed, bed.folder / "home/.local/share/panewatch/trees"
        (bed.folder / "home/.gitconfig").write_text(_GIT_CONFIG)
        self.top = repository(bed.workspace, files | {".panewatch.toml": settings})
        trust(bed.root, self.top)

    def agent_line(self, kind="one"):
        """Each puppet's socket is named after its pane."""
        return shlex.join(
            [
                "/bin/sh",
                "-c",
                'exec "$0" -IS "$1" "$2/$TMUX_PANE" "$3"',
                sys.executable,
                PUPPET,
                str(self.bed.folder),
                kind,
            ]
        )

    def add(self, name, agents=("one",), folder=".", parallel=1, require=(), without=(), **keys):
        user = Git(str(self.top), self.bed.env)
        branch = Branch(str(self.top), self.branch, starting_tip(user, self.branch), user_identity(user, {}), parallel)
        open_branch(user, self.branch, branch.start)
        keys |= {"agents": tuple(map(self.agent_line, agents)), "cwd": (str(self.top / folder),)}
        options = JobOptions(require=require, without=without)
        spec = TaskSpec(
            prompt=f"Do {name}.",
            name=name,
            lands_on=branch,
            job_options=options,
            **keys,
        )
        adding.add(replace(self.bed.context, caller_environ=self.bed.env), [spec])

    def stored(self, name):
        return next(one for one in TaskStore(self.bed.root).read().tasks if one.name == name)

    def worker(self, name, jobs=1):
        """The agent of that task, once it has its `jobs`th job."""
        until(lambda: len(task(self.bed, name)["jobs"]) == jobs, lambda: f"job {jobs} of {task(self.bed, name)}")
        return Worker(self.bed, job_of(self.bed, name))

    def subjects(self):
        return git(self.top, "log", "--reverse", "--format=%s", f"main..{self.branch}").splitlines()

    def show(self, path, branch=None):
        return git(self.top, "show", f"{branch or self.branch}:{path}")

    def leftovers(self):
        """The trees and the windows that are still there."""
        panes = self.bed.tmux("list-panes", "-a", "-F", "#{pane_id}").split()[1:]
        return [*self.trees.glob("*"), *git(self.top, "worktree", "list").splitlines()[1:], *panes]


class Worker:
    def __init__(self, bed, job_id):
        binding = bed.job(job_id).binding
        self.job_id, self.cwd, self.puppet = (
            job_id,
            Path(binding.cwd),
            Puppet(bed, binding.pane, bed.folder / binding.pane),
        )
        self.prompt = (bed.root.prompts / job_id / "1.md").read_text()

    def finish(self, files=None):
        write(self.cwd, files or {})
        self.puppet.finish(self.job_id)

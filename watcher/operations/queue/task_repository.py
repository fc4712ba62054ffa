"""All that a task's steps do with git and in the clean tree. The simulator puts its own in its place."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec.structs import replace

from policy.jobs.check_records import CheckResult
from policy.jobs.options import WHOLE_FILE, JobOptions
from policy.jobs.record import Job
from policy.queue.commit_message import CommitFacts, kept_message, landing_message
from policy.queue.landing import Kept, Obstacle, conflict_advice
from policy.queue.tasks import Task
from policy.requirements import OLD_TESTS, kind_of
from policy.secrets import secrets_in
from watcher.checks import task_setup
from watcher.checks.clean_tree.commands import clean_commands
from watcher.checks.clean_workspace import CleanWorkspace
from watcher.checks.env_files import secrets_near
from watcher.checks.failures import CheckFailed
from watcher.checks.project import trusted_project
from watcher.checks.requirements import side_effects
from watcher.checks.shell import Shell
from watcher.checks.task_tree import tools_folder
from watcher.checks.workspace import Workspace, tree_key
from watcher.context import Context
from watcher.files import remove_file, storage
from watcher.git import branches, disk, landing, objects
from watcher.git.artifacts import CheckArtifacts
from watcher.git.branches import Move
from watcher.git.content import included_files, of_commit
from watcher.git.landing import Candidate, Landing
from watcher.git.snapshot import Tree
from watcher.git.start_point import StartSnapshot, keep_patterns
from watcher.git.worktrees import VERSIONS_FOLDER, TaskTree
from watcher.operations.jobs import required_checks
from watcher.text import name_some, printable


class TaskRepository:
    """Each method may be called again after a crash, and raises PanewatchError. Call none while the agent works."""

    def __init__(self, context: Context, task: Task, shell: Shell, environ: Mapping[str, str]) -> None:
        """`environ` is the adding command's."""
        assert task.own_tree is not None
        self._context, self._task, self._shell, self._environ = context, task, shell, environ
        self._user = Tree(task.own_tree.repository, environ, context.root.path)
        self._tree = TaskTree(self._user, Path(task.own_tree.place.top))
        self._setup_record = task_setup.record_of(context.root, task.task_id)

    @property
    def base(self) -> str:
        """The tip that the tree was last brought up to."""
        return self._tree.base

    def tip(self) -> str | None:
        return branches.tip_of(self._user.git(), self._landing.branch)

    def checked_out_in(self) -> str | None:
        return branches.checked_out_in(self._user.git(), self._landing.branch)

    def has(self, kept: Kept) -> bool:
        return branches.tip_of(self._user.git(), kept.branch) is not None

    def bring_to_tip(self, kept: Kept | None) -> None:
        """Makes the tree if need be, with the kept work in it. One that cannot be moved is left to its landing."""
        tip = branches.require_tip(self._user.git(), self._landing.branch)
        if not self._tree.is_ready:
            remove_file(self._setup_record)
            self._tree.make(tip, kept and self._as_it_is_now(kept, tip))
        elif self._tree.base != tip or (self._task.own_tree and self._task.own_tree.was_used):
            self._tree.catch_up(tip, self._artifacts())

    def _as_it_is_now(self, kept: Kept, tip: str) -> Kept:
        """A person may have gone on with the work on its branch."""
        git = self._user.git()
        if (head := branches.require_tip(git, kept.branch)) == kept.commit:
            return kept
        base = git.line("merge-base", head, tip)
        return replace(kept, commit=objects.make_commit(git, objects.tree_of(git, head), [base], "kept"))

    def conflicts(self) -> list[str]:
        """A sentence for the agent about each."""
        return [conflict_advice(one, VERSIONS_FOLDER) for one in self._tree.open_conflicts()]

    def set_up(self) -> CheckFailed | None:
        root, top = self._context.root, str(self._tree.path)
        if (command := self._setup_command()) is None:
            return None
        self._shell.environ = self._environ
        start = StartSnapshot.at(top, self._environ, self._tree.base)
        workspace = Workspace(root, top, self._shell, self._setup_record.with_name("setup"), start)
        with workspace.lock():
            return task_setup.set_up(workspace, command, self._setup_record, retry=True)

    def _setup_command(self) -> str | None:
        project = trusted_project(self._context.root, self._user.top)
        return project.setup if project and needs_setup(self._task.job_options) else None

    def landed(self) -> str | None:
        """The commit of the task's latest job, if the branch has it."""
        return landing.landed_commit(self._user.git(), self._landing, self._landing.start)

    def candidate(self, facts: CommitFacts) -> Candidate | Obstacle:
        message = landing_message(facts, self._landing.landing_id, self._secrets())
        return landing.prepare(self._tree, self._landing, message, self._artifacts())

    def holds_work(self, candidate: Candidate) -> bool:
        return candidate.work_tree != objects.tree_of(self._user.git(), self._tree.base)

    def check(self, candidate: Candidate, job: Job) -> list[CheckResult]:
        """The job's checks on the candidate, in the clean tree. Up to the first failure that is not excused."""
        root, task, user = self._context.root, self._task, self._user
        if broken := self._broken_keep(candidate, job):
            return [broken]
        wanted = required_checks.after_trust(self._context, job)
        require, commands = (wanted.require, wanted.commands) if wanted else (job.require, job.proof.commands)
        content = of_commit(self._tree.tree, candidate.commit, included_files(user))
        self._shell.environ, logs = self._environ, root.proofs / task.task_id / f"landing-{job.job_id}"
        with clean_commands(job.binding.cwd, self._shell, self._setup_command()) as clean_tree:
            clean, excused = CleanWorkspace(root, clean_tree, logs, commands), job.proof.excuses_again
            return clean.check(content, require, candidate.tip, job.proof.all_excused_tests, is_excused=excused)

    def _broken_keep(self, candidate: Candidate, job: Job) -> CheckResult | None:
        """Files can change after a job has been verified."""
        folder = os.path.relpath(job.binding.cwd, self._tree.path)
        for one in side_effects(job.require):
            if one.kind == "keep" and one.text not in job.proof.excused:
                flags = "-r", "-z", "--name-only", "--no-renames", "--diff-filter=a", candidate.tip, candidate.commit
                if paths := self._user.git().words("diff-tree", *flags, "--", *keep_patterns(one.target, folder)):
                    why = f"this must stay as it was, but was changed or removed: {printable(name_some(paths))}"
                    return CheckResult(one.text, False, output=why)
        return None

    def land(self, candidate: Candidate) -> Move:
        return landing.land(self._tree, self._landing, candidate)

    def keep(self, facts: CommitFacts) -> Kept | Obstacle | None:
        if not self._tree.is_ready:
            return None
        message = kept_message(facts, self._secrets())
        identity = self._task.branch.identity if self._task.branch else objects.OURSELVES
        return landing.keep(self._tree, self._task.name, message, identity, self._artifacts())

    def remove(self, whatever_it_holds: bool = False) -> bool:
        """False while it holds work that no branch has."""
        tree, artifacts = self._tree, self._artifact_store()
        if not (tree.remove(self._artifacts()) if tree.is_ready and not whatever_it_holds else tree.discard()):
            return False
        with storage("remove", tools := tools_folder(tree.path)):
            artifacts.forget()
            disk.remove(str(tools))
        remove_file(self._setup_record)
        return True

    @property
    def _landing(self) -> Landing:
        task, branch = self._task, self._task.branch
        assert branch is not None
        return Landing(branch.name, branch.start, f"{task.task_id}-{task.job_id}", branch.identity)

    def _artifact_store(self) -> CheckArtifacts:
        top = str(self._tree.path)
        return CheckArtifacts(self._context.root.trees, tree_key(top), top)

    def _artifacts(self) -> set[str]:
        return self._artifact_store().known(self._tree.tree.snapshot())

    def _secrets(self) -> dict[str, str]:
        tree = self._tree.tree
        return secrets_in(self._environ) | secrets_near(self._user.top, self._user) | secrets_near(tree.top, tree)


def needs_setup(options: JobOptions) -> bool:
    """`--without all` leaves out `setup` too, unless `--require` asks for one of the project's checks again."""
    return WHOLE_FILE not in options.without or any(kind_of(one) in ("named", OLD_TESTS) for one in options.require)


OpenRepository = Callable[[Context, Task, Shell, Mapping[str, str]], TaskRepository]

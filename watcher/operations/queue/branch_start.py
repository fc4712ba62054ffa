"""Before tasks for a branch are added: choosing that branch, trying the checks on its tip, and making it."""

import os
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

from msgspec.structs import replace

from policy.jobs.options import WHOLE_FILE, JobOptions, required
from policy.queue import reloading
from policy.queue.branches import Branch, BranchKey
from policy.queue.names import default_branch, name_key
from policy.queue.tasks import Queue, Task
from policy.requirements import RUN_ONCE, kind_of
from watcher.agents.unattended import default_agent
from watcher.checks import PROJECT_FILE
from watcher.checks.project import refuse_untrusted, trusted_project
from watcher.checks.project_file import Project
from watcher.context import Context
from watcher.errors import PanewatchError, Refused
from watcher.git import branches
from watcher.git.command import Git, find_top
from watcher.git.objects import contains, require_git_to_land, resolve, user_identity
from watcher.git.snapshot import Tree
from watcher.operations.jobs import required_checks
from watcher.operations.jobs.dispatch import vetted_job_options
from watcher.operations.projects.trial import run_trial
from watcher.operations.queue import places, task_agents
from watcher.operations.queue.drafting import TaskSpec
from watcher.operations.queue.task_repository import needs_setup
from watcher.panes.user_server import ensure_server
from watcher.text import one_line

OfferInit = Callable[[str], None]
"""Given a folder of the repository."""
_FILES_SHOWN = 8


class BranchStart:
    """For one command. Each answer is kept, so that a second plan, under the queue's lock, is quick and the same."""

    def __init__(
        self, context: Context, queue: Queue, list_name: str, source: str | None, offer_init: OfferInit | None
    ) -> None:
        self._context, self._list_name, self._source, self._offer_init = context, list_name, source, offer_init
        self._by_word = {word: task for task in queue.tasks for word in (task.task_id, name_key(task.name))}
        self._batch = [*(queue.latest if queue.is_open else ()), *reloading.unfinished(queue, source)]
        self._reserved = {task.branch.name for task in queue.tasks if task.branch and task.is_open}
        self._to_try: dict[tuple[BranchKey, str], set[tuple[JobOptions, bool]]] = {}
        self._chosen: dict[str, Branch] = {}
        self._earlier = [task.branch for task in queue.tasks if task.branch and source and task.source == source][-1:]
        self._is_in = cache(self._branch_is_in)
        self._tips: dict[BranchKey, str] = {}
        self._top, self._git, self._exists = cache(find_top), cache(self._open_git), cache(self._branch_exists)
        self._default, self._branch = cache(self._default_name), cache(self._new_branch)
        self._checked, self._agent = cache(self._require_checks), cache(self._default_agent)

    def resolved(self, spec: TaskSpec, known: Task | None = None) -> TaskSpec:
        """With its branch and its agents. `known` is the task that it edits."""
        if (wanted := spec.wanted) is None:
            return spec
        [folder] = spec.cwd
        top = self._top(folder) or folder
        inherited = next(self._related(spec, known, top), None)
        name = wanted.name if wanted.name is not None else inherited.name if inherited else self._default(top)
        branch = self._branch(top, name, wanted.name is None and (inherited is None or inherited.is_default))
        agents = wanted.agents or (self._agent(),)
        self._checked(folder, spec.job_options)
        self._to_try.setdefault((branch.key, folder), set()).add((spec.job_options, wanted.allow_failing))
        self._chosen[name_key(spec.name or "")] = branch
        return replace(spec, lands_on=replace(branch, parallel=wanted.parallel or branch.parallel), agents=agents)

    def _related(self, spec: TaskSpec, known: Task | None, top: str) -> Iterator[Branch]:
        """Its own, and those of the tasks that it waits for, since it needs their work."""
        if known and known.branch and known.branch.repository == top and self._exists(known.branch.key):
            yield known.branch
        for word in map(name_key, spec.after):
            chosen, task = self._chosen.get(word), self._by_word.get(word)
            if chosen and chosen.repository == top:
                yield chosen
            elif task and (theirs := task.branch) and theirs.repository == top and self._exists(theirs.key):
                is_merged = task.state == "done" and self._is_in(theirs.key, "HEAD")
                if not is_merged:
                    yield theirs

    def _branch_is_in(self, key: BranchKey, commit: str) -> bool:
        return contains(self._git(key[0]), commit, branches.HEADS + key[1])

    def _open_git(self, top: str) -> Git:
        environ = self._context.caller_environ
        require_git_to_land(environ)
        return Tree(top, environ, self._context.root.path).git()

    def _branch_exists(self, key: BranchKey) -> bool:
        return branches.tip_of(self._git(key[0]), key[1]) is not None

    def _in_batch(self, top: str) -> Iterator[Branch]:
        """The latest first."""
        found = (task.branch for task in reversed(self._batch) if task.branch and task.branch.repository == top)
        return (branch for branch in found if self._exists(branch.key))

    def _default_name(self, top: str) -> str:
        if kept := next((branch for branch in self._in_batch(top) if branch.is_default), None):
            return kept.name
        today, taken = time.localtime(self._context.clock.now().wall), branches.branch_names(self._git(top))
        return default_branch(self._list_name, today.tm_mon, today.tm_mday, {*taken, *self._reserved})

    def _new_branch(self, top: str, name: str, is_default: bool) -> Branch:
        git = self._git(top)
        tip = self._tips.setdefault((top, name), branches.starting_tip(git, name))
        identity = user_identity(git, self._context.caller_environ)
        earlier = next((branch for branch in self._in_batch(top) if branch.name == name), None)
        return replace(earlier or Branch(top, name, tip, identity, is_default=is_default), identity=identity)

    def _default_agent(self) -> str:
        return default_agent(self._context.profiles, os.environ.get("PATH", os.defpath))

    def _require_checks(self, folder: str, job_options: JobOptions) -> None:
        root, has_command = self._context.root, any(kind_of(text) in RUN_ONCE for text in job_options.require)
        if WHOLE_FILE in job_options.without:
            return
        refuse_untrusted(root, folder)
        if has_command or trusted_project(root, folder):
            return
        if self._offer_init:
            self._context.tell(f"this repository has no {PROJECT_FILE} yet. That file says what each task must pass.")
            self._offer_init(folder)
        if not trusted_project(root, folder):
            raise Refused(
                f"no work was added: {self._top(folder)} has no {PROJECT_FILE}, so nothing would test the tasks' work. "
                "Run `panewatch init` there, or give --require 'check:COMMAND'. "
                "To land untested work, give --without all."
            )

    def try_checks(self) -> None:
        """The slow part, for all that was resolved. It changes nothing of the user's."""
        for (key, folder), asked in self._to_try.items():
            inside = os.path.relpath(folder, key[0])
            if inside != "." and not resolve(self._git(key[0]), f"{self._tips[key]}:{inside}"):
                raise Refused(
                    f"no work was added: the folder {one_line(inside)} is in no commit that {key[1]} would have, so "
                    f"tasks could not work there. Commit it, or run this in {key[0]}."
                )
            self._run_trial(key, folder, [options for options, _ in asked], all(allows for _, allows in asked))

    def _run_trial(self, key: BranchKey, folder: str, asked: Sequence[JobOptions], allows_failing: bool) -> None:
        """A check of its own that only some tasks have is for those tasks to make pass, so it is not tried."""
        project = trusted_project(self._context.root, folder) or Project(key[0], (), (), {})
        each = [required(vetted_job_options(options), project.require, is_task=True) for options in asked]
        require = (
            *(text for text in project.require if any(text in one for one in each)),
            *(text for text in each[0] if text not in project.require and all(text in one for one in each)),
        )
        if not any(map(needs_setup, asked)):
            project = replace(project, setup=None)
        trial = run_trial(self._context, project, self._tips[key], require, folder)
        if not trial.allows(allows_failing):
            self._context.tell(trial.why or "")
            way_on = ", or give --allow-failing if the tasks are to fix it" * trial.allows(True)
            raise Refused(
                f"no work was added, since the trial did not pass on {self._tips[key][:8]}. Fix that{way_on}."
            )
        if trial.why:
            self._context.tell("the trial's checks fail. The tasks start anyway, and nothing lands until they pass.")

    @contextmanager
    def opening(self) -> Iterator[None]:
        """Around the write that adds the tasks. If that fails, the branches that were made for them go again."""
        if self._tips:
            ensure_server(self._context.address, self._context.caller_environ)
        made = [(self._git(top), name, tip) for (top, name), tip in self._tips.items() if not self._exists((top, name))]
        try:
            for git, name, tip in made:
                branches.open_branch(git, name, tip)
            yield
        except PanewatchError:
            for git, name, tip in made:
                branches.delete_branch(git, name, tip)
            raise

    def describe(self, tasks: Sequence[Task]) -> Iterator[str]:
        """What a person should know before they leave these tasks alone."""
        by_branch: dict[BranchKey, list[Task]] = {}
        for task in tasks:
            if task.branch and task.branch.key in self._tips:
                by_branch.setdefault(task.branch.key, []).append(task)
        for (top, name), own in by_branch.items():
            branch, git = own[-1].branch, self._git(top)
            assert branch is not None
            how = "continued from" if self._exists(branch.key) else "new, from"
            at_once = f"up to {branch.parallel} tasks at once" if branch.parallel > 1 else "one task at a time"
            yield f"branch: {name} ({how} {self._tips[branch.key][:8]} in {top}), {at_once}"
            for last in (one for one in self._earlier if one.repository == top and self._exists(one.key)):
                if not self._is_in(last.key, self._tips[branch.key]):
                    yield f"the tasks will not see this list's earlier work on {last.name}, which is not merged"
            kinds = dict.fromkeys((places.users_folder(task), task.job_options, task.agents) for task in own)
            yield from dict.fromkeys(line for kind in kinds for line in self._agents_and_checks(*kind))
            yield from filter(None, (self._unseen(git), branches.signing_notice(git, name, branch.start)))

    def _agents_and_checks(self, folder: str, options: JobOptions, agents: Sequence[Sequence[str]]) -> Iterator[str]:
        wanted = required_checks.for_new_work(self._context, options, folder)
        for agent in agents:
            allowed = task_agents.check_commands(self._context, wanted, folder)
            line, meaning = task_agents.describe(self._context, agent, allowed)
            yield from (f"agent: {line}", meaning)
        commands = {command.name: f"{command.name} (`{one_line(command.run, 200)}`)" for command in wanted.commands}
        checks = [commands.get(text, text) for text in wanted.require if text != "report"]
        yield f"checks: {', '.join(checks) or 'none, so any work lands'}"

    def _unseen(self, git: Git) -> str | None:
        """The list and the project's file do their job without a commit."""
        files = branches.uncommitted_files(git)
        lists = {self._source, *(task.source for task in self._batch)}
        files = [one for one in files if one != PROJECT_FILE and os.path.join(git.top, one) not in lists]
        shown = ", ".join(shlex.quote(one_line(one)) for one in files[:_FILES_SHOWN])
        more = f" and {len(files) - _FILES_SHOWN} more" if len(files) > _FILES_SHOWN else ""
        return f"the tasks will not see your uncommitted changes to: {shown}{more}" if files else None

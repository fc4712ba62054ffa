"""A fake repository in the place of `TaskRepository`. A file is a set of words, and each edit adds a new one."""

import shutil
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path

from policy.jobs.check_records import CheckResult
from policy.queue.landing import Kept, Obstacle
from tests.simulator.workspace import Folder
from watcher.git.command import TreeUnreadable
from watcher.git.landing import Candidate

MARKER, BROKEN, CLASH, IGNORED = "conflict markers", "a broken test", "a clashing name", "an ignored file"
SHARED = "shared"
_NOTHING = frozenset()
_CHECK_SECONDS = 2


def words_in(files):
    return _NOTHING.union(*files.values())


def fault_in(files):
    """Why these files fail the check in a clean checkout, if they do."""
    clashes = sum(CLASH in words for words in files.values()) > 1
    return next(iter(sorted(words_in(files) & {MARKER, BROKEN, IGNORED})), CLASH if clashes else None)


def merged(base, work, tip):
    """With the paths that both sides have changed."""
    changed = {path: words for path, words in work.items() if words != base.get(path)}
    conflicts = tuple(path for path, words in changed.items() if tip.get(path) not in (base.get(path), words))
    return tip | changed | {path: work[path] | tip[path] | {MARKER} for path in conflicts}, conflicts


@dataclass(frozen=True)
class Commit:
    parent: str | None
    files: dict
    landing_id: str | None = None


class WorkTree(Folder):
    def __init__(self, chore, base, files, referee):
        super().__init__()
        self.chore, self.base, self.files, self._referee = chore, base, files, referee
        self.told = ""
        """All that its agents were told. They put right only what that names."""
        self.saved = None

    def edit(self, sound):
        super().edit(sound)
        name, trouble = self.chore.name, self.chore.trouble
        path, word = SHARED if trouble == SHARED else name, self._referee.edited(name, sound)
        words = self.files.get(path, _NOTHING) - {BROKEN} | {word} | ({trouble} & {CLASH, IGNORED})
        mended = {fault for fault in (MARKER, CLASH, IGNORED) if fault in self.told}
        mended = mended if sound and self._referee.takes_advice(name, mended) else set()
        self.files = self.files | {path: words - mended | (_NOTHING if sound else {BROKEN})}


@dataclass
class Git:
    """What outlasts a watcher."""

    commits: dict = field(default_factory=lambda: {"start": Commit(None, {})})
    tip: str = "start"
    checked_out: bool = False
    kept: dict = field(default_factory=dict)
    trees: dict = field(default_factory=dict)
    failures_due: int = 0
    setup_is_broken: bool = False

    def commit(self, parent, files, landing_id=None):
        self.commits[name := f"commit-{len(self.commits)}"] = Commit(parent, files, landing_id)
        return name

    def history(self):
        name = self.tip
        while name:
            yield name
            name = self.commits[name].parent

    def files(self, commit):
        return self.commits[commit].files


def _call(method):
    """It can fail, and the watcher can die, both before it and once it has had its effect."""

    def gap(night):
        night.moment()
        night.between_git_calls()
        if night.git.failures_due:
            night.git.failures_due -= 1
            night.referee.counts["git failed"] += 1
            raise TreeUnreadable("git failed")

    @wraps(method)
    def called(self, *arguments, **keywords):
        gap(self._night)
        result = method(self, *arguments, **keywords)
        gap(self._night)
        return result

    return called


class FakeRepository:
    def __init__(self, night, context, task, shell, environ):
        self._night, self._git, self._referee = night, night.git, night.referee
        self._task, self._environ, self._top = task, environ, task.own_tree.place.top
        self._landing_id = f"{task.task_id}-{task.job_id}"

    @property
    def _tree(self):
        if self._top not in self._git.trees:
            raise TreeUnreadable("the task's work tree is gone")
        return self._git.trees[self._top]

    @property
    def base(self):
        return self._tree.base

    def has(self, kept):
        return kept.branch in self._git.kept

    def conflicts(self):
        return [f"{path} has {MARKER}." for path, words in self._tree.files.items() if MARKER in words]

    @_call
    def tip(self):
        return self._git.tip

    @_call
    def checked_out_in(self):
        return "/home/user/project" if self._git.checked_out else None

    @_call
    def bring_to_tip(self, kept):
        git = self._git
        if self._top not in git.trees:
            Path(self._top).mkdir(parents=True)
            base, chore = git.commits[kept.commit].parent if kept else git.tip, self._referee.chores[self._task.name]
            git.trees[self._top] = WorkTree(chore, base, git.files(kept.commit if kept else base), self._referee)
        tree = self._tree
        self._referee.tree_is_changed(self._top)
        tree.files, tree.base = merged(git.files(tree.base), tree.files, git.files(git.tip))[0], git.tip

    @_call
    def set_up(self):
        return None

    @_call
    def landed(self):
        return next((one for one in self._git.history() if self._git.commits[one].landing_id == self._landing_id), None)

    @_call
    def candidate(self, facts):
        git, tree = self._git, self._tree
        files, conflicts = merged(git.files(tree.base), tree.files, git.files(git.tip))
        if conflicts or MARKER in words_in(files):
            self._referee.refused(self._task.name, kind := "conflict" if conflicts else "marker")
            return Obstacle(kind, (SHARED,))
        commit = git.tip if files == git.files(git.tip) else git.commit(git.tip, files, self._landing_id)
        return Candidate(git.tip, commit, git.commit(tree.base, tree.files))

    def holds_work(self, candidate):
        return self._git.files(candidate.work_tree) != self._git.files(self.base)

    @_call
    def check(self, candidate, job):
        self._night.clock.sleep(_CHECK_SECONDS)
        if self._git.setup_is_broken:
            self._git.setup_is_broken = False
            return [CheckResult("setup", False, output="exit 1", cause="setup")]
        if fault := fault_in(self._git.files(candidate.commit)):
            self._referee.refused(self._task.name, fault)
            return [CheckResult("check:test", False, output=fault)]
        self._referee.proven.add(candidate.commit)
        return [CheckResult("check:test", True)]

    @_call
    def land(self, candidate):
        git = self._git
        if git.checked_out or git.tip != candidate.tip:
            self._referee.counts[f"landing: {(why := 'checked_out' if git.checked_out else 'tip_moved')}"] += 1
            return why
        if candidate.commit != candidate.tip:
            self._referee.lands(self._task.name, candidate.commit)
        git.tip, self._tree.saved = candidate.commit, git.files(candidate.work_tree)
        return "moved"

    @_call
    def keep(self, facts):
        git, tree = self._git, self._git.trees.get(self._top)
        if tree is None or tree.files == git.files(tree.base):
            return None
        tree.saved, same = tree.files, Commit(tree.base, tree.files)
        branch = next((name for name, commit in git.kept.items() if git.commits[commit] == same), None)
        if branch is None:
            git.kept[branch := f"kept-{len(git.kept)}"] = git.commit(tree.base, tree.files)
            self._referee.counts["work kept"] += 1
        return Kept(branch, git.kept[branch])

    @_call
    def remove(self, whatever_it_holds=False):
        if tree := self._git.trees.get(self._top):
            if not whatever_it_holds and tree.files not in (tree.saved, self._git.files(tree.base)):
                return False
            del self._git.trees[self._top]
            shutil.rmtree(self._top)
            self._referee.tree_was_removed(self._top)
        return True

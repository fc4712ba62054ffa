"""From a task's tree to one commit on its branch, or on a branch that keeps unfinished work."""

from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from policy.queue.commit_message import LANDING_TRAILER
from policy.queue.landing import Identity, Kept, Obstacle, ObstacleKind
from policy.queue.names import free_branch, slug
from watcher.errors import Refused
from watcher.git import branches, objects
from watcher.git.command import Git
from watcher.git.merging import Work, changed_files, merge, new_markers
from watcher.git.task_files import undone_bumps
from watcher.git.worktrees import Saved, TaskTree


class Landing(Struct, frozen=True):
    branch: str
    start: str
    """The branch's tip when its tasks were added."""
    landing_id: str
    """Letters, digits and hyphens. The same until this work has landed, and another for any later work."""
    identity: Identity


class Candidate(Struct, frozen=True):
    """What the checks must pass on."""

    tip: str
    commit: str
    """The tip itself, if the work adds nothing to it."""
    work_tree: str


def prepare(task: TaskTree, landing: Landing, message: str, artifacts: Collection[str] = ()) -> Candidate | Obstacle:
    """No branch moves. `message` is the `landing_message` for this landing's id."""
    git = task.tree.git()
    tip = branches.require_tip(git, landing.branch)
    work = task.read_work(tip, artifacts)
    if isinstance(work, Obstacle):
        return work
    earlier = task.open_conflicts()
    if untouched := tuple(one.path for one in earlier if one.kind != "marked"):
        return Obstacle("untouched", untouched)
    merged = merge(git, work, tip)
    if merged.conflicts:
        return Obstacle("conflict", tuple(one.path for one in merged.conflicts))
    found: dict[ObstacleKind, list[str]] = {
        "undone_bump": undone_bumps(task.tree, git, landing.start, tip, merged.tree),
        "marker": new_markers(git, tip, merged.tree, {one.path for one in earlier}),
        "new_filter": _with_new_filter(git, work, tip, merged.tree),
    }
    for kind, paths in found.items():
        if paths:
            return Obstacle(kind, tuple(paths))
    if merged.tree == objects.tree_of(git, tip):
        return Candidate(tip, tip, work.tree)
    return Candidate(tip, objects.make_commit(git, merged.tree, [tip], message, landing.identity), work.tree)


def _with_new_filter(git: Git, work: Work, tip: str, tree: str) -> list[str]:
    """The task's files that were stored by other rules than the branch has now."""
    if work.base == tip:
        return []
    paths = changed_files(git, tip, tree)
    was, now = objects.filters_in(git, work.tree, paths), objects.filters_in(git, tree, paths)
    return [path for path in paths if was[path] != now[path]]


def landed_commit(git: Git, landing: Landing, since: str) -> str | None:
    """Also if someone has rebased the branch. `since` is an earlier tip, such as the tree's base."""
    tip = branches.require_tip(git, landing.branch)
    pattern = f"--grep=^{LANDING_TRAILER}: {landing.landing_id}$"
    return git.line("rev-list", "-1", "--basic-regexp", pattern, "--ignore-missing", tip, f"^{since}", "--") or None


def land(task: TaskTree, landing: Landing, candidate: Candidate) -> branches.Move:
    """Call it only once the checks have passed on the candidate's commit."""
    git = task.user.git()
    if commit := landed_commit(git, landing, task.base):
        if objects.tree_of(git, commit) == objects.tree_of(git, candidate.commit):
            task.note_saved(Saved(candidate.work_tree, landing.branch, commit))
        return "moved"
    task.note_saved(Saved(candidate.work_tree, landing.branch, candidate.commit))
    if candidate.commit == candidate.tip:
        return "moved" if objects.contains(git, branches.HEADS + landing.branch, candidate.tip) else "tip_moved"
    return branches.move_branch(git, landing.branch, candidate.tip, candidate.commit)


def _kept_name(name: str, tree: Path) -> str:
    return f"kept-{slug(name, 'task')}-{tree.name[-8:]}"


def kept_branches(git: Git, name: str, tree: Path) -> list[str]:
    """Of the task with that name and work tree."""
    return [branch for branch in branches.branch_names(git) if _kept_name(name, tree) in branch]


def keep(
    task: TaskTree, name: str, message: str, identity: Identity, artifacts: Collection[str] = ()
) -> Kept | Obstacle | None:
    """None if there is no work. Other work gets another branch, so that none is ever overwritten."""
    work = task.read_work(task.base, artifacts)
    if isinstance(work, Obstacle):
        return work
    git = task.user.git()
    if work.tree == objects.tree_of(git, work.base):
        return None
    for branch in kept_branches(git, name, task.path):
        commit = branches.require_tip(git, branch)
        if Work(objects.resolve(git, f"{commit}^") or "", objects.tree_of(git, commit)) == work:
            break
    else:
        branch = free_branch(_kept_name(name, task.path), branches.branch_names(git))
        commit = objects.make_commit(git, work.tree, [work.base], message, identity)
        if branches.move_branch(git, branch, None, commit) != "moved":
            raise Refused(f"someone else has just made the branch {branch!r}. The work is still in {task.path}.")
    task.note_saved(Saved(work.tree, branch, commit))
    return Kept(branch, commit, task.open_conflicts())

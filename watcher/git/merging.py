"""Merging a task's work onto a tip, in git's object store alone."""

from collections.abc import Collection

from msgspec import Struct

from policy.queue.landing import MARKER_PATTERN, Conflict, conflict_kind, has_new_marker
from watcher.git.command import Git
from watcher.git.objects import content, differences, make_commit, scratch_index, settings, tree_of

# Conflict markers show these names. Such refs belong to one work tree, and go with it.
_TIP_REF, _WORK_REF = "refs/worktree/the-branch", "refs/worktree/your-work"
_TEXT_MERGE = f"git merge-file --marker-size=%L -L {_TIP_REF} -L base -L {_WORK_REF} %A %O %B || exit 1"


class Work(Struct, frozen=True):
    base: str
    """The commit that the work changes."""
    tree: str


class Merge(Struct, frozen=True):
    tree: str
    conflicts: tuple[Conflict, ...] = ()


def merge(git: Git, work: Work, tip: str) -> Merge:
    """`git` is that of the task's tree."""
    if work.base == tip:
        return Merge(work.tree)
    # Both sides get the base as their parent, so that a commit which someone took off the branch stays off.
    for ref, tree in ((_TIP_REF, tree_of(git, tip)), (_WORK_REF, work.tree)):
        git.run("update-ref", "--no-deref", ref, make_commit(git, tree, [work.base], ref))
    # An agent can write the repository's config, so the merge programs that it names do not run.
    drivers = (key for key in git.own_settings if key.startswith("merge.") and key.endswith(".driver"))
    ours = settings("merge.renormalize=false", *(f"{key}={_TEXT_MERGE}" for key in drivers))
    _, tree, *rows = git.words("merge-tree", "--stdin", "--no-messages", stdin=f"{_TIP_REF} {_WORK_REF}\n", **ours)
    stages: dict[str, dict[str, str]] = {}
    for row in filter(None, rows):
        entry, path = row.split("\t", 1)
        if not entry.endswith(" 1"):
            stages.setdefault(path, {})[entry[-1]] = entry[:-2]
    return _with_conflicts(git, tree, tip, stages) if stages else Merge(tree)


def _with_conflicts(git: Git, tree: str, tip: str, stages: dict[str, dict[str, str]]) -> Merge:
    marked, conflicts = new_markers(git, tip, tree), []
    with scratch_index(git, tree) as index:
        for path, name in index.filters_of(stages).items():
            sides = stages[path].get("2"), stages[path].get("3")
            conflicts.append(Conflict(path, conflict_kind(*sides, name, path in marked), *sides))
        index.put({one.path: one.left_in_tree for one in conflicts if one.kind != "marked"})
        return Merge(index.write_tree(), tuple(conflicts))


def new_markers(git: Git, tip: str, tree: str, had_conflict: Collection[str] = ()) -> list[str]:
    """The files with a conflict marker that the tip did not have. A file that was only moved has none."""
    asked = "diff-tree", "-r", "-z", "--find-renames", "--text", "--no-textconv", f"-G{MARKER_PATTERN}", tip, tree
    fields, found = iter(git.words(*asked)), []
    for row in fields:
        old_mode, new_mode, old, new, status = row[1:].split()
        path = [next(fields) for _ in range(2 if status.startswith("R") else 1)][-1]
        if has_new_marker(content(git, f"{old_mode} {old}"), content(git, f"{new_mode} {new}"), path in had_conflict):
            found.append(path)
    return found


def changed_files(git: Git, before: str, after: str) -> list[str]:
    """Those that are there afterwards."""
    return [path for path, (_, entry) in differences(git, before, after).items() if entry and entry.startswith("100")]

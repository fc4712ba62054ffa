"""Git work that was left half done: a conflict, a merge or its like, or changes put away in the stash."""

import os
import re
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from watcher.git.command import Git
from watcher.git.disk import modified_at
from watcher.git.index import read_index
from watcher.git.repository import branch_at, find_work_tree
from watcher.text import name_some

_OPERATION_FILES = {
    "rebase-merge/onto": "rebase",
    "rebase-apply/onto": "rebase",
    "rebase-apply/applying": "am",
    "MERGE_HEAD": "merge",
}
# These are no files in a repository that keeps its refs in a reftable.
_OPERATION_REFS = {"CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}
_DETACHED = "(no branch)"
_STASH_SECONDS = 2
CLOCK_TICK_SECONDS = 0.01
"""A file's time may lag the clock by this much."""


class Unfinished(Struct, frozen=True):
    operations: dict[str, str]
    """By git's command, what tells one run of it from the next."""
    unmerged: dict[str, str]
    stashes: list[str]


class _Stash(Struct, frozen=True):
    name: str
    commit: str
    parents: list[str]
    at: int
    subject: str


def read_unfinished(git: Git) -> Unfinished:
    return Unfinished(_operations(git), read_index(git).unmerged, [stash.commit for stash in _stashes(git)])


def why_unfinished(git: Git, before: Unfinished, since: float) -> str | None:
    """With what to do about it, in words for the agent. What was so `before` does not count."""
    unmerged = [path for path, _ in read_index(git).unmerged.items() - before.unmerged.items()]
    conflicts = f"These files in {git.top} have conflicts: {name_some(unmerged)}. Resolve each, and `git add` it."
    for command, run in _operations(git).items():
        if run != before.operations.get(command):
            finish = f"Finish it with `git {command} --continue`, or undo it with `git {command} --abort`."
            return f"A `git {command}` is half done in {git.top}. {f'{conflicts} ' if unmerged else ''}{finish}"
    if unmerged:
        return conflicts
    if stash := new_stash(git, before, since):
        return (
            f"Changes in {git.top} were put in {stash} during this job, and are still there. If you stashed them, "
            f"bring them back with `git stash pop {stash}`. "
            "If not, or if that fails, leave the stash as it is and say so."
        )
    return None


def _operations(git: Git) -> dict[str, str]:
    found = {
        command: str(at) for name, command in _OPERATION_FILES.items() if (at := modified_at(Path(git.git_dir, name)))
    }
    rows = git.line("cat-file", "--batch-check=%(objectname)", stdin="\n".join(_OPERATION_REFS)).splitlines()
    picked = {command: row for command, row in zip(_OPERATION_REFS.values(), rows, strict=True) if " " not in row}
    # Between two commits of a series, only its list is there.
    with suppress(OSError):
        series = Path(git.git_dir, "sequencer")
        command = "revert" if (series / "todo").read_bytes().startswith(b"revert") else "cherry-pick"
        picked[command] = str(modified_at(series / "head"))
    return found or picked


def new_stash(git: Git, before: Unfinished, since: float) -> str | None:
    """The name of one that was made in this work tree. All of a repository's work trees share the stash."""
    new = (stash for stash in _stashes(git) if stash.commit not in before.stashes)
    return next((stash.name for stash in new if _was_made_here(git, stash, since)), None)


def was_reset(git: Git, since: float) -> bool:
    """As by a stash, even one that is no longer there."""
    return modified_at(Path(git.git_dir, "ORIG_HEAD")) >= since


def _stashes(git: Git) -> list[_Stash]:
    listed = git.line("rev-list", "--walk-reflogs", "--ignore-missing", "--format=%P%x00%ct%x00%s", "refs/stash", "--")
    rows = re.findall(r"^commit (\w+)\n(.*)\0(\d+)\0(.*)", listed, re.MULTILINE)
    return [
        _Stash(f"stash@{{{number}}}", commit, parents.split(), int(at), subject)
        for number, (commit, parents, at, subject) in enumerate(rows)
    ]


def _was_made_here(git: Git, stash: _Stash, since: float) -> bool:
    """Git does not record the work tree, so where there are several it is told by what a stash leaves behind."""
    tree = find_work_tree(git.top)
    others = {tree.git_dir, *tree.git_dir.glob("worktrees/*")} - {Path(git.git_dir)} if tree else set()
    if not others:
        return True
    named = re.match(r"(?:WIP on|On) ([^:]+):", stash.subject)
    commits, branches = _visited(git, since)
    if not named or stash.parents[0] not in commits:
        return False
    if named[1] != _DETACHED:
        # A branch is checked out in one work tree at a time. Some releases of git name only its last part.
        return any(f"/{branch}".endswith(f"/{named[1]}") for branch in branches)
    # To stash is to reset, which writes the ORIG_HEAD of that work tree. To stash some paths rewrites only those.
    resets = {folder: modified_at(folder / "ORIG_HEAD") for folder in (Path(git.git_dir), *others)}
    # A stash's time is in whole seconds, and this one was not there at the start.
    earliest, latest = max(stash.at, since), stash.at + _STASH_SECONDS
    if resets[Path(git.git_dir)] < earliest and any(earliest <= at < latest for at in resets.values()):
        return False
    paths = git.words("diff-tree", "-r", "-z", "--name-only", stash.parents[0], stash.commit)
    paths += git.words("ls-tree", "-r", "-z", "--name-only", stash.parents[2]) if stash.parents[2:] else []
    return all(changed_at(Path(git.top, path)) >= earliest - CLOCK_TICK_SECONDS for path in paths)


def _visited(git: Git, since: float) -> tuple[set[str], set[str]]:
    """The commits and the branches that this work tree has been on."""
    commits, branches = {git.line("rev-list", "-1", "--ignore-missing", "HEAD", "--")}, {branch_at(git.top) or ""}
    listed = git.line(
        "log", "-g", "--no-show-signature", "--ignore-missing", "--date=unix", "--format=%H %gd %gs", "HEAD", "--"
    )
    for commit, at, subject in re.findall(r"^(\w+) HEAD@\{(\d+)\} (.*)", listed, re.MULTILINE):
        commits.add(commit)
        if int(at) < int(since):
            break
        if moved := re.fullmatch(r"checkout: moving from (\S+) to (\S+)", subject):
            branches.update(moved.groups())
    return commits, branches


def changed_at(path: Path) -> float:
    """When it was last written, or its folder was if it is gone."""
    for one in (path, *path.parents):
        with suppress(OSError):
            return os.lstat(one).st_ctime
    return 0.0

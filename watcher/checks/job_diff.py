"""A job's diff: what an attempt did to its work tree, kept in the root so that it outlives that tree."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from mmap import ACCESS_READ, mmap
from pathlib import Path

import msgspec
from msgspec import Struct

from watcher.checks.workspace import Workspace
from watcher.files import make_private, storage, write_whole
from watcher.git import patches
from watcher.git.command import Git, alternates
from watcher.git.history import new_commits
from watcher.git.objects import common_dir
from watcher.git.snapshot import NESTED_REPOSITORY, Changes, Tree, TreeState, fingerprint
from watcher.git.start_point import StartSnapshot
from watcher.registry.root import Root

MAX_DIFF_BYTES = 8 << 20


class DiffStats(Struct, frozen=True):
    start: str | None
    """HEAD at the start point, and at the seal."""
    head: str | None
    commits: int
    files: int
    insertions: int
    deletions: int
    cut: bool = False
    """The diff was over its limit, so its largest files are cut. The counts are whole."""


class JobDiff(Struct, frozen=True):
    work: DiffStats
    seal: str | None
    tree: str
    late: bool = False
    """Taken after the attempt had ended unwatched, so it may hold later changes."""
    format: int = 1


def _path(root: Root, job_id: str, attempt_id: int) -> Path:
    return root.proofs / job_id / f"{attempt_id}.receipt"


def read_job_diff(root: Root, job_id: str, attempt_id: int) -> JobDiff | None:
    with suppress(OSError, ValueError), _path(root, job_id, attempt_id).open("rb") as file:
        return msgspec.json.decode(file.readline(), type=JobDiff)
    return None


def read_patch(root: Root, job_id: str, attempt_id: int) -> bytes:
    path = _path(root, job_id, attempt_id)
    with storage("read", path):
        return path.read_bytes().partition(b"\n")[2]


def keep_job_diff(root: Root, job_id: str, attempt_id: int, summary: JobDiff, diff: bytes) -> None:
    write_whole(_path(root, job_id, attempt_id), msgspec.json.encode(summary) + b"\n" + diff)


def is_current(kept: JobDiff | None, workspace: Workspace, seal: str | None) -> bool:
    """As of the workspace's latest look."""
    seen = seal, fingerprint(workspace.changes), workspace.compared()[2].head
    return kept is not None and (kept.seal, kept.tree, kept.work.head) == seen


def take_job_diff(root: Root, job_id: str | None, workspace: Workspace, seal: str | None) -> tuple[JobDiff, bytes]:
    """With its diff. With no job, the start point must have nothing uncommitted. Raises TreeUnreadable."""
    with tempfile.TemporaryDirectory(prefix="panewatch-") as scratch:
        workspace.look(Path(scratch))
        tree, start, now = workspace.compared()
        git = tree.git()
        stores = [str(objects_of(root, job_id))] if job_id else []
        stores += [f"{common_dir(tree.git(folder))}/objects" for folder in now.heads]
        reading = {"GIT_OBJECT_DIRECTORY": scratch} | alternates(stores)
        changes = _files_of(workspace.changes, now)
        hidden = tree.secret(changes, now) | _lost(git, changes, reading)
        trees = [_tree_of(git, scratch, side, changes, hidden) for side in (0, 1)]
        compare = patches.COMPARE
        counts = [row.split("\t") for row in git.line(*compare, "--numstat", *trees, **reading).split("\n") if row]
        git.run(*compare, "--patch", f"--output={scratch}/diff", *trees, **reading)
        cut = os.path.getsize(f"{scratch}/diff") > MAX_DIFF_BYTES
        with open(f"{scratch}/diff", "rb") as file:
            diff = patches.within(mmap(file.fileno(), 0, access=ACCESS_READ), MAX_DIFF_BYTES) if cut else file.read()
    first = start.snapshot.head
    commits = _count_commits(tree, start, now)
    work = DiffStats(
        first, now.head, commits, len(counts), _total(r[0] for r in counts), _total(r[1] for r in counts), cut
    )
    return JobDiff(work, seal, fingerprint(workspace.changes)), diff


def objects_of(root: Root, job_id: str) -> Path:
    """Where the files that lay uncommitted at the job's start are kept."""
    folder = root.proofs / job_id / "objects"
    with storage("create", folder):
        make_private(folder)
    return folder


def _count_commits(tree: Tree, start: StartSnapshot, now: TreeState) -> int:
    first = start.snapshot.head
    if not start.history and now.head:
        return int(tree.git().line("rev-list", "--count", now.head, *([f"^{first}"] if first else [])))
    moved = [folder for folder in start.history if now.heads.get(folder) not in (None, start.snapshot.heads[folder])]
    return sum(len(new_commits(tree.git(folder), now.heads[folder], start.history[folder])) for folder in moved)


def _files_of(changes: Changes, now: TreeState) -> Changes:
    """A repository inside the tree is shown by its files, where any changed."""
    opened = {folder[:-1] for folder in now.inner if any(path.startswith(folder) for path in changes)}
    return {path: change for path, change in changes.items() if path not in opened and NESTED_REPOSITORY not in change}


def _lost(git: Git, changes: Changes, reading: dict[str, str]) -> set[str]:
    """The files of which a version is gone, as after a prune."""
    blobs = [(path, one.split()[1]) for path, change in changes.items() for one in change if one and one[:2] != "16"]
    present = git.sizes({blob for _, blob in blobs}, **reading)
    return {path for path, blob in blobs if blob not in present}


def _tree_of(git: Git, scratch: str, side: int, changes: Changes, hidden: set[str]) -> str:
    """A tree of the changed files alone. With the repository's store in reach, git would touch the objects there."""
    ours = {"GIT_INDEX_FILE": f"{scratch}/index-{side}", "GIT_OBJECT_DIRECTORY": scratch} | alternates(())
    # With its NUL, a hidden file is named as a binary one is.
    stand_in = git.line("hash-object", "-w", "--stdin", stdin=f"\0{('old', 'new')[side]} content, not shown\n", **ours)
    entries = {path: entry for path, change in changes.items() if (entry := change[side])}
    entries |= {path: f"{entries[path].split()[0]} {stand_in}" for path in hidden & entries.keys()}
    git.put_in_index(entries, **ours)
    return git.line("write-tree", "--missing-ok", **ours)


def _total(counts: Iterable[str]) -> int:
    return sum(int(count) for count in counts if count != "-")

"""The receipt: what an attempt did to its work tree, kept in the root so that it outlives that tree."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from watcher.checks.git import Git
from watcher.checks.site import Site
from watcher.checks.tree import NESTED_REPOSITORY, Changes, Entry, fingerprint
from watcher.files import make_private, storage, write_whole
from watcher.registry.root import Root

MAX_DIFF_BYTES = 8 << 20
_BIG_FILE = "4m"
"""A larger file is named in a diff as a binary one is, and never read into it."""


class Work(Struct, frozen=True):
    start: str | None
    """HEAD at the start point, and at the seal."""
    head: str | None
    commits: int
    files: int
    insertions: int
    deletions: int
    cut: bool = False
    """The diff is over its limit. The counts are whole."""


class Receipt(Struct, frozen=True):
    work: Work
    seal: str | None
    tree: str
    late: bool = False
    """Taken after the attempt had ended unwatched, so it may hold later changes."""
    format: int = 1


def _path(root: Root, job_id: str, attempt_id: int) -> Path:
    return root.proofs / job_id / f"{attempt_id}.receipt"


def read_receipt(root: Root, job_id: str, attempt_id: int) -> Receipt | None:
    with suppress(OSError, ValueError), _path(root, job_id, attempt_id).open("rb") as file:
        return msgspec.json.decode(file.readline(), type=Receipt)
    return None


def read_diff(root: Root, job_id: str, attempt_id: int) -> bytes:
    path = _path(root, job_id, attempt_id)
    with storage("read", path):
        return path.read_bytes().partition(b"\n")[2]


def keep_receipt(root: Root, job_id: str, attempt_id: int, receipt: Receipt, diff: bytes) -> None:
    write_whole(_path(root, job_id, attempt_id), msgspec.json.encode(receipt) + b"\n" + diff)


def is_current(receipt: Receipt | None, site: Site, seal: str | None) -> bool:
    """As of the site's latest look."""
    seen = seal, fingerprint(site.changes), site.compared()[2].head
    return receipt is not None and (receipt.seal, receipt.tree, receipt.work.head) == seen


def take_receipt(root: Root, job_id: str | None, site: Site, seal: str | None) -> tuple[Receipt, bytes]:
    """With its diff. With no job, the start point must have nothing uncommitted. Raises TreeUnreadable."""
    with tempfile.TemporaryDirectory(prefix="panewatch-") as scratch:
        site.look(Path(scratch))
        tree, start, now = site.compared()
        git = tree.git()
        submodules = [Git(f"{tree.top}/{path}", start.environ) for path in tree.submodules(git)]
        stores = [str(objects_of(root, job_id))] if job_id else []
        stores += [_objects(one) for one in (git, *submodules)]
        trees = [_tree_of(git, scratch, side, site.changes) for side in (0, 1)]
        quoted = ('"' + store.replace("\\", "\\\\").replace('"', '\\"') + '"' for store in stores)
        reading = {"GIT_OBJECT_DIRECTORY": scratch, "GIT_ALTERNATE_OBJECT_DIRECTORIES": os.pathsep.join(quoted)}
        compare = "-c", f"core.bigFileThreshold={_BIG_FILE}", "diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv"
        counts = [row.split("\t") for row in git.line(*compare, "--numstat", *trees, **reading).split("\n") if row]
        git.run(*compare, "--patch", f"--output={scratch}/diff", *trees, **reading)
        with open(f"{scratch}/diff", "rb") as file:
            diff = file.read(MAX_DIFF_BYTES + 1)
    first, cut = start.snapshot.head, len(diff) > MAX_DIFF_BYTES
    commits = int(git.line("rev-list", "--count", now.head, *([f"^{first}"] if first else []))) if now.head else 0
    work = Work(first, now.head, commits, len(counts), _total(r[0] for r in counts), _total(r[1] for r in counts), cut)
    return Receipt(work, seal, fingerprint(site.changes)), diff[: diff.rfind(b"\n") + 1] if cut else diff


def objects_of(root: Root, job_id: str) -> Path:
    """Where the files that lay uncommitted at the job's start are kept."""
    folder = root.proofs / job_id / "objects"
    with storage("create", folder):
        make_private(folder)
    return folder


def _objects(git: Git) -> str:
    return os.path.join(git.top, git.line("rev-parse", "--git-path", "objects"))


def _tree_of(git: Git, scratch: str, side: int, changes: Changes) -> str:
    """A tree of the changed files alone. With the repository's store in reach, git would touch the objects there."""
    entries: dict[str, Entry] = {path: change[side] for path, change in changes.items()}
    rows = "".join(f"{entry}\t{path}\0" for path, entry in entries.items() if entry not in (None, NESTED_REPOSITORY))
    ours = {"GIT_INDEX_FILE": f"{scratch}/index-{side}", "GIT_OBJECT_DIRECTORY": scratch}
    git.run("update-index", "-z", "--index-info", stdin=rows, **ours)
    return git.line("write-tree", "--missing-ok", **ours)


def _total(counts: Iterable[str]) -> int:
    return sum(int(count) for count in counts if count != "-")

"""The content of a git work tree: its HEAD, and the files that differ from that.

It costs one `git status`, and a hash of each file that this lists. Two snapshots are compared by content, so to commit,
amend or stage a file does not change the tree.
"""

import os
import tempfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from blake3 import blake3
from msgspec import Struct

from watcher.checks.git import Git, TreeUnreadable
from watcher.text import printable

MAX_UNCOMMITTED_FILES = 10_000
MAX_UNCOMMITTED_BYTES = 512 << 20
NESTED_REPOSITORY = "040000 nested"
_ABSENT_MODE = "000000"
_MAX_SUBMODULE_DEPTH = 4

Entry = str | None
"""A file's mode and object id, or None if there is no such file."""
Changes = dict[str, tuple[Entry, Entry]]
"""By path, before and after."""


class TreeState(Struct, frozen=True):
    head: str | None
    dirty: Changes
    """From HEAD to the disk."""
    untracked: frozenset[str]

    def without(self, litter: Collection[str]) -> "TreeState":
        """A file that has since been added to git is litter no more."""
        dropped = {path for path in self.untracked if printable(path) in litter}
        dirty = {path: change for path, change in self.dirty.items() if path not in dropped}
        return TreeState(self.head, dirty, self.untracked - dropped)


def fingerprint(changes: Changes) -> str:
    return blake3(os.fsencode(repr(sorted(changes.items())))).hexdigest(12)


def differing(one: Changes, other: Changes) -> set[str]:
    """The paths, fit to be shown."""
    return {printable(path) for path, _ in one.items() ^ other.items()}


class Tree:
    def __init__(self, top: str, environ: Mapping[str, str], own_folder: Path) -> None:
        """`own_folder` is the registry root, which is no part of the work even if it lies in the tree."""
        self.top, self._environ, self._own_folder = top, environ, own_folder

    def git(self) -> Git:
        return Git(self.top, self._environ)

    def snapshot(self, objects: Path | None = None, depth: int = 0) -> TreeState:
        """With `objects`, the uncommitted files are also stored in that folder, for a later diff."""
        git = self.git()
        head, listed, untracked = self._status(git)
        on_disk = [path for path, (_, mode) in listed.items() if mode != _ABSENT_MODE and not path.endswith("/")]
        hashed = self._hash(git, on_disk, objects)
        dirty: Changes = {}
        for path, (in_head, mode) in listed.items():
            entry = NESTED_REPOSITORY if path.endswith("/") else hashed.get(path)
            # Git knows whether this file system keeps modes. Our empty index does not.
            entry = f"{mode} {entry.split()[1]}" if entry and mode else entry
            if entry != in_head:
                dirty[path] = in_head, entry
        for path in self.submodules(git) if depth < _MAX_SUBMODULE_DEPTH else ():
            inner = Tree(f"{self.top}/{path}", self._environ, self._own_folder).snapshot(objects, depth + 1)
            dirty |= {f"{path}/{name}": change for name, change in inner.dirty.items()}
            untracked |= {f"{path}/{name}" for name in inner.untracked}
        return TreeState(head, dirty, frozenset(untracked))

    def _status(self, git: Git) -> tuple[str | None, dict[str, tuple[Entry, str]], set[str]]:
        """HEAD; each listed path's entry in HEAD and its mode on disk; and those that are untracked."""
        head, listed, untracked = None, dict[str, tuple[Entry, str]](), set()
        # Left to itself, git would look into submodules under their own config.
        flags = "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty"
        for row in git.words("status", "--porcelain=v2", "-z", *flags):
            match row.split(" ", {"1": 8, "u": 10, "?": 1}.get(row[0], 2)):
                case ["#", "branch.oid", commit] if commit != "(initial)":
                    head = commit
                case ["1", _, _, mode, _, on_disk, blob, _, path] | ["u", _, _, _, mode, _, on_disk, _, blob, _, path]:
                    listed[path] = _entry(mode, blob), on_disk
                case ["?", path] if not self._is_ours(path):
                    if path not in listed:
                        untracked.add(path)
                    listed[path] = listed.get(path, (None, ""))[0], ""
        return head, listed, untracked

    def _is_ours(self, path: str) -> bool:
        return "/.mam/work/" in f"/{path}" or f"{self.top}/{path}".startswith(f"{self._own_folder}/")

    def _hash(self, git: Git, paths: list[str], objects: Path | None) -> dict[str, str]:
        """As `git add` would, but into an index and an object store of our own."""
        if not paths:
            return {}
        if len(paths) > MAX_UNCOMMITTED_FILES or sum(map(self._size, paths)) > MAX_UNCOMMITTED_BYTES:
            raise TreeUnreadable(
                f"{self.top} has over {MAX_UNCOMMITTED_FILES} files or {MAX_UNCOMMITTED_BYTES >> 20} MB that are "
                "changed or untracked. Commit them, or add them to .gitignore."
            )
        with tempfile.TemporaryDirectory(prefix="panewatch-") as scratch:
            ours = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_OBJECT_DIRECTORY": str(objects or scratch)}
            flags = "--add", "--remove", *(() if objects else ("--info-only",))
            git.run("update-index", *flags, "-z", "--stdin", stdin="".join(f"{path}\0" for path in paths), **ours)
            rows = [row.split("\t", 1) for row in git.words("ls-files", "--stage", "-z", **ours)]
        return {path: entry.rpartition(" ")[0] for entry, path in rows}

    def _size(self, path: str) -> int:
        with suppress(OSError):
            return os.lstat(f"{self.top}/{path}").st_size
        return 0

    def submodules(self, git: Git) -> list[str]:
        """Those that are checked out."""
        if not os.path.isfile(f"{self.top}/.gitmodules"):
            return []
        settings = (row.partition("\n") for row in git.words("config", "--file", ".gitmodules", "--list", "-z"))
        paths = [os.path.normpath(value) for key, _, value in settings if key.endswith(".path")]
        inside = [path for path in paths if os.path.realpath(f"{self.top}/{path}") == f"{self.top}/{path}"]
        return [path for path in inside if os.path.exists(f"{self.top}/{path}/.git")]

    def committed(self, before: str | None, after: str | None) -> Changes:
        """What differs between two commits."""
        if before == after:
            return {}
        git = self.git()
        nothing = git.line("hash-object", "-t", "tree", "--stdin") if None in (before, after) else ""
        fields = git.words("diff-tree", "-r", "-z", "--no-renames", before or nothing, after or nothing)
        rows = ((row[1:].split(), path) for row, path in zip(fields[::2], fields[1::2], strict=True))
        return {path: (_entry(row[0], row[2]), _entry(row[1], row[3])) for row, path in rows}

    def changes(self, before: TreeState, after: TreeState) -> Changes:
        committed, changes = self.committed(before.head, after.head), {}
        for path in {*committed, *before.dirty, *after.dirty}:
            unmoved = (before.dirty.get(path) or after.dirty.get(path) or (None,))[0]
            old, new = committed.get(path, (unmoved, unmoved))
            old, new = before.dirty.get(path, (old, old))[1], after.dirty.get(path, (new, new))[1]
            if old != new:
                changes[path] = old, new
        return changes

    def entries_in(self, commit: str | None) -> dict[str, str]:
        rows = (row.split("\t", 1) for row in self.git().words("ls-tree", "-r", "-z", commit)) if commit else iter(())
        return {path: " ".join(entry.split()[::2]) for entry, path in rows}


def _entry(mode: str, blob: str) -> Entry:
    return None if mode == _ABSENT_MODE else f"{mode} {blob}"

"""The content of a git work tree: its HEAD, and the files that differ from that.

It costs one `git status`, and a hash of each file that this lists. Two snapshots are compared by content, so to commit,
amend or stage a file does not change the tree. Submodules and other repositories inside the tree are part of it.
"""

import os
import tempfile
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from blake3 import blake3
from msgspec import Struct

from watcher.git.command import Git, TreeUnreadable
from watcher.git.disk import is_real_folder
from watcher.git.hashing import hash_files, hash_unfiltered
from watcher.git.index import overlooking_nothing, read_index
from watcher.git.objects import Entry, differences, entry_of
from watcher.git.repository import find_work_tree
from watcher.git.trusted_filters import trusted_filters
from watcher.registry.root import Root
from watcher.text import printable

MAX_UNCOMMITTED_FILES = 10_000
MAX_UNCOMMITTED_BYTES = 512 << 20
NESTED_REPOSITORY = "040000 nested"
"""The entry of an untracked repository, whose path ends in a slash."""
_ABSENT_MODE = "000000"
_MAX_DEPTH = 4

Changes = dict[str, tuple[Entry, Entry]]
"""By path, before and after."""


class TreeState(Struct, frozen=True):
    head: str | None
    dirty: Changes
    """From HEAD to the disk."""
    untracked: frozenset[str]
    inner: dict[str, str | None] = {}
    """The HEAD of each repository inside, by its folder with a slash at the end."""
    unfiltered: dict[str, str] = {}
    """The files whose filter is not trusted, as they lie on disk. Git's word on whether they are dirty may be wrong."""

    @property
    def heads(self) -> dict[str, str | None]:
        return {"": self.head} | self.inner

    @property
    def unread(self) -> tuple[str, ...]:
        """The nested repositories that were not looked into, of whose files nothing can be said."""
        return tuple(path for path in self.dirty if path.endswith("/") and path not in self.inner)

    def without(self, artifacts: Collection[str]) -> "TreeState":
        """A file that has since been added to git is an artifact no more."""
        dropped = {path for path in self.untracked if printable(path) in artifacts}
        folders = tuple(path for path in dropped if path.endswith("/"))
        dropped |= {path for path in self.dirty if path.startswith(folders)}
        dirty = {path: change for path, change in self.dirty.items() if path not in dropped}
        inner = {folder: head for folder, head in self.inner.items() if not folder.startswith(folders)}
        return TreeState(self.head, dirty, self.untracked - dropped, inner, self.unfiltered)


def fingerprint(changes: Changes) -> str:
    return blake3(os.fsencode(repr(sorted(changes.items())))).hexdigest(12)


def differing(one: Changes, other: Changes) -> set[str]:
    """The paths, fit to be shown."""
    return {printable(path) for path, _ in one.items() ^ other.items()}


class Tree:
    def __init__(self, top: str, environ: Mapping[str, str], own_folder: Path, saved: str | None = None) -> None:
        """`own_folder` is the registry root, which is no part of the work even if it lies in the tree.

        `saved` is the folder with the objects of a start point, which the repository may have lost since.
        """
        self.top, self.environ, self._own_folder, self._saved = top, environ, own_folder, saved

    def git(self, folder: str = "") -> Git:
        """For this repository, or for the one inside it at `folder`."""
        top, stores = os.path.normpath(f"{self.top}/{folder}"), [self._saved] if self._saved else []
        return Git(top, self.environ, trusted_filters(Root(self._own_folder), find_work_tree(top)), stores)

    def snapshot(self, objects: Path | None = None, depth: int = 0) -> TreeState:
        """With `objects`, the uncommitted files are also stored in that folder, for a later diff."""
        git = self.git()
        index = read_index(git)
        with tempfile.TemporaryDirectory(prefix="panewatch-") as scratch:
            head, listed, untracked = self._status(git, overlooking_nothing(git, index, scratch))
            on_disk = {path: old for path, (old, mode) in listed.items() if mode != _ABSENT_MODE and path[-1] != "/"}
            self._refuse_too_many(on_disk)
            hashed = hash_files(git, on_disk, scratch, objects)
        dirty: Changes = {}
        for path, (in_head, mode) in listed.items():
            entry = NESTED_REPOSITORY if path.endswith("/") else hashed.get(path)
            # Git knows whether this file system keeps modes. Our own index does not.
            entry = f"{mode} {entry.split()[1]}" if entry and mode else entry
            if entry != in_head:
                dirty[path] = in_head, entry
        inner, unfiltered = dict[str, str | None](), hash_unfiltered(git)
        folders = {f"{path}/" for path in index.gitlinks} | {path for path in listed if path.endswith("/")}
        for folder in sorted(filter(self.has_repository, folders)) if depth < _MAX_DEPTH else ():
            try:
                state = Tree(f"{self.top}/{folder[:-1]}", self.environ, self._own_folder).snapshot(objects, depth + 1)
            except TreeUnreadable:
                if folder in listed:
                    continue  # an untracked one may be anybody's
                raise
            dirty |= {folder + name: change for name, change in state.dirty.items()}
            untracked |= {folder + name for name in state.untracked}
            inner |= {folder + name: commit for name, commit in state.heads.items()}
            unfiltered |= {folder + name: entry for name, entry in state.unfiltered.items()}
        return TreeState(head, dirty, frozenset(untracked), inner, unfiltered)

    def _status(self, git: Git, environ: dict[str, str]) -> tuple[str | None, dict[str, tuple[Entry, str]], set[str]]:
        """HEAD; each listed path's entry in HEAD and its mode on disk; and those that are untracked."""
        head, listed, untracked = None, dict[str, tuple[Entry, str]](), set()
        # Left to itself, git would look into submodules under their own config.
        flags = "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty"
        for row in git.words("status", "--porcelain=v2", "-z", *flags, **environ):
            match row.split(" ", {"1": 8, "u": 10, "?": 1}.get(row[0], 2)):
                case ["#", "branch.oid", commit] if commit != "(initial)":
                    head = commit
                case ["1", _, _, mode, _, on_disk, blob, _, path] | ["u", _, _, _, mode, _, on_disk, _, blob, _, path]:
                    listed[path] = entry_of(mode, blob), on_disk
                case ["?", path] if not self._is_ours(path) and not self._is_other_work_tree(path):
                    if path not in listed:
                        untracked.add(path)
                    listed[path] = listed.get(path, (None, ""))[0], ""
        return head, listed, untracked

    def _is_ours(self, path: str) -> bool:
        return "/.mam/work/" in f"/{path}" or f"{self.top}/{path}".startswith(f"{self._own_folder}/")

    def _is_other_work_tree(self, path: str) -> bool:
        """Of this repository. What happens there is another agent's work."""
        other = find_work_tree(f"{self.top}/{path}") if path.endswith("/") else None
        return other is not None and (ours := find_work_tree(self.top)) is not None and ours.git_dir == other.git_dir

    def has_repository(self, folder: str) -> bool:
        """`folder` ends in a slash."""
        return is_real_folder(f"{self.top}/{folder}") and os.path.exists(f"{self.top}/{folder}.git")

    def _refuse_too_many(self, paths: Collection[str]) -> None:
        if len(paths) > MAX_UNCOMMITTED_FILES or sum(map(self._size, paths)) > MAX_UNCOMMITTED_BYTES:
            raise TreeUnreadable(
                f"{self.top} has over {MAX_UNCOMMITTED_FILES} files or {MAX_UNCOMMITTED_BYTES >> 20} MB that are "
                "changed or untracked. Commit them, or add them to .gitignore."
            )

    def _size(self, path: str) -> int:
        with suppress(OSError):
            return os.lstat(f"{self.top}/{path}").st_size
        return 0

    def committed(self, before: TreeState, after: TreeState) -> Changes:
        """What differs between the commits of two snapshots."""
        changes = self._between("", before.head, after.head)
        for folder, head in after.inner.items():
            is_new = folder in after.dirty and folder not in before.dirty and folder not in before.inner
            if folder in before.inner or is_new:
                changes |= self._between(folder, before.inner.get(folder), head)
        return changes

    def _between(self, folder: str, before: str | None, after: str | None) -> Changes:
        changes = {} if before == after else differences(self.git(folder), before, after)
        return {folder + path: change for path, change in changes.items()}

    def changes(self, before: TreeState, after: TreeState) -> Changes:
        committed, changes = self.committed(before, after), {}
        unread = before.unread + after.unread
        for path in {*committed, *before.dirty, *after.dirty}:
            unmoved = (before.dirty.get(path) or after.dirty.get(path) or (None,))[0]
            old, new = committed.get(path, (unmoved, unmoved))
            old, new = before.dirty.get(path, (old, old))[1], after.dirty.get(path, (new, new))[1]
            if old != new and not path.startswith(unread):
                changes[path] = old, new
        for path in before.unfiltered.keys() & after.unfiltered.keys():
            changes[path] = before.unfiltered[path], after.unfiltered[path]
        for path in changes.keys() & (before.unfiltered.keys() - after.unfiltered.keys()):
            # Its filter has been trusted since, so its entry is now of other bytes.
            if changes[path][1] and self._lies_as(path, before.unfiltered[path]):
                del changes[path]
        changes = {path: (old, new) for path, (old, new) in changes.items() if old != new}
        for folder in sorted(before.inner.keys() & after.inner.keys(), reverse=True):
            # A repository inside has changed only if one of its files has, whatever was added or committed.
            changes.pop(folder, None)
            if not any(path.startswith(folder) for path in changes):
                changes.pop(folder[:-1], None)
        return changes

    def _lies_as(self, path: str, entry: str) -> bool:
        return entry.split()[1] == self.git().line("hash-object", "--no-filters", "--", path)

    def secret(self, paths: Iterable[str], snapshot: TreeState) -> set[str]:
        """Those that a filter of their own repository encrypts, or may."""
        grouped = by_repository(paths, snapshot.heads).items()
        return {folder + path for folder, inside in grouped for path in self.git(folder).secret(inside)}

    def entries_in(self, snapshot: TreeState) -> dict[str, str]:
        """What its commits hold."""
        entries = {}
        for folder, commit in snapshot.heads.items():
            for row in self.git(folder).words("ls-tree", "-r", "-z", commit) if commit else ():
                entry, path = row.split("\t", 1)
                entries[folder + path] = " ".join(entry.split()[::2])
        return entries


def by_repository(paths: Iterable[str], folders: Collection[str]) -> dict[str, list[str]]:
    """By the folder of the innermost repository, each path as that one names it."""
    grouped: dict[str, list[str]] = {}
    for path in paths:
        folder = max((folder for folder in folders if path.startswith(folder) and path != folder), key=len)
        grouped.setdefault(folder, []).append(path.removeprefix(folder))
    return grouped

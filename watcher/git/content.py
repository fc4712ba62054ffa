"""What a clean tree can be asked to hold: a commit of each repository, and the files that differ from those."""

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path

from msgspec import Struct, structs

from policy.old_tests.names import split
from policy.queue.landing import GITLINK
from watcher.files import read_regular
from watcher.git.command import Git, TreeUnreadable
from watcher.git.disk import is_python_environment
from watcher.git.snapshot import Tree, TreeState

INCLUDE_FILE = ".worktreeinclude"
_MAX_INCLUDE_BYTES = 64 << 10
_NONSENSE = b"\n)]} panewatch overwrote this file, to see whether the tests notice {[(\n"


class Copy(Struct, frozen=True):
    """Of a file on disk."""

    path: str


class Blob(Struct, frozen=True):
    """As git would check it out."""

    entry: str


File = Copy | Blob | bytes


class Content(Struct, frozen=True):
    tree: Tree
    """The work tree whose repositories have the objects, the filters and their keys."""
    heads: dict[str, str | None]
    """As in `TreeState`."""
    files: dict[str, File | None]
    """None leaves a file out."""
    is_refused: Callable[[str], bool] | None = None
    """Files that must not be there even if `setup` makes them."""

    def as_committed(self) -> TreeState:
        """A snapshot of its commits, with nothing uncommitted."""
        return TreeState(self.heads[""], {}, frozenset(), {folder: at for folder, at in self.heads.items() if folder})


def of_commit(tree: Tree, commit: str, included: Mapping[str, Copy] = {}) -> Content:
    """With each submodule that `tree` has checked out. Raises TreeUnreadable."""
    git = tree.git()
    commit = git.line("rev-parse", "--verify", "--end-of-options", f"{commit}^{{commit}}")
    tracked = git.sizes([f"{commit}:{path}" for path in included if "\n" not in path]) if included else {}
    files: dict[str, File | None] = {path: copy for path, copy in included.items() if f"{commit}:{path}" not in tracked}
    return Content(tree, _heads(tree, git, "", commit), files)


def _heads(tree: Tree, git: Git, folder: str, commit: str) -> dict[str, str | None]:
    heads: dict[str, str | None] = {folder: commit}
    for path, pinned in gitlinks(git, commit).items():
        if os.path.exists(f"{tree.top}/{folder}{path}/.git"):
            heads |= _heads(tree, tree.git(f"{folder}{path}/"), f"{folder}{path}/", pinned)
    return heads


def gitlinks(git: Git, commit: str) -> dict[str, str]:
    rows = (row.split("\t", 1) for row in git.words("ls-tree", "-r", "-d", "-z", commit) if row.startswith(GITLINK))
    return {path: entry.split()[2] for entry, path in rows}


def of_work_tree(tree: Tree, now: TreeState, included: Mapping[str, Copy] = {}) -> Content:
    """`now` is a snapshot without what checks left."""
    files: dict[str, File | None] = {path: Copy(f"{tree.top}/{path}") for path in now.unfiltered}
    for path, (_, entry) in now.dirty.items():
        if not path.endswith("/") and f"{path}/" not in now.inner and not (entry or "").startswith(GITLINK):
            files[path] = Copy(f"{tree.top}/{path}") if entry else None
    kept = {*files.keys() - now.untracked, *_outside_environments(tree.top, now.untracked)}
    return Content(tree, now.heads, {path: files[path] for path in files.keys() & kept} | dict(included))


def with_nonsense(content: Content, entries: Mapping[str, str], is_source: Callable[[str], bool]) -> Content:
    """`entries` has the tracked files. Links stay."""
    source = (path for path, entry in entries.items() if entry.startswith("100") and is_source(path))
    nonsense = {path: _NONSENSE for path in source if content.files.get(path, b"") is not None}
    return structs.replace(content, files=content.files | nonsense)


def include_patterns(top: str) -> str:
    """The text of the work tree's `.worktreeinclude`. Raises TreeUnreadable."""
    try:
        return os.fsdecode(read_regular(Path(top, INCLUDE_FILE), _MAX_INCLUDE_BYTES))
    except FileNotFoundError:
        return ""
    except OSError as error:
        limit = f"It must be text of up to {_MAX_INCLUDE_BYTES >> 10} KB."
        raise TreeUnreadable(f"{top}/{INCLUDE_FILE} cannot be read: {error.strerror}. {limit}") from error


def included_files(tree: Tree, patterns: str | None = None) -> dict[str, Copy]:
    """The ignored files that these patterns name, or else its `.worktreeinclude`. Raises TreeUnreadable."""
    patterns = include_patterns(tree.top) if patterns is None else patterns
    if not patterns.strip():
        return {}
    git = tree.git()
    with tempfile.NamedTemporaryFile(prefix="panewatch-") as file:
        file.write(os.fsencode(patterns))
        file.flush()
        named = set(git.words("ls-files", "-z", "--others", "--ignored", f"--exclude-from={file.name}"))
    ignored = named.difference(git.words("ls-files", "-z", "--others", "--exclude-standard")) if named else ()
    paths = _outside_environments(tree.top, (path for path in ignored if not path.endswith("/")))
    return {path: Copy(f"{tree.top}/{path}") for path in paths}


def outside_installs(top: str, paths: Iterable[str]) -> list[str]:
    """Without installed packages, which git lists unless they are ignored."""
    return _outside_environments(top, (path for path in paths if "/node_modules/" not in f"/{path}"))


def _outside_environments(top: str, paths: Iterable[str]) -> list[str]:
    """In a copy of a virtual environment, `pip` would still install into the original."""

    @cache
    def is_inside(folder: str) -> bool:
        return bool(folder) and (is_inside(split(folder[:-1])[0]) or is_python_environment(f"{top}/{folder}"))

    return [path for path in paths if not is_inside(split(path)[0])]

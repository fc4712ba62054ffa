"""Which repository a folder belongs to. Anyone can write a `.git` file, so the repository must name the folder too."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from watcher.files import read_regular

MARK_FILE = "panewatch-id"
MARK_BYTES = 16
_MAX_POINTER_BYTES = 8192
_GIT_SECONDS = 10.0


class WorkTree(Struct, frozen=True):
    top: Path
    git_dir: Path
    """The one that all of the repository's work trees share."""
    listed: bool
    """The repository names this folder as a work tree of its own."""


def find_work_tree(cwd: str) -> WorkTree | None:
    start = _real(Path(cwd))
    for top in (start, *start.parents):
        dot_git = top / ".git"
        git_dir = linked_git_dir(top) or _real(dot_git)
        if not os.path.lexists(git_dir / "HEAD"):
            continue
        if git_dir == dot_git:
            return WorkTree(top, git_dir, listed=True)
        if shared := pointed_at(git_dir / "commondir"):
            named = _text(git_dir / "gitdir")
            names_us = bool(named) and _real((git_dir / named).parent) == top
            return WorkTree(top, shared, listed=names_us and git_dir.parent == shared / "worktrees")
        # A submodule's repository lies elsewhere, and has its folder in its config.
        named = _configured_folder(git_dir)
        return WorkTree(top, git_dir, listed=bool(named) and _real(git_dir / named) == top)
    return None


def linked_git_dir(top: Path) -> Path | None:
    """The git folder of a linked work tree or a submodule, which its `.git` file names."""
    return pointed_at(top / ".git", "gitdir: ")


def trust_mark(tree: WorkTree) -> str | None:
    """The random text that `trust` left in the repository, which no clone and no new one at that path has."""
    with suppress(OSError, UnicodeError):
        return read_regular(tree.git_dir / MARK_FILE, 2 * MARK_BYTES).decode("ascii") or None
    return None


def work_trees(tree: WorkTree) -> list[Path]:
    """The main checkout, if the repository has one, and each linked tree."""
    main = [tree.git_dir.parent] if tree.git_dir.name == ".git" else []
    linked = map(pointed_at, tree.git_dir.glob("worktrees/*/gitdir"))
    return [*main, *(dot_git.parent for dot_git in linked if dot_git)]


def branch_at(cwd: str) -> str | None:
    """Read from `HEAD`, with no git run. None outside a repository, and on a detached `HEAD`."""
    for top in (Path(cwd), *Path(cwd).parents):
        if head := _text((linked_git_dir(top) or top / ".git") / "HEAD"):
            branch = head.removeprefix("ref: refs/heads/")
            # A repository that keeps its refs in a reftable has only a placeholder here.
            return None if branch in (head, ".invalid") else branch
    return None


def _configured_folder(git_dir: Path) -> str:
    """Read as a plain file, from outside any repository, so that git acts on none of its settings."""
    argv = ["git", "config", "--file", str(git_dir / "config"), "core.worktree"]
    with suppress(OSError, subprocess.SubprocessError):
        printed = subprocess.check_output(argv, cwd=git_dir.anchor, stderr=subprocess.DEVNULL, timeout=_GIT_SECONDS)
        return os.fsdecode(printed).removesuffix("\n")
    return ""


def pointed_at(file: Path, prefix: str = "") -> Path | None:
    text = _text(file)
    return _real(file.parent / text.removeprefix(prefix)) if text and text.startswith(prefix) else None


def _text(file: Path) -> str:
    with suppress(OSError):
        return os.fsdecode(read_regular(file, _MAX_POINTER_BYTES)).partition("\0")[0].rstrip("\r\n")
    return ""


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))

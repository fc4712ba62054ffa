"""What a repository's history held at a start point, and what was added to it since."""

import time
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from watcher.files import make_private, storage, write_whole
from watcher.git.command import Git, lines
from watcher.git.unfinished import Unfinished, read_unfinished

_SAVED_COMMITS = 20
_SAVED_FILES = 1000
_SAVED_BYTES = 8 << 20


class History(Struct, frozen=True):
    at: float
    """Wall time."""
    tips: list[str]
    """The commits that any ref or reflog named."""
    unfinished: Unfinished


def read_history(git: Git) -> History:
    at = time.time()
    tips = git.line("rev-list", "--ignore-missing", "--no-walk", "--all", "--reflog").split()
    return History(at, tips, read_unfinished(git))


def new_commits(git: Git, head: str | None, history: History) -> list[str]:
    """Those of HEAD that did not exist at the start, here or on a remote."""
    if head is None:
        return []
    fetched = _commits(git, history.tips, "--remotes", f"--min-age={int(history.at) - 1}")
    return _commits(git, [*history.tips, *fetched], head)


def _commits(git: Git, but: Iterable[str], *revisions: str) -> list[str]:
    excluded = lines(f"^{commit}" for commit in but)
    return git.line("rev-list", "--ignore-missing", *revisions, "--stdin", "--", stdin=excluded).split()


def changed_by(git: Git, commits: list[str]) -> set[str]:
    flags = "-r", "-m", "-z", "--root", "--no-renames", "--no-commit-id", "--name-only"
    return set(git.words("diff-tree", "--stdin", *flags, stdin=lines(commits)))


def save_commit(git: Git, head: str, objects: Path) -> None:
    """Keep what it takes to compare with a commit that may be amended away and pruned.

    That is its folders, and for the diff, the small files of the latest commits that were never pushed.
    """
    unpushed = _commits(git, (), f"--max-count={_SAVED_COMMITS}", head, "--not", "--remotes")
    folders = git.line("rev-list", "--objects", "--no-object-names", "--no-walk", "--filter=blob:none", head).split()
    fields = git.words("diff-tree", "--stdin", "-r", "-z", "--root", "--no-commit-id", stdin=lines(unpushed))
    written = [row.split()[3] for row in fields[: 2 * _SAVED_FILES : 2] if row.split()[1].startswith(("10", "12"))]
    room, files = _SAVED_BYTES, []
    for blob, size in git.sizes(written).items():
        if size <= room:
            room -= size
            files.append(blob)
    path = objects / "pack" / f"pack-{head}.pack"
    with storage("create", path.parent):
        make_private(path.parent)
    if not path.with_suffix(".idx").exists():
        write_whole(path, git.run("pack-objects", "--stdout", "--quiet", "--window=0", stdin=lines(folders + files)))
        git.run("index-pack", str(path))

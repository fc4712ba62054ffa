"""A job's start point, as it is kept in the root."""

import json
import os
import stat
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from watcher.checks.git import USERS_VARIABLES, TreeUnreadable
from watcher.checks.tree import Entry, Tree, TreeState
from watcher.errors import BadInput
from watcher.files import file_sha256, write_whole

MAX_KEPT_FILES = 100_000


class KeptFile(Struct, frozen=True):
    on_disk: str
    in_head: tuple[Entry, ...]
    """What HEAD may hold for it: what it held, or the file as it lay uncommitted."""


class Start(Struct, frozen=True):
    top: str
    environ: dict[str, str]
    """For git."""
    snapshot: TreeState
    kept: dict[str, dict[str, KeptFile]]
    """By the glob of a `keep:`."""
    format: int = 1

    @classmethod
    def at(cls, top: str, environ: dict[str, str], head: str | None) -> "Start":
        """As if the tree had held just that commit."""
        return cls(top, environ, TreeState(head, {}, frozenset()), {})


def git_environ(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: environ[name] for name in USERS_VARIABLES if name in environ}


def kept_files(tree: Tree, snapshot: TreeState, glob: str, cwd: str) -> dict[str, KeptFile]:
    """A glob counts from the top of the work tree, and from the agent's folder too. `snapshot` has no litter."""
    prefixes = {"", f"{os.path.relpath(cwd, tree.top)}/"} - {"./"}
    escaped = ("".join(f"\\{c}" if c in "*?[\\" else c for c in prefix) for prefix in prefixes)
    patterns = [f":(glob){prefix}{glob}" for prefix in escaped]
    git = tree.git()
    untracked = git.words("ls-files", "-z", "--others", "--exclude-standard", "--", *patterns)
    paths = {*git.words("ls-files", "-z", "--", *patterns), *snapshot.untracked.intersection(untracked)}
    if not 0 < len(paths) <= MAX_KEPT_FILES:
        raise BadInput(
            f"nothing was sent: keep:{glob} matches {len(paths) or 'no'} files in {tree.top}. "
            f"Give a glob such as tests/** that matches from 1 to {MAX_KEPT_FILES}."
        )
    in_head = tree.entries_in(snapshot.head)
    return {
        path: KeptFile(disk_state(f"{tree.top}/{path}"), snapshot.dirty.get(path) or (in_head.get(path),))
        for path in sorted(paths)
    }


def disk_state(path: str) -> str:
    """By our own reading, since git can be told to overlook a file."""
    try:
        mode = os.lstat(path).st_mode
        if stat.S_ISLNK(mode):
            return f"link to {os.readlink(path)}"
        return f"{mode & stat.S_IXUSR:o} {file_sha256(path)}" if stat.S_ISREG(mode) else "no regular file"
    except (FileNotFoundError, NotADirectoryError):
        return "absent"
    except OSError as error:
        raise TreeUnreadable(f"{path} cannot be read: {error.strerror}.") from error


# A file's name need not be UTF-8, and only the standard library's JSON can hold such a one.
def save(path: Path, value: object) -> None:
    write_whole(path, json.dumps(msgspec.to_builtins(value)).encode())


def load_start(path: Path) -> Start:
    try:
        stored = json.loads(path.read_bytes())
        snapshot = stored["snapshot"]
        dirty = {name: (before, after) for name, (before, after) in snapshot["dirty"].items()}
        kept = {
            glob: {name: KeptFile(file["on_disk"], tuple(file["in_head"])) for name, file in files.items()}
            for glob, files in stored["kept"].items()
        }
        snapshot = TreeState(snapshot["head"], dirty, frozenset(snapshot["untracked"]))
        return Start(stored["top"], stored["environ"], snapshot, kept)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise TreeUnreadable(f"the job's start point, {path}, cannot be read ({error!r}).") from error

"""A job's start point, as it is kept in the root."""

import hashlib
import os
import stat
import tempfile
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from policy.queue.landing import GITLINK
from watcher.errors import BadInput
from watcher.files import file_sha256
from watcher.git.command import TreeUnreadable, git_environ
from watcher.git.history import History, read_history, save_commit
from watcher.git.json_files import load_json, save_json
from watcher.git.objects import Entry
from watcher.git.snapshot import Tree, TreeState, by_repository

MAX_KEPT_FILES = 100_000


class KeptFile(Struct, frozen=True):
    on_disk: str
    in_head: tuple[Entry, ...]
    """What HEAD may hold for it: what it held, or the file as it lay uncommitted."""


class IgnoredAtStart(Struct, frozen=True):
    """What `old-tests` needs of a start point beside its snapshot, since git knows nothing of it."""

    test_files: dict[str, str]
    include_patterns: str


class StartSnapshot(Struct, frozen=True):
    top: str
    environ: dict[str, str]
    """For git."""
    snapshot: TreeState
    kept: dict[str, dict[str, KeptFile]]
    """By the glob of a `keep:`."""
    format: int = 1
    history: dict[str, History] = {}
    """By the folder of each repository, as in `TreeState.heads`. Release 0.2 noted none."""
    saved: str | None = None
    """The folder with our copy of its objects."""
    ignored: IgnoredAtStart | None = None
    tests_from: TreeState | None = None
    """The earlier start point that has the old tests, after an iteration that failed."""

    @classmethod
    def at(cls, top: str, environ: Mapping[str, str], head: str | None) -> "StartSnapshot":
        """As if the tree had held just that commit."""
        return cls(top, git_environ(environ), TreeState(head, {}, frozenset()), {})


def take(
    tree: Tree,
    snapshot: TreeState,
    kept: dict[str, dict[str, KeptFile]],
    objects: Path | None = None,
    earlier: StartSnapshot | None = None,
) -> StartSnapshot:
    """What a failed job left half done since its `earlier` start point is still to be finished."""
    history = {}
    for folder, head in snapshot.heads.items():
        git = tree.git(folder)
        history[folder] = read_history(git)
        if earlier and earlier.top == tree.top and folder in earlier.history:
            history[folder] = replace(history[folder], unfinished=earlier.history[folder].unfinished)
        if objects and head:
            save_commit(git, head, objects)
    saved = str(objects) if objects else None
    return StartSnapshot(tree.top, git_environ(tree.environ), snapshot, kept, history=history, saved=saved)


def keep_patterns(glob: str, folder: str) -> list[str]:
    """A glob counts from the top of the work tree, and from the agent's `folder` in it too."""
    escaped = ("".join(f"\\{c}" if c in "*?[\\" else c for c in prefix) for prefix in {"", f"{folder}/"} - {"./"})
    return [f":(glob){prefix}{glob}" for prefix in escaped]


def kept_in_commit(tree: Tree, state: TreeState, glob: str, cwd: str) -> dict[str, KeptFile]:
    """`state` is that of a commit. A file that differs on disk already is taken as git would check it out."""
    entries, changed = tree.entries_in(state), tree.changes(state, tree.snapshot())
    found = kept_files(tree, replace(state, untracked=frozenset(changed)), glob, cwd)
    kept = {path: file for path, file in found.items() if entries.get(path)}
    for folder, paths in by_repository(kept.keys() & changed.keys(), state.heads).items():
        for path in paths:
            mode, blob = (entries[folder + path] or "").split()
            data = b"" if mode == GITLINK else tree.git(folder).run("cat-file", "--filters", f"--path={path}", blob)
            as_file = f"{int(mode, 8) & stat.S_IXUSR:o} {hashlib.sha256(data).hexdigest()}"
            on_disk = {GITLINK: "no regular file", "120000": f"link to {os.fsdecode(data)}"}.get(mode, as_file)
            kept[folder + path] = replace(kept[folder + path], on_disk=on_disk)
    return kept


def kept_files(tree: Tree, snapshot: TreeState, glob: str, cwd: str) -> dict[str, KeptFile]:
    """`snapshot` has no artifacts."""
    patterns = keep_patterns(glob, os.path.relpath(cwd, tree.top))
    files = {folder + path for folder in snapshot.heads for path in tree.git(folder).words("ls-files", "-z")}
    paths = _matching(tree, files | snapshot.untracked, {folder[:-1] for folder in snapshot.inner}, patterns)
    if not 0 < len(paths) <= MAX_KEPT_FILES:
        raise BadInput(
            f"nothing was sent: keep:{glob} matches {len(paths) or 'no'} files in {tree.top}. "
            f"Give a glob such as tests/** that matches from 1 to {MAX_KEPT_FILES}."
        )
    in_head = tree.entries_in(snapshot)
    return {
        path: KeptFile(disk_state(f"{tree.top}/{path}"), snapshot.dirty.get(path) or (in_head.get(path),))
        for path in sorted(paths)
    }


def _matching(tree: Tree, paths: set[str], folders: set[str], patterns: list[str]) -> set[str]:
    """By git's own rules, in an index that lists the files of the repositories inside this one too."""
    git, matches = tree.git(), set[str]()
    nothing = git.line("hash-object", "--stdin")
    # An index cannot hold both a submodule and the files in it.
    for group in filter(None, (paths - folders, paths & folders)):
        with tempfile.TemporaryDirectory(prefix="panewatch-") as scratch:
            entries = {path: f"100644 {nothing}" for path in sorted(group) if path[-1] != "/"}
            git.put_in_index(entries, GIT_INDEX_FILE=f"{scratch}/index")
            matches.update(git.words("ls-files", "-z", "--", *patterns, GIT_INDEX_FILE=f"{scratch}/index"))
    return matches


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


def save(path: Path, start: StartSnapshot) -> None:
    save_json(path, start)


def load_start(path: Path) -> StartSnapshot:
    try:
        return load_json(path, StartSnapshot)
    except (OSError, ValueError) as error:
        raise TreeUnreadable(
            f"the record of the files as they were when the job began, {path}, cannot be read ({error!r})."
        ) from error

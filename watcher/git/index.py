"""What `git status` does not say of the index: files that git was told to overlook, and repositories inside."""

import os
import re
import shutil
from contextlib import suppress

from msgspec import Struct

from watcher.git.command import Git, TreeUnreadable, lines

_REMEMBERED = 64
_UNUSUAL = re.compile(rb"\0(?!H 1[02])(.) (\d+) (\w+) (\d)\t([^\0]*)")


class Index(Struct, frozen=True):
    assumed_unchanged: list[str]
    skipped: list[str]
    gitlinks: list[str]
    unmerged: dict[str, str]
    """By path, the object ids of its sides."""


_latest: dict[str, tuple[object, Index]] = {}


def read_index(git: Git) -> Index:
    """Git replaces the file at each change, so a big index is read only once between two."""
    version = None
    with suppress(OSError):
        stat = os.stat(f"{git.git_dir}/index")
        version = stat.st_ino, stat.st_ctime_ns, stat.st_size
    known = _latest.get(git.git_dir)
    if known and known[0] == version:
        return known[1]
    index = Index([], [], [], {})
    for row in _UNUSUAL.findall(b"\0" + git.run("ls-files", "-z", "-v", "--stage")):
        tag, mode, blob, stage, path = map(os.fsdecode, row)
        if mode == "160000":
            index.gitlinks.append(path)
        if stage != "0":
            index.unmerged[path] = index.unmerged.get(path, "") + blob
            continue
        if tag.islower():
            index.assumed_unchanged.append(path)
        if tag in "Ss":
            index.skipped.append(path)
    if len(_latest) >= _REMEMBERED:
        _latest.clear()
    _latest[git.git_dir] = version, index
    return index


def overlooking_nothing(git: Git, index: Index, scratch: str) -> dict[str, str]:
    """The variables under which git looks at every file, but those that a sparse checkout leaves out."""
    skipped = index.skipped
    if skipped and git.line("config", "--type=bool", "--default=false", "core.sparseCheckout") == "true":
        skipped = [path for path in skipped if os.path.lexists(f"{git.top}/{path}")]
    if not skipped and not index.assumed_unchanged:
        return {}
    ours = {"GIT_INDEX_FILE": f"{scratch}/whole-index"}
    try:
        # With its time, by which git tells the files that changed within a second of it.
        shutil.copy2(f"{git.git_dir}/index", ours["GIT_INDEX_FILE"])
    except OSError as error:
        raise TreeUnreadable(f"the index of {git.top} cannot be copied: {error.strerror}.") from error
    for flag, paths in (("--no-assume-unchanged", index.assumed_unchanged), ("--no-skip-worktree", skipped)):
        git.run("update-index", flag, "-z", "--stdin", stdin=lines(paths, "\0"), **ours)
    return ours

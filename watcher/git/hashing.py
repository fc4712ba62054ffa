"""The entry that `git add` would give a file, worked out in an index and an object store of our own."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from watcher.git import filters
from watcher.git.command import Git, lines


def hash_files(git: Git, in_head: Mapping[str, str | None], scratch: str, objects: Path | None) -> dict[str, str]:
    """With `objects`, the files are also stored there, but for those that a filter encrypts or may."""
    if not in_head:
        return {}
    index = {"GIT_INDEX_FILE": f"{scratch}/index"}
    # Under `text=auto`, git leaves the line ends of a file alone if its entry has CRLF already.
    git.put_in_index({path: entry for path, entry in in_head.items() if entry and entry.startswith("100")}, **index)
    entries = _add(git, in_head, "--info-only", **index)
    if objects:
        _store(git, entries, scratch, objects)
    return entries


def _store(git: Git, entries: dict[str, str], scratch: str, objects: Path) -> None:
    """Out of reach of the repository's own store, whose files git would touch."""
    store = {"GIT_OBJECT_DIRECTORY": str(objects), "GIT_ALTERNATE_OBJECT_DIRECTORIES": ""}
    attributes = git.filters_of(entries)
    shown = [path for path, name in attributes.items() if not filters.is_secret(name, git.running_filters)]
    for path, entry in _add(git, shown, GIT_INDEX_FILE=f"{scratch}/stored", **store).items():
        keeps_crlf = entry.split()[1] != entries[path].split()[1] and attributes[path] not in git.running_filters
        if keeps_crlf and entry.startswith("100"):
            git.run("hash-object", "-w", "--no-filters", "--", path, **store)


def _add(git: Git, paths: Iterable[str], *flags: str, **environ: str) -> dict[str, str]:
    flags = "--add", "--remove", "--replace", *flags
    git.run("update-index", *flags, "-z", "--stdin", stdin=lines(paths, "\0"), **environ)
    rows = (row.split("\t", 1) for row in git.words("ls-files", "--stage", "-z", **environ))
    return {path: entry.rpartition(" ")[0] for entry, path in rows}


def hash_unfiltered(git: Git) -> dict[str, str]:
    """The files whose filter is not trusted, as they lie on disk."""
    if not git.untrusted_filters:
        return {}
    attributes = git.filters_of(git.words("ls-files", "-z", "--cached", "--others", "--exclude-standard"))
    paths = {path: f"{git.top}/{path}" for path, name in attributes.items() if name in git.untrusted_filters}
    regular = [path for path, whole in paths.items() if os.path.isfile(whole) and not os.path.islink(whole)]
    with tempfile.TemporaryDirectory(prefix="panewatch-") as scratch:
        return _add(git, regular, "--info-only", GIT_INDEX_FILE=f"{scratch}/index")

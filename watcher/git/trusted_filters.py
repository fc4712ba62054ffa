"""The git filters that a repository had when a person trusted it, kept in the root beside the trusted copy."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from blake3 import blake3

from watcher.files import remove_file, write_whole
from watcher.git.repository import WorkTree, trust_mark
from watcher.registry.root import Root


def trusted_filters(root: Root, tree: WorkTree | None) -> dict[str, str]:
    """By git's name for the setting. If they cannot be read, none is trusted."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return dict(json.loads(_path(root, tree).read_bytes())["filters"]) if tree else {}
    return {}


def keep_filters(root: Root, tree: WorkTree, filters: Mapping[str, str]) -> None:
    """After the copy is kept, which leaves the repository's mark."""
    path = _path(root, tree)
    if filters:
        write_whole(path, json.dumps({"format": 1, "filters": filters}).encode())
    else:
        remove_file(path)


def _path(root: Root, tree: WorkTree) -> Path:
    owner = f"{tree.git_dir}\0{'' if tree.listed else tree.top}\0{trust_mark(tree)}"
    return root.projects / f"{blake3(os.fsencode(owner)).hexdigest(16)}.filters"

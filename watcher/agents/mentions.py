"""Keeping `@name` as it was written, for an agent that would put any file with `name` in its name in its place."""

import os
import re
from collections.abc import Iterator
from itertools import islice

_MENTION = re.compile(r"""(?<!\\)@((?:[^\s,;!?()\[\]{}."'`\\]|\.(?!\s|$))+)""")
_MAX_FILES = 50_000


def escaped(text: str, folder: str) -> str:
    """A mention of a path that exists is meant, and one that fits no file is harmless. Those stay as they are."""
    names = {name for name in _MENTION.findall(text) if not os.path.exists(os.path.join(folder, name))}
    paths = list(islice(_paths(folder), _MAX_FILES)) if names else []
    listing = "\n".join(paths).lower()
    risky = {name for name in names if len(paths) == _MAX_FILES or "*" in name or name.lower() in listing}
    return _MENTION.sub(lambda found: f"\\{found[0]}" if found[1] in risky else found[0], text)


def _paths(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in (".git", "node_modules")]
        yield from (os.path.join(parent[len(folder) :], name) for name in files)

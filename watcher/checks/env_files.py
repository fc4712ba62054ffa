"""The secrets in a tree's `.env` files. Tests load those by themselves, so no environment of ours has them."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from policy.secrets import secrets_in_env_file
from watcher.files import read_regular
from watcher.git.command import TreeUnreadable
from watcher.git.content import included_files
from watcher.git.snapshot import Tree

_NAME = re.compile(r"(?!.*\.(example|sample|template|dist)$)(\.env.*|.*\.env|\.dev\.vars)", re.IGNORECASE)
_MAX_BYTES = 1 << 20


def secrets_of(paths: Iterable[str | Path]) -> dict[str, str]:
    """Those that are no `.env` files are passed over."""
    found: dict[str, str] = {}
    for path in (path for path in paths if _NAME.fullmatch(os.path.basename(path))):
        with suppress(OSError):
            found |= secrets_in_env_file(os.fsdecode(read_regular(Path(os.path.realpath(path)), _MAX_BYTES)))
    return found


def secrets_near(cwd: str, tree: Tree | None) -> dict[str, str]:
    """Of the files in this folder, at the top of the work tree, and that its `.worktreeinclude` names."""
    paths = [path for folder in {cwd, tree.top if tree else cwd} for path in Path(folder).glob("*")]
    with suppress(TreeUnreadable):
        paths += (Path(tree.top, path) for path in included_files(tree)) if tree else ()
    return secrets_of(paths)

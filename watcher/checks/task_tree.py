"""The environment of all that runs in a task's own work tree."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from watcher.checks.private_environment import private_environ
from watcher.git.repository import find_work_tree, work_trees

_TREE_NAME = re.compile(r".+-[0-9a-f]{8}")


def tools_folder(tree: Path) -> Path:
    """Beside the tree. It goes when the tree does."""
    return tree.with_name(f"{tree.name}.tools")


def task_tree_at(cwd: str) -> Path | None:
    """The one that holds this folder. It is known by the task's id in its name, and by the record beside it."""
    folder = Path(os.path.realpath(cwd))
    named = (tree for tree in (folder, *folder.parents) if _TREE_NAME.fullmatch(tree.name))
    return next((tree for tree in named if os.path.isfile(f"{tree}.json") and os.path.isfile(tree / ".git")), None)


def task_environ(environ: Mapping[str, str], tree: Path) -> dict[str, str]:
    """Never store it: the clean tree must get the user's own, which leads to nothing that an agent can change.

    Raises StorageError.
    """
    repository = find_work_tree(str(tree))
    others = [top for top in work_trees(repository) if top != tree] if repository else []
    return private_environ(environ, tree, others, tools_folder(tree))

"""Making a command test the tree that it runs in, where the environment points at another tree of the repository."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from watcher.checks.main_venv import with_main_venv
from watcher.git.repository import find_work_tree, work_trees

_PYTHON_STARTUP = Path(__file__).with_name("python_startup")
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_NEVER_MOVED = re.compile(r"HOME|XDG_.*|MAM_.*|TMUX.*")


def for_own_tree(command: str, cwd: str, environ: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """The command and its environment. Both stay as they are in a repository that has one work tree."""
    tree = find_work_tree(cwd)
    others = [top for top in work_trees(tree) if top != tree.top] if tree else []
    if tree is None or not others:
        return command, dict(environ)
    if (main := tree.git_dir.parent) == tree.top:
        return command, _with_python_path(environ, tree.top, others, [])
    folder = Path(os.path.realpath(cwd))
    command = with_main_venv(command, folder, main / folder.relative_to(tree.top))
    return command, tree_environ(environ, tree.top, others, folder)


def tree_environ(environ: Mapping[str, str], top: Path, others: Collection[Path], cwd: Path) -> dict[str, str]:
    """For a command that runs in `cwd`, inside `top`, and must not use the code in `others`."""
    moved = {
        name: os.pathsep.join(_moved(entry, top, others) for entry in value.split(os.pathsep))
        for name, value in environ.items()
        if "/" in value and not _NEVER_MOVED.fullmatch(name)
    }
    return _with_python_path({**environ, **moved}, top, others, _source_folders(top, cwd))


def _moved(entry: str, top: Path, others: Collection[Path]) -> str:
    if not entry.startswith("/"):
        return entry
    # A virtual environment's `python` is a link that leaves the tree, so the entry counts as written too.
    for path in (Path(os.path.normpath(entry)), Path(os.path.realpath(entry))):
        # The innermost, since a linked tree may lie inside the main checkout.
        if owner := max((tree for tree in (top, *others) if path.is_relative_to(tree)), default=None):
            ours = top / path.relative_to(owner)
            return str(ours) if owner != top and os.path.lexists(ours) else entry
    return entry


def _source_folders(top: Path, cwd: Path) -> list[Path]:
    projects = [
        folder
        for folder in (cwd, *cwd.parents)
        if folder.is_relative_to(top) and any(os.path.isfile(folder / name) for name in _MANIFESTS)
    ]
    return [folder / "src" if _holds_packages(folder / "src") else folder for folder in projects]


def _holds_packages(folder: Path) -> bool:
    """Unlike a `src` that is a package itself."""
    return os.path.isdir(folder) and not os.path.exists(folder / "__init__.py")


def _with_python_path(
    environ: Mapping[str, str], top: Path, others: Collection[Path], sources: Collection[Path]
) -> dict[str, str]:
    entries = *map(str, sources), str(_PYTHON_STARTUP), environ.get("PYTHONPATH", "")
    trees = os.pathsep.join(map(str, (top, *others)))
    return {**environ, "PYTHONPATH": os.pathsep.join(filter(None, entries)), "MAM_WORK_TREES": trees}

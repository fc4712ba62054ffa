"""Making a command test the tree that it runs in, where the environment points at another tree of the repository."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from shlex import quote

from watcher.git.disk import is_python_environment
from watcher.git.repository import find_work_tree, work_trees

_PYTHON_STARTUP = Path(__file__).with_name("python_startup")
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_NEVER_MOVED = re.compile(r"HOME|XDG_.*|MAM_.*|TMUX.*")
_CD = re.compile(r"cd (?:'([^']+)'|([\w@+./-]+))")
_VENV_PROGRAM = re.compile(r"([\w.][\w./-]*)/bin/[\w.-]+ ")
_SETS_PATH = re.compile(r'PATH="[^"]*"')
_PWD_BEFORE_VENV = re.compile(r'\$PWD(?=/([\w./-]+)/bin[:"])')


def pointed_at_cwd(command: str, cwd: str, environ: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """The command and its environment. Both stay as they are in a repository that has one work tree."""
    tree = find_work_tree(cwd)
    others = [top for top in work_trees(tree) if top != tree.top] if tree else []
    if tree is None or not others:
        return command, dict(environ)
    if (main := tree.git_dir.parent) == tree.top:
        return command, _with_python_path(environ, tree.top, others, [])
    folder = Path(os.path.realpath(cwd))
    command = _with_main_venv(command, folder, main / folder.relative_to(tree.top))
    return command, tree_environ(environ, tree.top, others, folder)


def tree_environ(environ: Mapping[str, str], top: Path, others: Collection[Path], cwd: Path) -> dict[str, str]:
    """For a command that runs in `cwd`, inside `top`, and must not use the code in `others`."""
    moved = {
        name: os.pathsep.join(_moved(entry, top, others) for entry in value.split(os.pathsep))
        for name, value in environ.items()
        if "/" in value and not _NEVER_MOVED.fullmatch(name)
    }
    return _with_python_path({**environ, **moved}, top, others, _source_folders(top, cwd))


def _with_main_venv(command: str, folder: Path, in_main: Path) -> str:
    """Lends the main checkout's virtual environment, into which nothing may be installed, to a tree that lacks it.

    For `.venv/bin/pytest` and `PATH="$PWD/.venv/bin:$PATH" make`.
    """
    if "install" in command:
        return command
    steps = []
    for step in command.split(" && "):
        if moved := _CD.fullmatch(step):
            folder, in_main = folder / (moved[1] or moved[2]), in_main / (moved[1] or moved[2])
        steps.append(_one_step(step, folder, in_main))
    return " && ".join(steps)


def _one_step(step: str, folder: Path, in_main: Path) -> str:
    def is_only_in_main(venv: str) -> bool:
        return not os.path.lexists(folder / venv) and is_python_environment(f"{in_main}/{venv}")

    main = quote(str(in_main))
    if (program := _VENV_PROGRAM.match(step)) and is_only_in_main(program[1]):
        return f"{main}/{step}"
    if path := _SETS_PATH.match(step):
        moved = _PWD_BEFORE_VENV.sub(lambda one: f'"{main}"' if is_only_in_main(one[1]) else one[0], path[0])
        return moved + step[path.end() :]
    return step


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

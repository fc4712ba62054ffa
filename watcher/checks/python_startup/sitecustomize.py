"""Runs at the start of the project's own Python, in a check. It points editable installs at the tree under test.

`PYTHONPATH` alone cannot: a package that the job removed would still be found in the other tree. This file may meet any
Python 3, so it uses nothing new and nothing of panewatch.
"""

import importlib
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder


def _in_this_tree(path: str) -> str:
    trees = os.environ.get("MAM_WORK_TREES", "").split(os.pathsep)
    real = os.path.realpath(path) + os.sep
    owners = [tree for tree in trees if tree and real.startswith(tree + os.sep)]
    owner = max(owners, key=len) if owners else None
    # A virtual environment, or Python itself, may lie inside the other tree too.
    installs = [os.path.realpath(prefix) + os.sep for prefix in (sys.prefix, sys.base_prefix)]
    if (
        owner is None
        or "-packages" + os.sep in real
        or any(real.startswith(p) and len(p) > len(owner) for p in installs)
    ):
        return path
    return os.path.normpath(trees[0] + real[len(owner) :])


def _move_editable_installs() -> None:
    asked_for = [os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    sys.path[:] = [entry if entry in asked_for else _in_this_tree(entry) for entry in sys.path]
    for name, module in list(sys.modules.items()):
        # The import hooks of setuptools and of the `editables` library each keep a table of paths.
        table = getattr(module, "MAPPING", {}) if name.startswith("__editable__") else {}
        if name == "editables.redirector":
            table = module.RedirectingFinder._redirections
        table.update({package: _in_this_tree(path) for package, path in table.items()})


class _GeneratedVersion:
    """Asked last. setuptools-scm and hatch-vcs write the version's module only in a tree that is installed."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        ours, *others = os.environ.get("MAM_WORK_TREES", "").split(os.pathsep)
        if name.rpartition(".")[2].strip("_") != "version" or not isinstance(path, list):
            return None
        inside = [folder[len(ours) :] for folder in path if folder.startswith(ours + os.sep)]
        spec = PathFinder.find_spec(name, [other + folder for folder in inside for other in others])
        if spec is None or spec.origin is None:
            return None
        with open(spec.origin, "rb") as file:
            return spec if b"don't track in version control" in file.read(200) else None


def _run_the_hidden_one() -> None:
    """The project or the system may have a `sitecustomize` too."""
    folder, ours = os.path.dirname(__file__), sys.modules.pop(__name__)
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    try:
        importlib.import_module(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


if __name__ == "sitecustomize":
    _move_editable_installs()
    sys.meta_path.append(_GeneratedVersion())
    _run_the_hidden_one()

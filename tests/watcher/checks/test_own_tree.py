"""A check in one work tree, with a real virtual environment whose editable install points at another."""

import os
import shutil
import venv

import pytest

from tests.support.repos import git, repository, write
from watcher.checks.failures import CheckFailed
from watcher.checks.shell import Limits, Shell

# The hook that setuptools installs for a package whose folder has another name, in brief.
FINDER = """
import importlib.util, sys
MAPPING = {"kit": %r}
class Finder:
    def find_spec(name, *_):
        return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py") if name in MAPPING else None
sys.meta_path.append(Finder)
"""
WHERE = ".venv/bin/python -c 'import kit; print(kit.__file__)'"


def trees(tmp_path, package, inside=False):
    files = {"pyproject.toml": "", f"{package}/__init__.py": "", "bin/tool": "", ".gitignore": ".venv\n"}
    main = repository(tmp_path / "main 작업", files)
    venv.create(main / ".venv", symlinks=True)
    [site] = main.glob(".venv/lib/*/site-packages")
    finder = {"kit.pth": "import __editable___kit_finder", "__editable___kit_finder.py": FINDER % str(main / package)}
    write(site, {"kit.pth": str((main / package).parent)} if package.endswith("kit") else finder)
    linked = main / "trees/linked" if inside else tmp_path / "linked"
    git(main, "worktree", "add", "--detach", linked)
    return main, linked


def output(tmp_path, cwd, command, **environ):
    Shell(tmp_path / "locks", os.environ | environ, Limits(60, 1)).run(command, str(cwd), tmp_path / "log")
    return (tmp_path / "log").read_text().strip()


@pytest.mark.parametrize("inside", [False, True])
@pytest.mark.parametrize("package", ["src/kit", "packages/one/python/kit", "lib"])
def test_each_tree_imports_its_own_package_and_never_the_other_trees(tmp_path, package, inside):
    main, linked = trees(tmp_path, package, inside)
    assert output(tmp_path, linked, WHERE) == str(linked / package / "__init__.py")
    assert output(tmp_path, main, WHERE) == str(main / package / "__init__.py")
    shutil.rmtree(linked / package)
    with pytest.raises(CheckFailed, match=r"ModuleNotFoundError|FileNotFoundError"):
        output(tmp_path, linked, WHERE)


def test_entries_that_point_into_another_tree_point_into_this_one_if_it_has_them(tmp_path):
    main, linked = trees(tmp_path, "src/kit")
    tools = f"{main}/bin:{main}/.venv/bin:/usr/bin"
    seen = output(tmp_path, linked, 'echo "$TOOLS"; echo "${PYTHONPATH%%:*}"', TOOLS=tools, PYTHONPATH="/mine")
    assert seen.split("\n") == [f"{linked}/bin:{main}/.venv/bin:/usr/bin", f"{linked}/src"]


def test_the_users_own_sitecustomize_still_runs(tmp_path):
    _, linked = trees(tmp_path, "src/kit")
    write(tmp_path, {"mine/sitecustomize.py": "print('mine')"})
    assert output(tmp_path, linked, ".venv/bin/python -c ''", PYTHONPATH=str(tmp_path / "mine")) == "mine"


def test_nothing_is_installed_into_the_main_checkouts_environment(tmp_path):
    _, linked = trees(tmp_path, "src/kit")
    with pytest.raises(CheckFailed, match="exit 127"):
        output(tmp_path, linked, ".venv/bin/python -m pip install -e .")

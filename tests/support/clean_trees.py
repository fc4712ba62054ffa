"""A job in a real repository, and its clean tree."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.repos import repository
from watcher.checks.clean_tree.store import Setup, clean_trees_folder, open_clean_tree
from watcher.checks.old_tests import ChangedTests, StartFiles
from watcher.git import content
from watcher.git.snapshot import Tree


def shell(command, cwd, environ):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
    return subprocess.run(command, shell=True, cwd=cwd, env=environ, text=True, **pipes)


def files_in(folder):
    """But for git's own."""
    paths = (path for path in Path(folder).rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes().decode(errors="replace") for path in paths}


class SetupFailed(Exception):
    pass


class Job:
    def __init__(self, folder, files=None, command="", setup=None):
        self.top = repository(folder / "project", files)
        self.command, self.setup, self.setups = command.replace("PYTHON", sys.executable), setup, 0
        # Without the virtual environment that these tests may run in.
        path = [one for one in os.get_exec_path() if not Path(one, "../pyvenv.cfg").exists()]
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "PYTHON"))}
        self.environ = kept | {"PATH": os.pathsep.join(path), "XDG_DATA_HOME": str(folder / "data"), "CI": "1"}
        self.trees, self._objects = clean_trees_folder(self.environ), folder / "objects"
        self._objects.mkdir(exist_ok=True)
        self.tree = Tree(str(self.top), self.environ, folder / "root", str(self._objects))

    def begin(self, globs=()):
        self.start = StartFiles(self.tree, self.tree.snapshot(self._objects), globs, self.command)
        self.recorded = self.start.record_ignored()
        return self

    def changed(self, artifacts=()):
        return ChangedTests(self.start, self.recorded, self.tree.snapshot().without(artifacts), artifacts)

    def included(self):
        return content.included_files(self.tree, content.include_patterns(self.tree.top))

    def prepare(self, wanted=None):
        """By default, the work tree as it is."""
        wanted = wanted or content.of_work_tree(self.tree, self.tree.snapshot(), self.included())
        with open_clean_tree(self.trees, self.tree.top, self.environ) as clean:
            self.clean = clean.top
            self.clean_environ = clean.prepare(wanted, self.setup and Setup(self.setup, self._set_up))
        return self.clean

    def _set_up(self, command, cwd, environ):
        self.setups += 1
        if (done := shell(command, cwd, environ)).returncode:
            raise SetupFailed(done.stdout)

    def in_clean_tree(self, command=None):
        return shell(command or self.command, self.clean, self.clean_environ)

    def in_work_tree(self, command=None):
        return shell(command or self.command, self.top, self.environ)

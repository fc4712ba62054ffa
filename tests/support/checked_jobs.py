"""A project, a start point in it, and its requirements through the real runner, with no watcher."""

import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.repos import repository, write
from watcher.checks.clean_tree.commands import clean_commands
from watcher.checks.clean_workspace import CleanWorkspace
from watcher.checks.project_file import parse_project
from watcher.checks.runner import run_checks_without_job
from watcher.checks.shell import Limits, Shell
from watcher.checks.start_snapshot import take_start_snapshot
from watcher.checks.workspace import Workspace
from watcher.operations.jobs.start_point import named_commands
from watcher.registry.root import Root


def project_text(command, results=None, setup=None):
    check = f"run = {json.dumps(command)}" + (f', results = "{results}"' if results else "")
    first = f"setup = {json.dumps(setup)}\n" if setup else ""
    return f'{first}require = ["changes", "test", "old-tests"]\n[checks]\ntest = {{{check}}}\n'


def edit(top, files):
    """None removes a file."""
    write(top, {path: text for path, text in files.items() if text is not None})
    for path in (path for path, text in files.items() if text is None):
        (top / path).unlink()


class CheckedJob:
    def __init__(self, folder, files, command, results=None, setup=None, environ=None, seconds=120):
        self.top, self.root = repository(folder / "project", files), Root(folder / "root")
        self.project = parse_project(project_text(command.replace("PYTHON", sys.executable), results, setup), self.top)
        self.commands = named_commands(self.project, self.project.require, str(self.top))
        # Without the virtual environment that these tests may run in.
        path = os.pathsep.join(one for one in os.get_exec_path() if not Path(one, "../pyvenv.cfg").exists())
        ours = {"HOME": os.environ["HOME"], "PATH": path, "XDG_DATA_HOME": str(folder / "data")}
        self.shell = Shell(self.root.locks, ours | (environ or {}), Limits(seconds, 2))
        self._logs, self._objects = folder / "root" / "logs" / "1", folder / "objects"
        self._objects.mkdir()
        self.begin()

    def begin(self, **more):
        require, environ = self.project.require, self.shell.environ
        self.start = take_start_snapshot(
            self.root, str(self.top), environ, require, self.commands, self._objects, **more
        )

    def check(self, files=None, excused=()):
        """The last result, after these edits. They all passed if it has."""
        edit(self.top, files or {})
        workspace = Workspace(self.root, str(self.top), self.shell, self._logs, self.start, self.commands)
        workspace.excused_tests = excused
        self.results = run_checks_without_job(workspace, self.project.require)
        return self.results[-1]

    @contextmanager
    def clean(self):
        with clean_commands(str(self.top), self.shell, self.project.setup) as clean:
            yield CleanWorkspace(self.root, clean, self._logs, self.commands)

"""Running `setup` and checks in the clean tree, under the limits of any other check."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from policy.gate.per_test import RunResults
from watcher.checks.clean_tree.store import CleanTree, CleanTreeFailed, Setup, clean_trees_folder, open_clean_tree
from watcher.checks.env_files import secrets_of
from watcher.checks.failures import CheckFailed
from watcher.checks.named_run import log_path
from watcher.checks.shell import Shell
from watcher.git.command import find_top
from watcher.git.content import Content, Copy


class CleanCommands:
    """Only for the holder of the clean tree's lock. Call `prepare` before `run`."""

    def __init__(
        self, clean: CleanTree, cwd: str, shell: Shell, setup: str | None, on_setup: Callable[[], object]
    ) -> None:
        self._clean, self.cwd, self.shell, self._on_setup = clean, cwd, shell, on_setup
        self._setup = Setup(setup, self._set_up) if setup else None
        self._environ: Mapping[str, str] = {}
        self.secrets: dict[str, str] = {}
        self._logs = Path()

    def prepare(self, content: Content, logs: Path) -> None:
        """Makes the tree ready with exactly this content. Raises CheckFailed."""
        self._logs = logs
        self.secrets = secrets_of(file.path for file in content.files.values() if isinstance(file, Copy))
        try:
            self._environ = self._clean.prepare(content, self._setup)
        except CleanTreeFailed as error:
            raise CheckFailed(str(error), cause="clean_tree") from error

    def run(
        self, command: str, cwd: str | None = None, timeout_seconds: float | None = None, results: str | None = None
    ) -> RunResults | None:
        """`cwd` is a folder of the user's, and the command runs in its counterpart. Raises CheckFailed."""
        cwd, log = os.path.realpath(cwd or self.cwd), log_path(self._logs, command)
        inside = os.path.normpath(self._clean.top / os.path.relpath(cwd, find_top(cwd) or cwd))
        return self.shell.run(
            command, inside, log, timeout_seconds, results=results, environ=self._environ, secrets=self.secrets
        )

    def _set_up(self, command: str, cwd: str, environ: Mapping[str, str]) -> None:
        self._on_setup()
        try:
            self.shell.run(command, cwd, log_path(self._logs, command), environ=environ, secrets=self.secrets)
        except CheckFailed as failure:
            why = f"the project's `setup` did not succeed in a clean checkout ({cwd}): {failure}"
            raise CheckFailed(why, failure.exit_code, failure.log, failure.cause or "setup") from failure


@contextmanager
def clean_commands(
    cwd: str, shell: Shell, setup: str | None, on_setup: Callable[[], object] = lambda: None
) -> Iterator[CleanCommands]:
    """In the clean tree of the repository at `cwd`, once it is free. Raises Abandoned and PanewatchError."""
    with open_clean_tree(clean_trees_folder(shell.environ), cwd, shell.environ, shell.abandoned) as clean:
        yield CleanCommands(clean, cwd, shell, setup, on_setup)

"""Where checks run: a folder, its work tree if it has one, and what to compare that with."""

import errno
import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from blake3 import blake3
from msgspec.structs import replace

from policy.gate.old_test_results import checks_that_test
from policy.gate.per_test import RunResults
from policy.jobs.check_records import CheckResult, NamedCommand
from policy.requirements import OF_THE_TREE, OLD_TESTS, RUN_ONCE
from policy.secrets import secrets_in
from watcher.checks.env_files import secrets_near
from watcher.checks.failures import CheckFailed
from watcher.checks.named_run import log_path, run_named
from watcher.checks.own_work import unfinished_work
from watcher.checks.requirements import KINDS, parse_requirement
from watcher.checks.shell import Shell
from watcher.errors import StorageError
from watcher.git.artifacts import CheckArtifacts
from watcher.git.command import TreeUnreadable, find_top
from watcher.git.snapshot import Changes, Tree, TreeState, fingerprint
from watcher.git.start_point import StartSnapshot
from watcher.registry.root import Root
from watcher.text import printable

# What `old-tests` needs is slow to import, and most commands never run it.
if TYPE_CHECKING:
    from watcher.checks.clean_tree.commands import CleanCommands
    from watcher.checks.old_tests import ChangedTests

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def tree_key(folder: str) -> str:
    """The same for every folder of one work tree."""
    return blake3(os.fsencode(find_top(folder) or folder)).hexdigest(8)


def without_artifacts(root: Root, tree: Tree, objects: Path | None = None) -> TreeState:
    """The tree as it is now, for a start point. Raises TreeUnreadable."""
    seen = tree.snapshot(objects)
    return seen.without(CheckArtifacts(root.trees, tree_key(tree.top), tree.top).known(seen))


class Workspace:
    """For one thread. Hold `lock()` around `look`, `verify` and `run`."""

    def __init__(
        self,
        root: Root,
        cwd: str,
        shell: Shell,
        logs: Path,
        start: StartSnapshot | None = None,
        commands: Iterable[NamedCommand] = (),
        artifacts: Iterable[str] = (),
    ) -> None:
        """`logs` is the start of each output file's path."""
        self.cwd, self.shell, self.start = cwd, shell, start
        self.commands, self.artifacts = {command.name: command for command in commands}, set(artifacts)
        self.tree = Tree(start.top, start.environ, root.path, start.saved) if start else None
        self.changes: Changes = {}
        """From the start point to the latest look, artifacts aside."""
        self.moved_to: str | None = None
        """Another work tree, if the agent has gone there."""
        self.setup_failure: CheckFailed | None = None
        """In a task's own tree. No command is run then."""
        self.excused_tests: Collection[str] = ()
        self._key, self.logs = tree_key(cwd), logs
        self._artifact_store = CheckArtifacts(root.trees, self._key, start.top if start else cwd)
        self._seen: TreeState | None = None

    def lock(self) -> AbstractContextManager[None]:
        """One at a time in a work tree."""
        return self.shell.holding(f"tree-{self._key}")

    def look(self, objects: Path | None = None) -> str | None:
        """The tree's fingerprint, relative to the start point. None with no start point. Raises TreeUnreadable."""
        if self.tree is None or self.start is None:
            return None
        self._seen = None
        seen = self.tree.snapshot(objects)
        self.artifacts |= self._artifact_store.known(seen)
        self.changes = self.tree.changes(self.start.snapshot.without(self.artifacts), seen.without(self.artifacts))
        self._seen = seen
        return fingerprint(self.changes)

    def note_untracked(self) -> None:
        """Before a `run` whose tree is compared with nothing, so that its artifacts are known all the same."""
        with suppress(TreeUnreadable):
            self._seen = self.tree.snapshot() if self.tree else None
            self.artifacts |= self._artifact_store.known(self._seen) if self._seen else set()

    def compared(self) -> tuple[Tree, StartSnapshot, TreeState]:
        """The tree, its start point, and the latest look with no artifacts."""
        if self.tree is None or self.start is None or self._seen is None:
            raise TreeUnreadable("the files as they were when the job began were not recorded.")
        return self.tree, self.start, self._seen.without(self.artifacts)

    def unfinished(self) -> str | None:
        """What git work is half done, and what to do about it. Raises TreeUnreadable."""
        if self.tree is None or self.start is None:
            return None
        now = self._seen.without(self.artifacts) if self._seen else TreeState(None, {}, frozenset())
        return unfinished_work(self.tree, self.start, now)

    def verify(self, require: str, claim: str = "") -> CheckResult:
        """`claim` is the seal's evidence for it. Raises Abandoned and TreeUnreadable."""
        requirement = parse_requirement(require)
        kind = KINDS[requirement.kind]
        if self.moved_to and kind.evidence is None:
            why = f"the agent has moved to {self.moved_to}, but the job is checked in {self.cwd}"
            return CheckFailed(why).as_result(require)
        if self.setup_failure and requirement.kind in RUN_ONCE:
            return self.setup_failure.as_result(require)
        result = self.result_of(require, lambda: kind.verify(requirement.target, claim, self))
        return replace(result, seconds=0.0) if requirement.kind in OF_THE_TREE else result

    def result_of(self, require: str, step: Callable[[], CheckResult | None]) -> CheckResult:
        """A step that gives no result has passed."""
        began = time.monotonic() - self.shell.waited_seconds
        try:
            result = step() or CheckResult(require, True)
        except CheckFailed as failure:
            result = failure.as_result(require)
        except StorageError as error:
            result = CheckFailed(str(error), cause="storage").as_result(require)
        except OSError as error:
            result = CheckFailed(str(error), cause="storage" if error.errno in _NO_ROOM else None).as_result(require)
        return replace(result, seconds=round(time.monotonic() - self.shell.waited_seconds - began, 3))

    def run(
        self, command: str, cwd: str | None = None, timeout_seconds: float | None = None, results: str | None = None
    ) -> RunResults | None:
        """As `Shell.run`. What it leaves untracked is an artifact from then on."""
        log, secrets = log_path(self.logs, command), secrets_near(self.cwd, self.tree)
        with self._noting_artifacts():
            return self.shell.run(command, cwd or self.cwd, log, timeout_seconds, results=results, secrets=secrets)

    def run_named(self, name: str) -> CheckResult:
        return run_named(self.run, self.logs, self.commands[name])

    def old_tests(self) -> CheckResult:
        """Once the test checks have passed here."""
        from watcher.checks.old_tests_run import run_old_tests

        tests = checks_that_test(self.commands.values())
        changed = self._changed_tests(tests)
        if not changed.paths:
            return CheckResult(OLD_TESTS, True)
        secrets = secrets_in(self.shell.environ) | secrets_near(self.cwd, self.tree)
        with self._open_clean_tree(tests[0].setup) as clean:
            return run_old_tests(clean, changed, tests, self.logs, self.excused_tests, secrets)

    def _changed_tests(self, tests: list[NamedCommand]) -> "ChangedTests":
        from watcher.checks.old_tests import changed_in_work_tree

        return changed_in_work_tree(*self.compared(), self.artifacts, tests)

    def _open_clean_tree(self, setup: str | None) -> "AbstractContextManager[CleanCommands]":
        from watcher.checks.clean_tree.commands import clean_commands

        return clean_commands(self.cwd, self.shell, setup)

    @contextmanager
    def _noting_artifacts(self) -> Iterator[None]:
        before, failure = self._seen, None
        if before is None or self.tree is None:
            yield
            return
        with self._artifact_store.watching(before, self.artifacts):
            try:
                yield
            except CheckFailed as error:
                failure = error
        with suppress(TreeUnreadable):
            self._seen = self.tree.snapshot()
            self.artifacts |= set(map(printable, self._seen.untracked - before.untracked - before.dirty.keys()))
            self._artifact_store.note(self._seen, self.artifacts)
        if failure:
            raise failure

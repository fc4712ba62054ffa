"""Where checks run: a folder, its work tree if it has one, and what to compare that with."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from blake3 import blake3
from msgspec.structs import replace

from policy.jobs.check_records import CheckResult, NamedCommand
from policy.requirements import OF_THE_TREE
from watcher.checks.failures import CheckFailed
from watcher.checks.own_work import unfinished_work
from watcher.checks.requirements import KINDS, parse_requirement
from watcher.checks.shell import Shell
from watcher.git.artifacts import CheckArtifacts
from watcher.git.command import TreeUnreadable, find_top
from watcher.git.snapshot import Changes, Tree, TreeState, fingerprint
from watcher.git.start_point import StartSnapshot
from watcher.registry.root import Root
from watcher.text import printable


def tree_key(folder: str) -> str:
    """The same for every folder of one work tree."""
    return blake3(os.fsencode(find_top(folder) or folder)).hexdigest(8)


def without_artifacts(root: Root, tree: Tree, objects: Path | None = None) -> TreeState:
    """The tree as it is now, for a start point. Raises TreeUnreadable."""
    seen = tree.snapshot(objects)
    return seen.without(CheckArtifacts(root.trees, tree_key(tree.top), tree.top).known(seen))


class Workspace:
    """For one thread. Hold `turn()` around `look`, `verify` and `run`."""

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
        self._key, self._logs = tree_key(cwd), logs
        self._artifact_store = CheckArtifacts(root.trees, self._key, start.top if start else cwd)
        self._seen: TreeState | None = None

    def turn(self) -> AbstractContextManager[None]:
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
            raise TreeUnreadable("it has no start point to be compared with.")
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
        kind, failure, began = KINDS[requirement.kind], None, time.monotonic() - self.shell.waited_seconds
        try:
            if self.moved_to and kind.evidence is None:
                raise CheckFailed(f"the agent has moved to {self.moved_to}, but the job is checked in {self.cwd}")
            kind.verify(requirement.target, claim, self)
        except CheckFailed as error:
            failure = error
        except OSError as error:
            failure = CheckFailed(str(error))
        seconds = 0.0 if requirement.kind in OF_THE_TREE else time.monotonic() - self.shell.waited_seconds - began
        result = CheckResult(require, not failure, seconds=round(seconds, 3))
        if failure is None:
            return result
        return replace(result, output=printable(str(failure)), exit_code=failure.exit_code, log=failure.log)

    def run(self, command: str, cwd: str | None = None, timeout_seconds: float | None = None) -> None:
        """Raises CheckFailed. What it leaves untracked is an artifact from then on."""
        log = Path(f"{self._logs}-{blake3(os.fsencode(command)).hexdigest(4)}.log")
        with self._noting_artifacts():
            self.shell.run(command, cwd or self.cwd, log, timeout_seconds)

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

"""Running requirements on some content in the clean tree, as the trial and a landing do."""

from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from policy.gate.per_test import RunResults
from policy.jobs.check_records import CheckResult, NamedCommand
from policy.requirements import OLD_TESTS, RUN_ONCE, kind_of, to_verify
from watcher.checks.clean_tree.commands import CleanCommands
from watcher.checks.old_tests import ChangedInCommit, ChangedTests
from watcher.checks.runner import CheckRunner
from watcher.checks.workspace import Workspace
from watcher.git.content import Content
from watcher.registry.root import Root


class CleanWorkspace(Workspace):
    def __init__(self, root: Root, clean: CleanCommands, logs: Path, commands: Iterable[NamedCommand]) -> None:
        super().__init__(root, clean.cwd, clean.shell, logs, commands=commands)
        self._clean, self._all_logs = clean, logs
        self._compared: tuple[Content, str] | None = None

    def check(
        self,
        content: Content,
        require: tuple[str, ...],
        start: str | None = None,
        excused_tests: Collection[str] = (),
        label: str = "",
        is_excused: Callable[[CheckResult], bool] = lambda _: False,
    ) -> list[CheckResult]:
        """Of the commands in `require`, up to the first failure; or the one failure of `setup`. Raises Abandoned.

        `old-tests` runs too if there is a `start`, the commit whose tests are the old ones. `label` tells logs apart.
        """
        self.logs, self.excused_tests = Path(f"{self._all_logs}-{label}") if label else self._all_logs, excused_tests
        self._compared = (content, start) if start else None
        ready = self.result_of("setup", lambda: self._clean.prepare(content, self.logs))
        wanted = (one for one in to_verify(require) if kind_of(one) in RUN_ONCE or (one == OLD_TESTS and start))
        return CheckRunner(self, is_excused).run_until_failure(wanted) if ready.passed else [ready]

    def run(
        self, command: str, cwd: str | None = None, timeout_seconds: float | None = None, results: str | None = None
    ) -> RunResults | None:
        return self._clean.run(command, cwd, timeout_seconds, results)

    def _changed_tests(self, tests: list[NamedCommand]) -> ChangedTests:
        assert self._compared
        return ChangedInCommit(*self._compared, tests)

    def _open_clean_tree(self, setup: str | None) -> AbstractContextManager[CleanCommands]:
        return nullcontext(self._clean)

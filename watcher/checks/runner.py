"""The one way to run a list of requirements: in order, up to the first failure."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from policy.jobs.check_records import CheckResult
from policy.requirements import to_verify
from watcher.checks.requirements import claims
from watcher.checks.workspace import Workspace
from watcher.errors import BadInput
from watcher.git.command import TreeUnreadable
from watcher.text import printable


class CheckRunner:
    """It runs each requirement once. A job's round adds the rules on which earlier results stand."""

    def __init__(self, workspace: Workspace, is_excused: Callable[[CheckResult], bool] = lambda _: False) -> None:
        self._workspace, self._is_excused = workspace, is_excused

    def run_until_failure(self, require: Iterable[str]) -> list[CheckResult]:
        """The caller holds the workspace's lock. Raises Abandoned."""
        results = []
        for one in to_verify(tuple(require)):
            results.append(result := self._result_of(one))
            if not self._lets_go_on(result):
                break
        return results

    def _result_of(self, require: str) -> CheckResult:
        try:
            return self._workspace.verify(require, claims((require,), self._workspace.cwd).get(require, ""))
        except (BadInput, TreeUnreadable) as error:
            return CheckResult(require, False, output=printable(str(error)))

    def _lets_go_on(self, result: CheckResult) -> bool:
        return result.passed or self._is_excused(result)


def run_checks_without_job(workspace: Workspace, require: Iterable[str]) -> list[CheckResult]:
    """For work that has no job. Raises Abandoned."""
    with workspace.lock():
        with suppress(TreeUnreadable):  # a kind that needs the look fails for want of it
            workspace.look()
        return CheckRunner(workspace).run_until_failure(require)

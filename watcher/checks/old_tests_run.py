"""Running the start point's tests on the new source, in the clean tree."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from policy.gate import old_test_results as judging
from policy.gate.per_test import lost_tests
from policy.jobs.check_records import CheckResult, NamedCommand
from policy.secrets import redact
from watcher.checks.clean_tree.commands import CleanCommands
from watcher.checks.failures import CheckFailed
from watcher.checks.named_run import last_tests, run_named
from watcher.checks.old_tests import ChangedTests
from watcher.files import write_whole
from watcher.git.content import Content
from watcher.text import printable

MAX_DIFF_CHARS = 32 << 10


def run_old_tests(
    clean: CleanCommands,
    changed: ChangedTests,
    tests: Sequence[NamedCommand],
    logs: Path,
    excused: Collection[str],
    secrets: Mapping[str, str],
) -> CheckResult:
    """Once `tests` have passed with the new test files, with these `logs`. Raises CheckFailed and TreeUnreadable."""
    old_logs = Path(f"{logs}-old")
    try:
        content = changed.with_old_tests()
    except CheckFailed as no_copy:
        result = judging.tests_changed([no_copy.as_result("")])
    else:
        results = _run_all(clean, content, tests, old_logs)
        if blocked := next((one for one in results if one.cannot_run), None):
            return judging.not_run(blocked)
        runs = [(last_tests(old_logs, test), last_tests(logs, test)) for test in tests]
        lost = [lost_tests(old, new) for old, new in runs if old and new]
        result = judging.of_old_run(results, [old for old, _ in runs], lost, excused)
        if result.passed:
            return result
        own = _run_all(clean, changed.with_own_tests(), tests, Path(f"{logs}-own"))
        if failure := next((one for one in own if not one.passed), None):
            return judging.not_run(failure) if failure.cannot_run else judging.fails_either_way(failure)
    return replace(result, test_diff=_keep_diff(changed, Path(f"{old_logs}.diff"), {**secrets, **clean.secrets}))


def _run_all(clean: CleanCommands, content: Content, tests: Sequence[NamedCommand], logs: Path) -> list[CheckResult]:
    """Past a failure too, since a person who excuses it must have seen them all."""
    clean.prepare(content, logs)
    return [run_named(clean.run, logs, test) for test in tests]


def _keep_diff(changed: ChangedTests, path: Path, secrets: Mapping[str, str]) -> str:
    diff = printable(redact(changed.diff()[: 2 * MAX_DIFF_CHARS], secrets))
    cut = "\n[The diff is cut here. `panewatch diff` has all of it.]\n" * (len(diff) > MAX_DIFF_CHARS)
    write_whole(path, (diff[:MAX_DIFF_CHARS] + cut).encode(errors="replace"))
    return str(path)

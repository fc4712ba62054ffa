"""What the runs of a project's test checks in the clean tree mean for `old-tests`."""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import astuple, replace

from policy.gate.per_test import RunResults
from policy.jobs.check_records import MAX_NAMED_TESTS, CheckResult, Counts, LostTests, NamedCommand
from policy.requirements import OLD_TESTS, TEST


def checks_that_test(commands: Iterable[NamedCommand]) -> list[NamedCommand]:
    """`test`, and such as `test-js` in a project with several languages."""
    return [command for command in commands if command.name == TEST or command.name.startswith(f"{TEST}-")]


def of_old_run(
    results: Sequence[CheckResult],
    runs: Sequence[RunResults | None],
    lost: Sequence[LostTests],
    excused: Collection[str],
) -> CheckResult:
    """`runs` has the tests of each result. `excused` are the tests whose failure a person has accepted before."""
    failures = [one for one, run in zip(results, runs, strict=True) if not (one.passed or _is_excused(run, excused))]
    counted = [astuple(one.tests) for one in results if one.tests]
    removed, skipped = (_some(one.removed for one in lost), _some(one.skipped for one in lost))
    return replace(
        tests_changed(failures) if failures else CheckResult(OLD_TESTS, True),
        tests=Counts(*map(sum, zip(*counted, strict=True))) if counted else None,
        lost=LostTests(removed, skipped) if removed or skipped else None,
    )


def _is_excused(run: RunResults | None, excused: Collection[str]) -> bool:
    if run is None or run.ended_early or run.unnamed.failed or not run.failures:
        return False
    return all(case.id in excused for case in run.failures)


def tests_changed(failures: Sequence[CheckResult]) -> CheckResult:
    output, names = "\n".join(one.output for one in failures), _some(one.failed_tests for one in failures)
    return CheckResult(OLD_TESTS, False, output=output, log=failures[0].log, failed_tests=names, cause="tests_changed")


def not_run(failure: CheckResult) -> CheckResult:
    if failure.cause:
        return replace(failure, require=OLD_TESTS)
    output = f"{failure.require} cannot start in a clean checkout, so `setup` may be at fault: {failure.output}"
    return replace(failure, require=OLD_TESTS, output=output, cause="fails_in_clean_tree")


def fails_either_way(own: CheckResult) -> CheckResult:
    """`own` is the failure of the new source with the new tests, which pass in the agent's tree."""
    output = (
        f"{own.require} fails in a clean checkout even with the new tests, though it passes in the work tree. "
        f"The project's `setup` may be at fault, or `.worktreeinclude` may lack a file.\n{own.output}"
    )
    return CheckResult(OLD_TESTS, False, output=output, log=own.log, cause="fails_in_clean_tree")


def _some(groups: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(name for group in groups for name in group)[:MAX_NAMED_TESTS]

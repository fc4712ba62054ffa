"""What a trial of the project's file showed, and which of several candidates to keep."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from policy.failure_text import with_log
from policy.jobs.check_records import CheckResult, Counts
from policy.requirements import RUN_ONCE, TEST, kind_of, to_verify

Outcome = Literal["passed", "checks_fail", "cannot_run", "wrong_tree"]

_NO_RUNNER = re.compile(r"python[\d.]*: No module named \w")
_NEXT_STEP = "Fix that, or the command in .panewatch.toml, and then run `panewatch trust`."
_WRONG_TREE = (
    "`test` does not look at this tree: it still passed in a copy whose source files were overwritten with nonsense. "
    "It may test an installed copy or another folder, or no test may use the source yet. " + _NEXT_STEP
)


class Trial(Struct, frozen=True):
    outcome: Outcome
    why: str | None = None
    """For a person, with the next step."""
    tests: Counts | None = None
    """Of the check `test`, if it has `results` and ran."""
    test_exit_code: int | None = None

    def allows(self, allow_failing: bool) -> bool:
        return self.outcome == "passed" or (allow_failing and self.outcome == "checks_fail")

    @property
    def runs_tests(self) -> bool:
        """Tests that fail are no reason to try another command, which might only leave them out."""
        has_passes = self.tests.passed > 0 if self.tests else self.test_exit_code == 0
        return self.outcome == "passed" or (has_passes and self.outcome != "wrong_tree")


def tried(require: tuple[str, ...]) -> tuple[str, ...]:
    """The other kinds need a job's change, or wait for something outside the tree."""
    return tuple(one for one in to_verify(require) if kind_of(one) in RUN_ONCE)


def judge(results: Sequence[CheckResult], on_nonsense: CheckResult | None) -> Trial:
    """`on_nonsense` is of `test` once the source is nonsense, or of a `setup` that builds and so failed on it."""
    test = next((one for one in results if one.require == TEST), None)
    failures = [one for one in results if not one.passed]

    def ended(outcome: Outcome, why: str | None = None) -> Trial:
        return Trial(outcome, why, test.tests, 0 if test.passed else test.exit_code) if test else Trial(outcome, why)

    blocked = list(filter(_did_not_run, failures))
    if on_nonsense and on_nonsense.cause in ("clean_tree", "storage"):
        blocked.append(on_nonsense)
    if blocked:
        return ended("cannot_run", f"the trial could not run. {_described(blocked[0])}\n{_NEXT_STEP}")
    if on_nonsense and on_nonsense.passed:
        return ended("wrong_tree", _WRONG_TREE)
    if failures:
        step = "No job completes until this passes. If it passes in your checkout, the copy lacks something: "
        step += "add that to `setup` in .panewatch.toml, or name the ignored file in .worktreeinclude."
        return ended("checks_fail", "\n".join(["the trial's checks fail.", *map(_described, failures), step]))
    return ended("passed")


def _did_not_run(failure: CheckResult) -> bool:
    """No results and another exit code is a failure of the checks: the tests may call what is still to be written."""
    ran_nothing = failure.tests == Counts() and failure.exit_code == 0
    has_no_runner = failure.tests in (None, Counts()) and _NO_RUNNER.search(failure.output) is not None
    return failure.cannot_run or ran_nothing or has_no_runner


def _described(failure: CheckResult) -> str:
    return with_log(f"`{failure.require}`: {failure.output}", failure.log)


def is_worth_trying_without_results(trials: Sequence[Trial]) -> bool:
    """Only if the first command succeeded, and none gave results: it may start another runner than it seemed."""
    return trials[0].test_exit_code == 0 and all(trial.tests in (None, Counts()) for trial in trials)


def best(trials: Sequence[Trial]) -> int:
    """The place of the one that got furthest. Of equals, the first."""

    def progress(trial: Trial) -> tuple[bool, ...]:
        return trial.runs_tests, bool(trial.tests and trial.tests.failed), trial.outcome == "checks_fail"

    return max(range(len(trials)), key=lambda place: progress(trials[place]))

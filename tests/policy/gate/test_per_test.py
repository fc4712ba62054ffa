"""What the results of a run mean."""

import pytest

from policy.gate.per_test import CaseResult, RunResults, lost_tests, why_failed
from policy.jobs.check_records import Counts, LostTests


def run(**outcomes):
    return RunResults(tuple(CaseResult(name, outcome, "it broke") for name, outcome in outcomes.items()))


@pytest.mark.parametrize(
    ("results", "exit_code", "start"),
    [
        (run(), 0, "no test reported a result"),
        (run(a="skipped"), 0, "no test passed"),
        (run(a="passed", b="failed"), 0, "FAILED b\n    it broke\n1 failed, 1 passed, 0 skipped"),
        (RunResults(unnamed=Counts(passed=3, failed=1)), 0, "1 failed, 3 passed"),
        (RunResults(run(a="passed").cases, ended_early=True), 0, "the tests ended before"),
        (run(a="passed"), 2, "exit 2"),
    ],
)
def test_a_run_fails_unless_it_ends_well_with_a_passed_test_and_no_failed_one(results, exit_code, start):
    assert why_failed(results, exit_code).startswith(start)


def test_a_run_with_a_passed_test_passes():
    assert why_failed(run(a="passed", b="skipped"), 0) is None


def test_the_text_is_bounded():
    text = why_failed(RunResults(tuple(CaseResult("n" * 9000, "failed", "line\n" * 9000) for _ in range(500))), 1)
    assert len(text) < 7000 and text.endswith("and 490 more\n500 failed, 0 passed, 0 skipped")


def test_tests_that_were_removed_or_became_skips_are_named():
    before = run(kept="passed", gone="failed", muted="failed", idle="skipped")
    after = run(kept="passed", muted="skipped", idle="skipped", new="skipped")
    assert lost_tests(before, after) == LostTests(removed=("gone",), skipped=("muted",))


@pytest.mark.parametrize("after", [RunResults(ended_early=True), RunResults(unnamed=Counts(passed=1))])
def test_no_test_is_called_removed_by_a_run_that_did_not_name_them_all(after):
    assert lost_tests(run(a="passed"), after) == LostTests()

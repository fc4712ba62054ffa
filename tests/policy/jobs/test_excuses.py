"""What a person excused stays excused in a task's later jobs and at its landing, for the same tests."""

from policy.jobs.check_records import CheckHistory, CheckRecord, CheckResult, Counts, Excuse


def failure(*names, unnamed=0, require="test", seal="later"):
    return CheckResult(require, False, seal, tests=Counts(failed=len(names) + unnamed), failed_tests=names)


def test_an_excuse_covers_the_same_tests_and_no_others():
    excuse = Excuse("test", "first", None, ("a", "b"))
    results = failure("a"), failure("a", "c"), failure("a", unnamed=1), failure(), failure("a", require="lint")
    own = CheckRecord(excuse=excuse, check_history=CheckHistory(results=(failure("a", "b", seal="first"),)))
    follow_up = CheckRecord(earlier_excuses=own.all_excuses)
    for covers in (own.excuses_again, follow_up.excuses, follow_up.excuses_again):
        assert list(map(covers, results)) == [True, False, False, False, False]


def test_an_excuse_that_names_no_test_holds_only_for_the_landing_of_its_own_job():
    own = CheckRecord(
        excuse=Excuse("test", "first", None), check_history=CheckHistory(results=(failure(seal="first"),))
    )
    assert own.excuses_again(failure()) and not own.excuses_again(failure(require="lint"))
    assert not CheckRecord(earlier_excuses=own.all_excuses).excuses_again(failure())

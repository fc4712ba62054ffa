"""Which tests a check ran, and what follows from that."""

from collections import Counter
from typing import Literal

from msgspec import Struct

from policy.jobs.check_records import Counts, LostTests
from policy.wording import cut

Outcome = Literal["passed", "failed", "skipped"]

FAILED = "FAILED"
"""Begins the line that names a failed test."""
MAX_FAILURES_SHOWN = 10
MAX_ID_CHARS = 200
MAX_MESSAGE_CHARS = 400
MAX_MESSAGE_LINES = 6


class CaseResult(Struct, frozen=True):
    id: str
    outcome: Outcome
    message: str = ""


class RunResults(Struct, frozen=True):
    """Of one command, however often it started the runner."""

    cases: tuple[CaseResult, ...] = ()
    unnamed: Counts = Counts()
    """Tests that a runner counted, and did not name."""
    ended_early: bool = False
    """A runner began, and never reached its end."""

    @property
    def counts(self) -> Counts:
        named, more = Counter(case.outcome for case in self.cases), self.unnamed
        return Counts(named["passed"] + more.passed, named["failed"] + more.failed, named["skipped"] + more.skipped)

    @property
    def failures(self) -> tuple[CaseResult, ...]:
        return tuple(case for case in self.cases if case.outcome == "failed")

    @property
    def is_empty(self) -> bool:
        return self.counts == Counts()


def with_totals(cases: list[CaseResult], totals: Counts, ended_early: bool = False) -> RunResults:
    """What a runner's totals have beyond these cases is unnamed."""
    named = RunResults(tuple(cases)).counts
    rest = (totals.passed - named.passed, totals.failed - named.failed, totals.skipped - named.skipped)
    return RunResults(tuple(cases), Counts(*(max(number, 0) for number in rest)), ended_early)


def why_failed(results: RunResults, exit_code: int) -> str | None:
    """None if the run passes. The text begins with the failed tests, and is bounded."""
    counts = results.counts
    if counts.failed:
        return describe_failures(results)
    if results.ended_early:
        return f"the tests ended before they had all run (exit {exit_code}). Look for code that exits the process"
    if results.is_empty:
        return f"no test reported a result (exit {exit_code}). The command ran none, or ended before the first"
    if not counts.passed:
        return f"no test passed: {counts.skipped} skipped (exit {exit_code})"
    return f"exit {exit_code}, although no test failed" if exit_code else None


def describe_failures(results: RunResults) -> str:
    shown, counts = results.failures[:MAX_FAILURES_SHOWN], results.counts
    lines = []
    for case in shown:
        lines.append(f"{FAILED} {cut(case.id, MAX_ID_CHARS)}")
        message = [line for line in cut(case.message, MAX_MESSAGE_CHARS).splitlines() if line.strip()]
        lines += [f"    {line}" for line in message[:MAX_MESSAGE_LINES]]
    if shown and counts.failed > len(shown):
        lines.append(f"and {counts.failed - len(shown)} more")
    return "\n".join([*lines, f"{counts.failed} failed, {counts.passed} passed, {counts.skipped} skipped"])


def lost_tests(before: RunResults, after: RunResults) -> LostTests:
    """A test is called removed only if the later run came to its end, and named all of its tests."""
    present = {case.id for case in after.cases}
    still_run = {case.id for case in after.cases if case.outcome != "skipped"}
    ran = {case.id for case in before.cases if case.outcome != "skipped"}
    complete = not after.ended_early and after.unnamed == Counts()
    removed = {case.id for case in before.cases} - present if complete else set()
    return LostTests(tuple(sorted(removed)), tuple(sorted(ran & present - still_run)))

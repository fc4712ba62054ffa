"""What a job's record keeps of its start point and its checks."""

from typing import Literal

from msgspec import Struct, field

from policy.instants import Instant
from policy.requirements import OLD_TESTS

Repeat = Literal["stale", "polled", "all"]
"""What a round runs again: only what may no longer be true, the polled kinds too, or everything."""
FailureCause = Literal["tests_changed", "setup", "clean_tree", "fails_in_clean_tree", "results", "storage"]
"""After `tests_changed`, only the old tests fail. The others say nothing about the agent's work."""
CANNOT_RUN_CODES = (126, 127)
"""The shell found no such program, or could not start it."""
MAX_NAMED_TESTS = 200
"""In each list of a result."""


def is_the_operators(exit_code: int | None, cause: FailureCause | None) -> bool:
    """Such a failure is never sent to the agent."""
    return exit_code in CANNOT_RUN_CODES or cause not in (None, "tests_changed")


class StartPoint(Struct, frozen=True):
    top: str
    """Of the work tree."""
    head: str | None
    """None in a repository with no commit."""
    attempt_id: int
    """The attempt that took it, which names its file in the root."""


class NamedCommand(Struct, frozen=True, omit_defaults=True):
    """One of the project's checks, as it was trusted when the attempt began or was last rechecked."""

    name: str
    run: str
    folder: str
    timeout_seconds: float | None = None
    results: str | None = None
    setup: str | None = None
    """With `test_files`, the project's settings for running it in the clean tree."""
    test_files: tuple[str, ...] = ()


class Requirements(Struct, frozen=True):
    """What a job is held to, once the project's list and its own are put together."""

    require: tuple[str, ...]
    of_project: tuple[str, ...]
    commands: tuple[NamedCommand, ...]


class Counts(Struct, frozen=True):
    passed: int = 0
    failed: int = 0
    skipped: int = 0


class LostTests(Struct, frozen=True):
    removed: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()


class CheckResult(Struct, frozen=True, omit_defaults=True):
    require: str
    passed: bool
    seal: str = ""
    """Of the job's round that found it."""
    tree: str | None = None
    """The fingerprint that it is true of. None where there is no git tree to tell by."""
    seconds: float = 0.0
    """Without the time spent waiting for its turn."""
    failures: int = 0
    """In this attempt."""
    failures_on_tree: int = 0
    output: str = ""
    """Why it failed, with the last lines that it printed."""
    exit_code: int | None = None
    log: str | None = None
    """The file with all of its output."""
    cause: FailureCause | None = None
    tests: Counts | None = None
    failed_tests: tuple[str, ...] = ()
    lost: LostTests | None = None
    """The start point's tests that the work has removed, or turned into skips."""
    test_diff: str | None = None
    """The file with the diff of the test files."""

    @property
    def cannot_run(self) -> bool:
        return is_the_operators(self.exit_code, self.cause)


class Excuse(Struct, frozen=True):
    """The operator's `accept --without`. It covers one requirement's failure, on the work that they saw."""

    require: str
    seal: str
    tree: str | None
    tests: tuple[str, ...] = ()
    """Those that failed."""

    def covers(self, result: CheckResult) -> bool:
        return not result.passed and (result.require, result.seal, result.tree) == (self.require, self.seal, self.tree)

    def covers_tests_of(self, result: CheckResult) -> bool:
        """On other work, if no other test fails."""
        names_all = result.tests is not None and 0 < result.tests.failed == len(result.failed_tests)
        return result.require == self.require and names_all and set(result.failed_tests) <= set(self.tests)


def _old_tests_in(excuses: tuple[Excuse, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(test for one in excuses if one.require == OLD_TESTS for test in one.tests))


class Round(Struct, frozen=True, omit_defaults=True):
    seal: str
    idle_since: Instant = field(name="spell")
    """The start of the undisturbed rest in which it ran. It counts for no other."""
    tree: str | None = None
    reached: tuple[str, ...] = ()
    running: str | None = None
    ended: Instant | None = None
    changed: tuple[str, ...] = ()
    """Some of the files whose change made it void."""
    unreadable_reason: str | None = field(default=None, name="untold")
    """Why the work tree could not be read, for a job that needs it."""
    unfinished: str | None = None
    """What git work was half done, such as a merge, and what to do about it."""
    answers: int = 0
    """The latest request of `accept` or `recheck` that it followed."""


class CheckHistory(Struct, frozen=True, omit_defaults=True):
    round: Round | None = None
    results: tuple[CheckResult, ...] = ()
    """The latest of each requirement, whichever round it is from."""
    artifacts: tuple[str, ...] = field(default=(), name="litter")
    """Untracked files that appeared while our commands ran."""
    voids: int = 0
    """Void rounds in a row."""
    polls: int = 0
    """Rounds on this seal in which a polled kind failed."""

    def result(self, require: str) -> CheckResult | None:
        return next((result for result in self.results if result.require == require), None)

    @property
    def answered(self) -> int:
        return self.round.answers if self.round else 0


class CheckRecord(Struct, frozen=True, omit_defaults=True):
    declared: bool = False
    """The environment of its checks is kept in the root. False for a job of release 0.1."""
    start: StartPoint | None = None
    commands: tuple[NamedCommand, ...] = ()
    at_start: tuple[tuple[str, str], ...] = ()
    """The evidence that a requirement would have had before any work."""
    check_history: CheckHistory = field(default=CheckHistory(), name="findings")
    asked: int = 0
    """Counts the requests of `accept` and `recheck` for a round."""
    asked_to_repeat: Repeat = "polled"
    excuse: Excuse | None = None
    earlier_excuses: tuple[Excuse, ...] = ()
    """From the earlier jobs of the same task."""

    @property
    def all_excuses(self) -> tuple[Excuse, ...]:
        return (*self.earlier_excuses, self.excuse) if self.excuse else self.earlier_excuses

    @property
    def excused_tests(self) -> tuple[str, ...]:
        """The old tests whose failure a person accepted in an earlier job."""
        return _old_tests_in(self.earlier_excuses)

    @property
    def all_excused_tests(self) -> tuple[str, ...]:
        return _old_tests_in(self.all_excuses)

    def excuses_again(self, result: CheckResult) -> bool:
        """When this job's work is checked on its branch. Where no test has a name, the requirement stays excused."""
        is_unnamed = self.excuse is not None and not self.excuse.tests and result.require in self.excused
        is_own = self.excuse is not None and self.excuse.require == result.require
        return (is_unnamed and is_own) or any(one.covers_tests_of(result) for one in self.all_excuses)

    def excuses(self, result: CheckResult) -> bool:
        is_carried = any(one.covers_tests_of(result) for one in self.earlier_excuses)
        return is_carried or (self.excuse is not None and self.excuse.covers(result))

    @property
    def excused(self) -> tuple[str, ...]:
        """The requirements that have failed, and are excused."""
        return tuple(result.require for result in self.check_history.results if self.excuses(result))

    @property
    def is_asked(self) -> bool:
        return self.asked > self.check_history.answered

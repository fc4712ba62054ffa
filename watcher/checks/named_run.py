"""Running one of the project's checks, and keeping the list of its tests for `old-tests` to compare with."""

from contextlib import suppress
from pathlib import Path
from typing import Protocol

import msgspec
from blake3 import blake3
from msgspec.structs import replace

from policy.gate.per_test import RunResults
from policy.jobs.check_records import MAX_NAMED_TESTS, CheckResult, NamedCommand
from watcher.checks.failures import CheckFailed
from watcher.files import write_whole


class Place(Protocol):
    """A work tree, or the clean tree."""

    logs: Path

    def run(
        self, command: str, cwd: str | None = None, timeout_seconds: float | None = None, results: str | None = None
    ) -> RunResults | None: ...


def log_path(logs: Path, command: str) -> Path:
    return Path(f"{logs}-{blake3(command.encode(errors='surrogateescape')).hexdigest(4)}.log")


def run_named(place: Place, command: NamedCommand) -> CheckResult:
    path = _tests_path(place.logs, command)
    path.unlink(missing_ok=True)
    try:
        found = place.run(command.run, command.folder, command.timeout_seconds, command.results)
        result = CheckResult(command.name, True)
    except CheckFailed as failure:
        found, result = failure.results, failure.as_result(command.name)
    if found is None:
        return result
    write_whole(path, msgspec.json.encode(found), durable=False)
    failed = tuple(case.id for case in found.failures[:MAX_NAMED_TESTS])
    return replace(result, tests=found.counts, failed_tests=failed)


def last_tests(logs: Path, command: NamedCommand) -> RunResults | None:
    """Of its latest run with these logs."""
    with suppress(OSError, ValueError):
        return msgspec.json.decode(_tests_path(logs, command).read_bytes(), type=RunResults)
    return None


def _tests_path(logs: Path, command: NamedCommand) -> Path:
    return log_path(logs, command.run).with_suffix(".tests")

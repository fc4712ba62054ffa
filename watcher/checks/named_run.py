"""Running one of the project's checks, and keeping the list of its tests for `old-tests` to compare with."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from blake3 import blake3
from msgspec.structs import replace

from policy.gate.per_test import RunResults
from policy.jobs.check_records import MAX_NAMED_TESTS, CheckResult, NamedCommand
from watcher.checks.failures import CheckFailed
from watcher.files import write_whole

Run = Callable[[str, str, float | None, str | None], RunResults | None]
"""Runs a command in a work tree or in the clean tree, given its folder, its time limit and its `results`."""


def log_path(logs: Path, command: str) -> Path:
    return Path(f"{logs}-{blake3(command.encode(errors='surrogateescape')).hexdigest(4)}.log")


def run_named(run: Run, logs: Path, command: NamedCommand) -> CheckResult:
    path = _tests_path(logs, command)
    path.unlink(missing_ok=True)
    try:
        found = run(command.run, command.folder, command.timeout_seconds, command.results)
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

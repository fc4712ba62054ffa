"""A JUnit file that the command writes."""

from pathlib import Path
from xml.etree.ElementTree import ParseError

from junitparser import JUnitXml, JUnitXmlError, Skipped, TestCase, TestSuite

from policy.gate.per_test import CaseResult, RunResults, with_totals
from policy.jobs.check_records import Counts
from watcher.checks.results import MAX_RESULTS_BYTES, ResultsUnreadable
from watcher.files import read_regular
from watcher.text import one_line

Stamp = tuple[int, int]


def stamp(path: Path) -> Stamp | None:
    """It changes when the file is written. None if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def read(path: Path, before: Stamp | None, exit_code: int) -> RunResults:
    now = stamp(path)
    if now in (None, before):
        # A command that fails, as on a compiler's error, may never come to write it.
        if exit_code:
            return RunResults()
        state = "is missing" if now is None else "is left from an earlier run"
        raise ResultsUnreadable(
            f"the JUnit file {path} {state}. Have the command write it, or fix `results` in .panewatch.toml."
        )
    try:
        report = JUnitXml.fromstring(read_regular(path, MAX_RESULTS_BYTES))
        # Some runners put cases straight under the root, and a suite's iterator finds those too.
        cases = [_result(case) for case in TestSuite.fromelem(report)]  # type: ignore[no-untyped-call]
        # A suite that could not even be loaded may have a count of errors, and no case.
        broken = sum((suite.errors or 0) + (suite.failures or 0) for suite in report if not list(suite))
    except OSError as error:
        raise ResultsUnreadable(
            f"cannot read the JUnit file {path}: {error.strerror}. It must be a file of up to "
            f"{MAX_RESULTS_BYTES >> 20} MB. Leave the tests' output out of it, or fix `results` in .panewatch.toml."
        ) from error
    except (ParseError, JUnitXmlError, ValueError, LookupError, RecursionError) as error:
        raise ResultsUnreadable(
            f"the JUnit file {path} is cut off, or is not JUnit XML ({one_line(str(error), 80)}). "
            "Run the command by hand, and look at what it writes there."
        ) from error
    return with_totals(cases, Counts(failed=broken))


def _result(case: TestCase) -> CaseResult:
    name = "::".join(filter(None, (case.classname, case.name)))
    for problem in case.result:
        if not isinstance(problem, Skipped):
            return CaseResult(name, "failed", problem.message or problem.text or "")
    return CaseResult(name, "skipped" if case.result else "passed")

"""One run of a check that has `results`: what to start, what it showed, and whether it passed by its tests."""

import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from policy.gate.per_test import CaseResult, RunResults, why_failed
from policy.jobs.check_records import CANNOT_RUN_CODES
from policy.secrets import redact
from watcher.checks.failures import CheckFailed, Ending
from watcher.checks.results import (
    MAX_RESULTS_BYTES,
    Launch,
    ResultsUnreadable,
    Runner,
    cargo,
    go,
    jest,
    journal,
    junit,
    node,
    pytest,
    unittest,
    vitest,
)
from watcher.errors import BadInput
from watcher.files import make_private
from watcher.text import has_controls, one_line, printable, strip_escapes

RUNNERS: dict[str, Runner] = {
    "pytest": pytest.RUNNER,
    "unittest": unittest.RUNNER,
    "node": node.RUNNER,
    "jest": jest.RUNNER,
    "vitest": vitest.RUNNER,
    "go": go.RUNNER,
    "cargo": cargo.RUNNER,
}
_KEPT_MESSAGE_CHARS = 2000


class PreparedRun(Struct, frozen=True):
    command: str
    environ: Mapping[str, str]
    results: str
    cwd: Path
    scratch: Path
    junit_before: junit.Stamp | None = None


def parse_results(text: str) -> str:
    """A runner's name, or the path of a JUnit file. Raises BadInput."""
    text = text.strip()
    if text.lower() in RUNNERS:
        return text.lower()
    if text.lower().endswith(".xml") and not has_controls(text):
        return text
    raise BadInput(
        f"{one_line(text, 80)!r} is not a test runner that panewatch knows. Write one of {', '.join(RUNNERS)}, "
        "or the path of a JUnit file that the command writes, which ends in .xml."
    )


def run_tests(
    run: Callable[[str, Mapping[str, str]], Ending],
    results: str,
    command: str,
    environ: Mapping[str, str],
    cwd: str,
    log: Path,
    secrets: Mapping[str, str],
) -> RunResults:
    """`run` is given the command and its environment. Raises CheckFailed."""
    # Hooks are found through PATH and PYTHONPATH, which cannot hold a colon.
    scratch = Path(tempfile.mkdtemp(prefix="results-", dir=None if os.pathsep in str(log) else log.parent))
    try:
        prepared = prepare_run(results, command, environ, Path(cwd), scratch)
        ending = run(prepared.command, prepared.environ)
        if ending.stopped or ending.exit_code in CANNOT_RUN_CODES:
            raise ending.failure()
        found = _without_secrets(read_results(prepared, ending.exit_code, ending.output), secrets)
    except ResultsUnreadable as error:
        raise CheckFailed(str(error), log=str(log) if log.exists() else None, cause="results") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    if why := why_failed(found, ending.exit_code):
        said = f"{why}\nIts output ends:\n{ending.tail}" if ending.tail else why
        raise CheckFailed(said, ending.exit_code, ending.log, results=found)
    return found


def _without_secrets(results: RunResults, secrets: Mapping[str, str]) -> RunResults:
    """In one pass, since there may be a great many. Their texts are printable, so they hold no NUL."""
    texts = iter(redact("".join(f"{case.id}\0{case.message}\0" for case in results.cases), secrets).split("\0"))
    return replace(results, cases=tuple(replace(case, id=next(texts), message=next(texts)) for case in results.cases))


def prepare_run(results: str, command: str, environ: Mapping[str, str], cwd: Path, scratch: Path) -> PreparedRun:
    """`scratch` lies outside the tree, and the caller removes it afterwards. Raises BadInput and ResultsUnreadable."""
    results, launch = parse_results(results), Launch(command, environ).with_variables(CI="1")
    try:
        make_private(scratch)
        # A new folder, so that nothing of an earlier run is read.
        folder = Path(tempfile.mkdtemp(dir=scratch.absolute()))
        if results in RUNNERS:
            launch = RUNNERS[results].prepare(launch, folder)
    except OSError as error:
        raise ResultsUnreadable(
            f"cannot write in {scratch}: {error.strerror}. Check its permissions and the free space."
        ) from error
    before = None if results in RUNNERS else junit.stamp(cwd / results)
    return PreparedRun(launch.command, launch.environ, results, cwd, folder, before)


def read_results(run: PreparedRun, exit_code: int, output: bytes) -> RunResults:
    """Raises ResultsUnreadable."""
    results = _read(run, exit_code, output)
    return replace(results, cases=tuple(map(_printable, results.cases)))


def _read(run: PreparedRun, exit_code: int, output: bytes) -> RunResults:
    if run.results not in RUNNERS:
        return junit.read(run.cwd / run.results, run.junit_before, exit_code)
    try:
        recorded = journal.read(run.scratch)
    except OSError as error:
        raise ResultsUnreadable(
            f"cannot read the results of the tests: {error.strerror}. They must be in a file of up to "
            f"{MAX_RESULTS_BYTES >> 20} MB. Have the command write less, or fix `results` in .panewatch.toml."
        ) from error
    if recorded.cases or recorded.ended_early:
        return recorded
    text = strip_escapes(output.decode(errors="replace"))
    return RUNNERS[run.results].read_output(text.replace("\x1b(B", "").replace("\r\n", "\n"))


def _printable(case: CaseResult) -> CaseResult:
    message = printable(strip_escapes(case.message[:_KEPT_MESSAGE_CHARS])).strip()
    return CaseResult(printable(case.id.replace("\n", " ")), case.outcome, message)

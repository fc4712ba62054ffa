"""Running a command that has `results`, and judging it by its tests."""

import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec.structs import replace

from policy.gate.per_test import RunResults, why_failed
from policy.jobs.check_records import CANNOT_RUN_CODES
from policy.secrets import redact
from watcher.checks.failures import CheckFailed, Ending
from watcher.checks.results import ResultsUnreadable
from watcher.checks.results.run import prepare_run, read_results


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

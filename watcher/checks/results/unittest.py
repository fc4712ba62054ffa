"""unittest, and Django's runner, by what they print. Only a verbose run names the tests that passed."""

import re
from pathlib import Path

from policy.gate.per_test import CaseResult, Outcome, RunResults, with_totals
from policy.jobs.check_records import Counts
from watcher.checks.results import Launch, Runner

_SUMMARY = re.compile(r"^Ran (\d{1,9}) tests? in [\d.]+s\n\n(OK|FAILED|NO TESTS RAN)(?: \((.*)\))?$", re.MULTILINE)
_NAME = r"(\w+) \(([\w.<>]+)\)"
# A test's docstring, if it has one, comes between its name and the dots. What it prints comes before its outcome.
_STARTED = re.compile(rf"^{_NAME}(?:\n.*?)? \.\.\. ", re.MULTILINE)
_SKIPPED = re.compile(r"""^(?!  ).*(?:skipped (['"]).*\1|expected failure)$""", re.MULTILINE)
_FAILURE = re.compile(rf"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): {_NAME}", re.MULTILINE)
_FIXTURES = ("setUpClass", "tearDownClass", "setUpModule", "tearDownModule")


def _prepare(launch: Launch, scratch: Path) -> Launch:
    verbose = re.sub(r"(?<= -m unittest)( discover)?(?=\s|$)", r"\1 -v", launch.command)
    return Launch(verbose, launch.environ)


def _read_output(text: str) -> RunResults:
    cases: list[CaseResult] = []
    passed = failed = skipped = position = 0
    ended_early = False
    for summary in _SUMMARY.finditer(text):
        run, position = _cases(text[position : summary.start()]), summary.end()
        details = {word: int(number) for word, number in re.findall(r"(\w[\w ]*)=(\d{1,9})", summary[3] or "")}
        # The summary counts each subtest that failed or was skipped, and the cases count their test once.
        named = RunResults(tuple(run)).counts
        bad = named.failed or int(summary[2] == "FAILED")
        left_out = details.get("skipped", 0) + details.get("expected failures", 0)
        passed += max(named.passed, int(summary[1]) - bad - left_out)
        failed, skipped = failed + bad, skipped + (named.skipped or left_out)
        ended_early |= named.passed > int(summary[1])
        cases += run
    return with_totals(cases, Counts(passed, failed, skipped), ended_early or bool(_STARTED.search(text, position)))


def _cases(text: str) -> list[CaseResult]:
    progress, *blocks = text.split(f"{'=' * 70}\n")
    failures: dict[str, CaseResult] = {}
    for block in blocks:
        if found := _FAILURE.match(block):
            failures.setdefault(test := _id(found[1], found[2]), CaseResult(test, "failed", _message(block)))
    cases = []
    _, *parts = _STARTED.split(progress)
    for name, owner, rest in zip(*[iter(parts)] * 3, strict=True):
        outcome: Outcome = "skipped" if _SKIPPED.search(rest) else "passed"
        if _id(name, owner) not in failures and (outcome == "skipped" or name not in _FIXTURES):
            cases.append(CaseResult(_id(name, owner), outcome))
    return [*failures.values(), *cases]


def _id(name: str, owner: str) -> str:
    """Before Python 3.11, the brackets hold only the class."""
    return owner if owner.endswith(f".{name}") else f"{owner}.{name}"


def _message(block: str) -> str:
    """What follows the last frame of the traceback."""
    body = block.partition(f"{'-' * 70}\n")[2].partition("-" * 70)[0]
    return re.sub(r"\A.*\n(?: .*\n)*", "", body.rpartition('  File "')[2])


RUNNER = Runner(_read_output, _prepare)

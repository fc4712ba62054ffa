"""`cargo test`, by what it prints."""

import re

from policy.gate.per_test import CaseResult, Outcome, RunResults, with_totals
from watcher.checks.results import Runner, totals

_TARGET = re.compile(r"^ +(?:Running (?:unittests )?(\S+) \(.*/([^/]+)-[0-9a-f]+\)|Doc-tests (\S+))$", re.MULTILINE)
_CASE = re.compile(r"^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b", re.MULTILINE)
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


def _read_output(text: str) -> RunResults:
    summaries = re.findall(r"^test result: (?:ok|FAILED)\. (.*)", text, re.MULTILINE)
    begun = len(re.findall(r"^running \d+ tests?$", text, re.MULTILINE))
    first, *parts = _TARGET.split(text)
    cases = _cases("", first)
    for file, binary, documented, output in zip(*[iter(parts)] * 4, strict=True):
        cases += _cases(f"{documented} " if documented else f"{binary} {file} ", output)
    return with_totals(cases, totals(summaries), begun > len(summaries))


def _cases(target: str, text: str) -> list[CaseResult]:
    _, *parts = re.split(r"^---- (.+) stdout ----\n", text, flags=re.MULTILINE)
    messages = {name: _message(output) for name, output in zip(parts[::2], parts[1::2], strict=True)}
    outcomes = dict(_CASE.findall(text)) | dict.fromkeys(messages if "\ntest result: FAILED" in text else (), "FAILED")
    # A doc test is named by its line, which any edit above it moves.
    return [
        CaseResult(target + re.sub(r" \(line \d+\)", "", name), _OUTCOMES[word], messages.get(name, ""))
        for name, word in outcomes.items()
    ]


def _message(output: str) -> str:
    own = re.split(r"^(?:note: run with|stack backtrace:|failures:$)", output, flags=re.MULTILINE)[0]
    return own[max(own.find("panicked at"), 0) :]


RUNNER = Runner(_read_output)

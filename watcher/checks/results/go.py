"""`go test`, by what it prints with -v or -json."""

import os
import re
import shutil
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from policy.gate.per_test import CaseResult, Outcome, RunResults
from watcher.checks.results import Launch, Runner
from watcher.checks.results.journal import HOOKS

_PACKAGE_END = re.compile(r"^(ok  |FAIL)\t(\S+)(.*)$", re.MULTILINE)
_RESULT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
_OUTCOMES: dict[str, Outcome] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}


class _Event(Struct, rename="pascal"):
    action: str
    package: str = ""
    output: str = ""


def _prepare(launch: Launch, scratch: Path) -> Launch:
    """A `go` of ours comes first on the PATH. GOFLAGS would reach `go list` too, and hide what `go env -w` set."""
    shutil.copyfile(HOOKS / "go.sh", scratch / "go")
    (scratch / "go").chmod(0o700)
    return launch.with_first("PATH", str(scratch), os.pathsep)


def _read_output(text: str) -> RunResults:
    cases, ended_early = [], False
    *parts, _ = _PACKAGE_END.split(_as_text(text))
    for output, verdict, package, note in zip(*[iter(parts)] * 4, strict=True):
        own = _cases(package, output)
        if verdict == "FAIL" and not any(case.outcome == "failed" for case in own):
            own.append(CaseResult(package, "failed", output.strip()[-1000:] or note.strip()))
        # Go says "ok" of any test binary that exits with 0. Only one that ran to its end prints PASS.
        ended_early |= verdict != "FAIL" and not re.search(r"PASS$", output, re.MULTILINE)
        cases += own
    return RunResults(tuple(cases), ended_early=ended_early)


def _as_text(text: str) -> str:
    """With -json, the lines of packages that run side by side are mixed."""
    packages: defaultdict[str, list[str]] = defaultdict(list)
    for line in text.splitlines(keepends=True):
        event = _Event("output", output=line)
        if line.startswith('{"'):
            with suppress(ValueError):
                event = msgspec.json.decode(line, type=_Event)
        packages[event.package].append(event.output)
    return "".join(line for lines in packages.values() for line in lines)


def _cases(package: str, output: str) -> list[CaseResult]:
    printed: defaultdict[str, list[str]] = defaultdict(list)
    results, current = [], ""
    for line in output.splitlines():
        if found := re.match(r"=== (?:RUN|CONT|NAME|PAUSE) +(\S*)", line):
            current = found[1]
        elif found := _RESULT.search(line):
            results.append((found[2], _OUTCOMES[found[1]]))
        elif line != "FAIL":
            printed[current].append(line.strip())
    return [
        CaseResult(f"{package} {name}", outcome, "\n".join(printed[name]) if outcome == "failed" else "")
        for name, outcome in results
    ]


RUNNER = Runner(_read_output, _prepare)

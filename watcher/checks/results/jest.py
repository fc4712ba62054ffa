"""jest, through hooks/jest-hook.cjs."""

import re
from functools import partial

from policy.gate.per_test import CaseResult, RunResults, with_totals
from watcher.checks.results import Runner, totals
from watcher.checks.results.journal import with_node_hook

_FAILURE = re.compile(r"^  ● (?!Console$)(.+)\n\n((?:    .*\n|\n){0,6})", re.MULTILINE)


def _read_output(text: str) -> RunResults:
    counts = totals(re.findall(r"^Tests: +(.*)", text, re.MULTILINE))
    broken = counts.failed or totals(re.findall(r"^Test Suites: +(.*)", text, re.MULTILINE)).failed
    # The failures of a long run are printed twice.
    failures = dict(_FAILURE.findall(text)) if broken else {}
    cases = [CaseResult(name, "failed", why) for name, why in failures.items()]
    return with_totals(cases, counts, "●  process.exit called with" in text)


RUNNER = Runner(_read_output, partial(with_node_hook, "jest"))

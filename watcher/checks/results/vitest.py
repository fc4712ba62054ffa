"""vitest, through hooks/vitest-hook.cjs."""

import re
from functools import partial

from policy.gate.per_test import CaseResult, RunResults, with_totals
from watcher.checks.results import Runner, totals
from watcher.checks.results.journal import with_node_hook

_FAILURE = re.compile(r"^ FAIL  (.+)\n(?! FAIL  )((?:(?! ❯|⎯).*\n){0,6})", re.MULTILINE)


def _read_output(text: str) -> RunResults:
    counts = totals(re.findall(r"^ +(?:Tests|Errors)  (\d.*)", text, re.MULTILINE))
    broken = counts.failed or totals(re.findall(r"^ +Test Files  (\d.*)", text, re.MULTILINE)).failed
    failures = _FAILURE.findall(text) if broken else []
    return with_totals([CaseResult(name, "failed", why) for name, why in failures], counts)


RUNNER = Runner(_read_output, partial(with_node_hook, "vitest"))

"""`node --test`, through hooks/node-hook.cjs."""

import re
from functools import partial

from policy.gate.per_test import RunResults
from policy.jobs.check_records import Counts
from watcher.checks.results import Runner
from watcher.checks.results.journal import with_node_hook


def _read_output(text: str) -> RunResults:
    def total(words: str) -> int:
        return sum(map(int, re.findall(rf"^[#ℹ] (?:{words}) (\d{{1,9}})$", text, re.MULTILINE)))

    return RunResults(unnamed=Counts(total("pass"), total("fail|cancelled"), total("skipped|todo")))


RUNNER = Runner(_read_output, partial(with_node_hook, "node"))

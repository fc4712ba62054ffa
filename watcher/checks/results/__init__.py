"""Learning which tests a check ran. `run.py` is the way in, and each runner has a file."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from policy.gate.per_test import RunResults
from policy.jobs.check_records import Counts
from watcher.errors import PanewatchError

MAX_RESULTS_BYTES = 64 << 20
_OUTCOMES = {
    **dict.fromkeys(("passed", "xpassed"), "passed"),
    **dict.fromkeys(("failed", "error", "errors"), "failed"),
    **dict.fromkeys(("skipped", "xfailed", "todo", "ignored"), "skipped"),
}


class ResultsUnreadable(PanewatchError):
    """The user's to fix, and never the agent's. The check does not pass."""


class Launch(Struct, frozen=True):
    """A shell command, and its whole environment."""

    command: str
    environ: Mapping[str, str]

    def with_variables(self, **variables: str) -> "Launch":
        return Launch(self.command, {**self.environ, **variables})

    def with_first(self, variable: str, value: str, separator: str) -> "Launch":
        """Puts a value before those that the variable has."""
        return self.with_variables(**{variable: separator.join(filter(None, (value, self.environ.get(variable))))})


class Runner(Struct, frozen=True):
    read_output: Callable[[str], RunResults]
    """For a runner with a hook, this is used only where the command's own variables kept the hook out."""
    prepare: Callable[[Launch, Path], Launch] = lambda launch, scratch: launch


def totals(summaries: Iterable[str]) -> Counts:
    """The sum of the lines that a runner prints at its end, such as `1 failed, 2 passed`."""
    sums: Counter[str] = Counter()
    for number, word in re.findall(r"\b(\d{1,9}) ([a-z]+)", "\n".join(summaries)):
        if word in _OUTCOMES:
            sums[_OUTCOMES[word]] += int(number)
    return Counts(**sums)

"""Learning which tests a check ran. `run.py` is the way in, and each runner has a file."""

from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from policy.gate.per_test import RunResults
from watcher.errors import PanewatchError

MAX_RESULTS_BYTES = 64 << 20


class ResultsUnreadable(PanewatchError):
    """The user's to mend, and never the agent's. The check does not pass."""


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

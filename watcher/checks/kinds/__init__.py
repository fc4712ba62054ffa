"""One file for each kind of `--require`: how it is written, what the agent is told, its evidence, and its check."""

from collections.abc import Callable
from typing import NamedTuple

from watcher.checks.place import Place


class Kind(NamedTuple):
    form: str
    accepts: Callable[[str], bool]
    """Whether this text may follow the colon."""
    instruction: Callable[[str], str]
    """For the footer."""
    verify: Callable[[str, str, Place], None]
    """Given the target and the seal's evidence. Raises CheckFailed."""
    evidence: Callable[[str, str], str] | None = None
    """Given the target and the job's folder. It may run in a sandbox, so no network and no declared command."""

"""How a watcher judges. The simulator puts its own parts in here."""

from collections.abc import Callable
from dataclasses import dataclass

from policy import gate
from policy.jobs import Job
from policy.reports import Problem
from policy.vigil import Timing
from watcher.checks.checker import Start
from watcher.context import Context
from watcher.judging import presence

EVENTS_PER_TICK = 50
"""So that one worker's flood cannot keep the other panes waiting."""

Drain = Callable[[Context, Job, int], tuple[Job, Problem | None]]


@dataclass(frozen=True)
class Settings:
    timing: Timing
    commits: bool
    infers: bool
    """False under the rollback switch: no inferred completion, no timeout, no interrupt."""
    start_check: Start
    check_timeout_seconds: float
    judge: gate.Gate = gate.judge
    drain: Drain = presence.drain

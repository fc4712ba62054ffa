"""How a watcher judges. The simulator puts its own parts in here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from policy import gate
from policy.jobs import Job
from policy.reports import Problem
from policy.terms import is_committed
from policy.vigil import Timing
from watcher.checks.shell import Shell
from watcher.context import Context
from watcher.judging import presence, sites
from watcher.loop.errands import StartErrand

EVENTS_PER_TICK = 50
"""So that one worker's flood cannot keep the other panes waiting."""

Drain = Callable[[Context, Job, int], tuple[Job, Problem | None]]


@dataclass(frozen=True)
class Settings:
    timing: Timing
    commits: bool
    infers: bool
    """False under the rollback switch: no inferred completion, no timeout, no interrupt."""
    start_errand: StartErrand
    own_environ: Mapping[str, str] = field(default_factory=dict)
    """What the polled kinds get besides their declarer's. Empty in a watcher that some other command started."""
    judge: gate.Gate = gate.judge
    drain: Drain = presence.drain
    open_site: sites.OpenSite = sites.job_site
    new_shell: Callable[[Context, Mapping[str, str]], Shell] = sites.new_shell
    """For a task's `--before` and `--then`."""

    def commits_for(self, job: Job) -> bool:
        return is_committed(job.unattended, self.commits, self.infers)

"""How a watcher judges. The simulator puts its own parts in here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from policy.gate import conditions
from policy.gate.watch_state import Timing
from policy.jobs.options import is_completed_by_watcher
from policy.jobs.record import Job
from policy.jobs.reports import Problem
from watcher.checks.shell import Shell
from watcher.context import Context
from watcher.judging import liveness, workspaces
from watcher.loop.runtime.background import StartBackgroundCall
from watcher.operations.queue.task_repository import OpenRepository, TaskRepository

EVENTS_PER_TICK = 50
"""So that one worker's flood cannot keep the other panes waiting."""

Drain = Callable[[Context, Job, int], tuple[Job, Problem | None]]


@dataclass(frozen=True)
class Settings:
    timing: Timing
    completes_all: bool
    infers: bool
    """False under the rollback switch: no inferred completion, no timeout, no interrupt."""
    start_background_call: StartBackgroundCall
    judge: conditions.Gate = conditions.judge
    drain: Drain = liveness.drain
    open_workspace: workspaces.OpenWorkspace = workspaces.job_workspace
    new_shell: Callable[[Context, Mapping[str, str]], Shell] = workspaces.new_shell
    """For a task's `--before` and `--then`."""
    open_repository: OpenRepository = TaskRepository

    def completes(self, job: Job) -> bool:
        return is_completed_by_watcher(job.unattended, self.completes_all, self.infers)

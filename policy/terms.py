"""What the operator asks of a job, besides its prompt."""

from msgspec import Struct

from policy.jobs import JobType

DEFAULT_TIMEOUT_SECONDS = 4 * 3600.0
UNATTENDED_MENDS = 3
MAX_MENDS = 100


class Terms(Struct, frozen=True, kw_only=True, omit_defaults=True):
    type: JobType = "direct"
    max_iterations: int | None = None
    timeout_seconds: float | None = DEFAULT_TIMEOUT_SECONDS
    require: tuple[str, ...] = ()
    allow_background: bool = False
    mend: int | None = None
    unattended: bool = False

    @property
    def mend_budget(self) -> int:
        return UNATTENDED_MENDS * self.unattended if self.mend is None else self.mend


def required(terms: Terms, projects_default: tuple[str, ...], is_task: bool) -> tuple[str, ...]:
    """Where nobody will look, the worker's word alone completes nothing."""
    require = terms.require or projects_default
    return (*require, "report") if (terms.unattended or is_task) and "report" not in require else require


def is_committed(unattended: bool, watcher_commits: bool, watcher_infers: bool) -> bool:
    """Whether the watcher completes an approved job by itself. `--unattended` is a standing `accept`."""
    return watcher_commits or (watcher_infers and unattended)

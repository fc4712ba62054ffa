"""What the operator asks of a job, besides its prompt."""

from msgspec import Struct

from policy.jobs.record import Job, JobType
from policy.requirements import OLD_TESTS, RUN_ONCE, TEST, kind_of

DEFAULT_TIMEOUT_SECONDS = 4 * 3600.0
UNATTENDED_NUDGES = 3
MAX_MENDS = 100
WHOLE_FILE = "all"


class JobOptions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    type: JobType = "direct"
    max_iterations: int | None = None
    timeout_seconds: float | None = DEFAULT_TIMEOUT_SECONDS
    require: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    """Those of the project's requirements that are left out, or `WHOLE_FILE`."""
    allow_background: bool = False
    mend: int | None = None
    unattended: bool = False

    @property
    def max_nudges(self) -> int:
        return UNATTENDED_NUDGES * self.unattended if self.mend is None else self.mend


def required(job_options: JobOptions, projects_list: tuple[str, ...], is_task: bool) -> tuple[str, ...]:
    """The project's list, then the job's own. Where nobody will look, the worker's word alone completes nothing."""
    require = (*_applying(projects_list, job_options.without), *job_options.require)
    return tuple(dict.fromkeys((*require, "report") if job_options.unattended or is_task else require))


def own_requirements(job: Job) -> tuple[str, ...]:
    return tuple(text for text in job.require if text not in job.of_project)


def required_after_trust(job: Job, projects_list: tuple[str, ...]) -> tuple[str, ...]:
    """For a job under way. Only commands come and go: the other kinds need a start point or a seal made for them."""
    listed = _applying(projects_list, job.without)
    taken = (text for text in listed if text in job.require or kind_of(text) in RUN_ONCE)
    kept = (text for text in job.require if text not in job.of_project or kind_of(text) not in RUN_ONCE)
    # A job that only the gate could complete stays so.
    return tuple(dict.fromkeys((*taken, *kept))) or (("report",) if job.require else ())


def _applying(projects_list: tuple[str, ...], without: tuple[str, ...]) -> tuple[str, ...]:
    without += (OLD_TESTS,) if TEST in without else ()
    return () if WHOLE_FILE in without else tuple(text for text in projects_list if text not in without)


def is_completed_by_watcher(unattended: bool, completes_all: bool, watcher_infers: bool) -> bool:
    """Whether the watcher completes an approved job by itself. `--unattended` is a standing `accept`."""
    return completes_all or (watcher_infers and unattended)

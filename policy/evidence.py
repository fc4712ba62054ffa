"""Everything that the gate may look at. It is logged whole, so a verdict can be reached again later."""

from msgspec import Struct
from msgspec.structs import replace

from policy import blockers
from policy.attribution import Session, replaced_part, same_session
from policy.blockers import Blocker
from policy.instants import Instant
from policy.jobs import Binding, Facts, Job
from policy.reports import ReportFiles
from policy.sightings import Background, Sighting
from policy.vigil import Timing, Vigil


class Evidence(Struct, frozen=True, kw_only=True):
    job_id: str
    attempt_id: int
    version: int
    require: tuple[str, ...]
    allow_background: bool
    binding: Binding
    facts: Facts
    unresolved: tuple[Blocker, ...]
    sighting: Sighting
    """Without its history: `facts` and `latest_nonces` hold what matters of that."""
    latest_nonces: tuple[str, ...]
    """Of the newest dispatched prompt that the agent has recorded since this attempt began."""
    files: ReportFiles
    vigil: Vigil | None
    """None when no watcher is running."""
    timing: Timing
    now: Instant
    was_approved: bool = False

    @property
    def session(self) -> Session:
        return self.facts.session or self.binding.session

    @property
    def unchanged_seconds(self) -> float | None:
        return self.now.since(self.vigil.report_since) if self.vigil else None


def gather(
    job: Job, sighting: Sighting, files: ReportFiles, vigil: Vigil | None, timing: Timing, now: Instant
) -> Evidence:
    began = job.binding.dispatched.wall
    dispatched = [entry.nonces for entry in sighting.history or () if entry.nonces and entry.at >= began]
    return Evidence(
        job_id=job.job_id,
        attempt_id=job.attempt_id,
        version=job.version,
        require=job.require,
        allow_background=job.allow_background,
        binding=job.binding,
        facts=job.facts,
        unresolved=blockers.unresolved(job.blockers),
        sighting=replace(sighting, history=None) if sighting.history else sighting,
        latest_nonces=dispatched[-1] if dispatched else (),
        files=files,
        vigil=vigil,
        timing=timing,
        now=now,
        was_approved=job.was_approved,
    )


def own_background(binding: Binding, sighting: Sighting, now: Instant) -> tuple[Background, ...]:
    """Background work that this attempt started, or may have."""
    began = binding.dispatched.earliest_wall(now)
    return tuple(work for work in sighting.background if work.started_at is None or work.started_at >= began)


def in_bound_process(binding: Binding, sighting: Sighting) -> bool:
    return sighting.generation is not None and replaced_part(binding.generation, sighting.generation) is None


def in_bound_session(job: Job, sighting: Sighting) -> bool:
    """The bound process, and the bound session too if the attempt has one."""
    if not in_bound_process(job.binding, sighting):
        return False
    if job.session.id is None:
        return True
    return sighting.session is not None and same_session(job.session, sighting.session) is True

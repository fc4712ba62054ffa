"""Everything that the gate may look at. It is logged whole, so a verdict can be reached again later."""

from msgspec import Struct, field
from msgspec.structs import replace

from policy.gate.watch_state import CheckStatus, IdleStreak, Timing, WatchState
from policy.instants import Instant
from policy.jobs import blockers
from policy.jobs.blockers import Blocker
from policy.jobs.record import Binding, Facts, Job
from policy.jobs.reports import ReportFiles, why_not_sealed
from policy.panes.identity import Session, replaced_part, same_session
from policy.panes.observations import Background, Observation


class Evidence(Struct, frozen=True, kw_only=True):
    job_id: str
    attempt_id: int
    version: int
    require: tuple[str, ...]
    allow_background: bool
    binding: Binding
    facts: Facts
    unresolved: tuple[Blocker, ...]
    observation: Observation = field(name="sighting")
    """Without its history: `facts` and `latest_nonces` hold what matters of that."""
    latest_nonces: tuple[str, ...]
    """Of the newest dispatched prompt that the agent has recorded since this attempt began."""
    files: ReportFiles
    watch_state: WatchState | None = field(name="vigil")
    """None when no watcher is running."""
    timing: Timing
    now: Instant
    was_approved: bool = False

    @property
    def session(self) -> Session:
        return self.facts.session or self.binding.session

    @property
    def idle(self) -> IdleStreak | None:
        return self.watch_state.idle if self.watch_state else None

    @property
    def checks(self) -> tuple[CheckStatus, ...]:
        return self.watch_state.checks if self.watch_state else ()

    @property
    def failed_checks(self) -> list[CheckStatus]:
        return [check for check in self.checks if check.state == "failed"]

    @property
    def seal_stands(self) -> bool:
        return not (why_not_sealed(self.files, self.job_id, self.attempt_id) or self.facts.voids(self.files.seal))

    @property
    def unchanged_seconds(self) -> float | None:
        return self.now.since(self.watch_state.report_since) if self.watch_state else None


def gather(
    job: Job, observation: Observation, files: ReportFiles, watch_state: WatchState | None, timing: Timing, now: Instant
) -> Evidence:
    began = job.binding.dispatched.wall
    dispatched = [entry.nonces for entry in observation.history or () if entry.nonces and entry.at >= began]
    return Evidence(
        job_id=job.job_id,
        attempt_id=job.attempt_id,
        version=job.version,
        require=job.require,
        allow_background=job.allow_background,
        binding=job.binding,
        facts=job.facts,
        unresolved=blockers.unresolved(job.blockers),
        observation=replace(observation, history=None) if observation.history else observation,
        latest_nonces=dispatched[-1] if dispatched else (),
        files=files,
        watch_state=watch_state,
        timing=timing,
        now=now,
        was_approved=job.was_approved,
    )


def own_background(binding: Binding, observation: Observation, now: Instant) -> tuple[Background, ...]:
    """Background work that this attempt started, or may have."""
    began = binding.dispatched.earliest_wall(now)
    return tuple(work for work in observation.background if work.started_at is None or work.started_at >= began)


def in_bound_process(binding: Binding, observation: Observation) -> bool:
    return observation.generation is not None and replaced_part(binding.generation, observation.generation) is None


def agent_has_left(binding: Binding, observation: Observation) -> bool:
    replaced = observation.generation is not None and not in_bound_process(binding, observation)
    return observation.state == "exited" or replaced


def in_bound_session(job: Job, observation: Observation) -> bool:
    """The bound process, and the bound session too if the attempt has one."""
    if not in_bound_process(job.binding, observation):
        return False
    if job.session.id is None:
        return True
    return observation.session is not None and same_session(job.session, observation.session) is True

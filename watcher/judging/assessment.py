"""From one observation to a verdict. The watcher, `explain`, `wait` and `accept` all come this way."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from policy.gate import conditions, new_facts, rounds
from policy.gate.evidence import Evidence, gather
from policy.gate.watch_state import Timing, WatchState, advance
from policy.instants import Instant
from policy.jobs.record import Facts, Job, SealInvalidation, Source, VoidCause
from policy.jobs.reports import Problem, ReportFiles
from policy.jobs.requests import Decision, Request
from policy.jobs.transitions import decide
from policy.jobs.verdicts import Verdict
from policy.panes.observations import Observation
from watcher.context import Context
from watcher.judging import liveness
from watcher.registry.state import Snapshot, read_snapshot
from watcher.reports.stabiliser import Stabiliser

_MAX_REQUESTS = 16

Submit = Callable[[Job, Request], Decision]


class Assessment(Struct, frozen=True):
    job: Job
    """With what the observation taught."""
    evidence: Evidence
    verdict: Verdict
    observation: Observation
    """With its history, which the evidence leaves out."""
    raced: bool = False
    """Someone else changed the job after it was read, so it may not be completed on this."""


def real_submit(context: Context) -> Submit:
    return lambda job, request: context.engine.submit(job.job_id, request)


def dry_run_submit(context: Context) -> Submit:
    """Decides as the engine would, and writes nothing."""
    return lambda job, request: decide(job, request, context.clock.now())


def observed_request(job: Job, **news: object) -> Request:
    """News of this very version of the job."""
    return replace(Request("observed", "watcher", job.attempt_id, job.version), **news)


def submit_if_current(context: Context, job: Job, **news: object) -> Job:
    """The changed job, or the very same one if the request changed nothing or lost its swap."""
    decision = context.engine.submit(job.job_id, observed_request(job, **news))
    return decision.job if decision.outcome == "accepted" else job


def learn(job: Job, facts: Facts, observation: Observation, now: Instant, submit: Submit) -> tuple[Job, bool]:
    """Submit what the record does not know yet. Also says whether a swap was lost on the way."""
    raced = False
    for _ in range(_MAX_REQUESTS):
        request = new_facts.next_request(job, facts, observation, now) if job.active else None
        if request is None:
            break
        decision = submit(job, request)
        raced = raced or decision.outcome == "lost"
        # After an answer or a new attempt, the observation is of a past that must not be written.
        overtaken = (decision.job.attempt_id, decision.job.blockers) != (job.attempt_id, job.blockers)
        if decision.outcome in ("ack", "refused") or (decision.outcome == "lost" and overtaken):
            break
        job = decision.job
    return job, raced


def assess(
    job: Job,
    observation: Observation,
    files: ReportFiles,
    before: WatchState | None,
    timing: Timing,
    now: Instant,
    submit: Submit,
    judge: conditions.Gate = conditions.judge,
    watched: bool = True,
) -> Assessment:
    """`job` must have been read before the pane was, so that its version vouches for the observation."""
    facts = new_facts.new_facts(job, observation, files, before, timing, now)
    job, raced = learn(job, facts, new_facts.without_half_drawn_dialog(observation, before, now), now, submit)
    watch_state = advance(before, job, observation, files, now) if watched else None
    if watch_state:
        watch_state = replace(watch_state, checks=rounds.checks(job, files, watch_state))
    evidence = gather(job, observation, files, watch_state, timing, now)
    return Assessment(job, evidence, judge(evidence), observation, raced)


def with_spool_problem(files: ReportFiles, problem: Problem | None) -> ReportFiles:
    """An unread spool may hold the worker's `error`, so the work folder is not yet fit to be judged."""
    return replace(files, problem=problem) if problem else files


def assess_now(context: Context, job: Job, submit: Submit | None = None) -> tuple[Assessment, Snapshot | None]:
    """A fresh look of our own, on top of what the watcher has seen."""
    job, problem = liveness.drain(context, job)
    snapshot = read_snapshot(context.root, context.clock.now())
    state = snapshot.jobs.get(job.job_id) if snapshot else None
    before = state.watch_state if state and state.attempt_id == job.attempt_id else None
    observation = liveness.look(context, job)
    files = with_spool_problem(Stabiliser(job.binding.work_dir).read(), problem)
    timing = snapshot.timing if snapshot else context.config.timing
    now, submit = context.clock.now(), submit or real_submit(context)
    return assess(job, observation, files, before, timing, now, submit, watched=snapshot is not None), snapshot


def void_seal(context: Context, job: Job, cause: VoidCause) -> None:
    """Call before the keys go: we may die after them, and the gate must not slip in before the agent reacts."""
    seal, ours = Stabiliser(job.binding.work_dir).read().seal, cause == "new_prompt"
    if seal or ours or job.max_nudges:
        follow_ups = context.engine.store.read(job.job_id).facts.follow_ups + ours
        void = SealInvalidation(seal, cause, reopened=ours) if seal else None
        at = context.clock.now().wall if ours else None
        facts = Facts(void=void, follow_ups=follow_ups, touched=not ours, followed_at=at)
        context.engine.submit(job.job_id, Request("observed", "watcher", job.attempt_id, facts=facts))


def begin_own_turn(context: Context, job: Job) -> None:
    """Once our follow-up is taken. The watcher may have seen a rest while we typed, and this work is no person's."""
    current = context.engine.store.read(job.job_id)
    if current.active:
        facts = Facts(follow_ups=current.facts.follow_ups + 1, followed_at=context.clock.now().wall)
        context.engine.submit(job.job_id, Request("observed", "watcher", job.attempt_id, facts=facts))


def completion_request(assessment: Assessment, source: Source) -> Request:
    job = assessment.job
    return Request(
        "inferred_completed",
        source,
        job.attempt_id,
        expected_version=job.version,
        expected_status="running",
        approval=assessment.verdict,
        report_sha256=assessment.evidence.files.sha256,
    )

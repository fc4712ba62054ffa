"""What an accepted request does to the record, besides its status and version."""

from msgspec import UNSET
from msgspec.structs import replace

from policy.instants import Instant
from policy.jobs import blockers
from policy.jobs.check_records import CheckRecord
from policy.jobs.record import Completer, Facts, Job, PastAttempt, Pause, merge_facts
from policy.jobs.requests import Request
from policy.requirements import to_verify


def observe(job: Job, request: Request, now: Instant) -> Job:
    need = job.needs_person if request.need is UNSET else request.need
    facts = merge_facts(job.facts, request.facts)
    if need != job.needs_person and job.was_approved:
        facts = replace(facts, approved=True)
    nudges, nudge = job.nudges, request.nudge
    if nudge:
        nudges = (*(other for other in nudges if other.at != nudge.at or other.turn != nudge.turn), nudge)
    job = _with_requirements(job, request)
    proof, pause = _proof(job.proof, request), request.pause or job.pause
    return replace(job, facts=facts, needs_person=need, proof=proof, nudges=nudges, pause=pause)


def _with_requirements(job: Job, request: Request) -> Job:
    """The last round was of other commands, so it counts no longer."""
    if (new := request.requirements) is None:
        return job
    results = tuple(result for result in job.proof.check_history.results if result.require in to_verify(new.require))
    proof = replace(
        job.proof, commands=new.commands, check_history=replace(job.proof.check_history, round=None, results=results)
    )
    return replace(job, require=new.require, of_project=new.of_project, proof=proof)


def _proof(proof: CheckRecord, request: Request) -> CheckRecord:
    if request.check_history is not None:
        proof = replace(proof, check_history=request.check_history)
    if request.excuse is not UNSET:
        proof = replace(proof, excuse=request.excuse)
    if request.repeat == "all":
        # Also those that the round will not reach must be run again before they count.
        outdated = tuple(replace(result, seal="") for result in proof.check_history.results)
        proof = replace(proof, check_history=replace(proof.check_history, results=outdated))
    if request.repeat:
        repeat = "all" if proof.is_asked and proof.asked_to_repeat == "all" else request.repeat
        proof = replace(
            proof, asked=proof.asked + 1, asked_to_repeat=repeat, check_history=replace(proof.check_history, voids=0)
        )
    return proof


def nothing(job: Job, request: Request, now: Instant) -> Job:
    return job


def start(job: Job, request: Request, now: Instant) -> Job:
    return replace(observe(job, request, now), needs_person=None)


def progress(job: Job, request: Request, now: Instant) -> Job:
    return replace(job, activity_at=now.wall, detail=request.detail or job.detail)


def block(job: Job, request: Request, now: Instant) -> Job:
    assert request.dialog is not None
    if blockers.is_known(job.blockers, request.dialog):
        return job
    seen = blockers.Blocker(request.dialog, request.seen_at or now.wall)
    return _with_blockers(job, blockers.add(job.blockers, seen))


def unblock(job: Job, request: Request, now: Instant) -> Job:
    assert request.answer is not None
    job = _with_blockers(observe(job, request, now), blockers.clear(job.blockers, request.answer, now.wall))
    if job.blocked_reason is None and job.needs_person and job.needs_person.cause == "blocked":
        return replace(job, needs_person=None)
    return job


def _with_blockers(job: Job, updated: tuple[blockers.Blocker, ...]) -> Job:
    waiting = blockers.unresolved(updated)
    return replace(job, blockers=updated, blocked_reason=blockers.summary(waiting[-1].dialog) if waiting else None)


def end(job: Job, request: Request, now: Instant) -> Job:
    return replace(
        job, detail=request.detail, ended_by=request.source, needs_person=None, report_sha256=request.report_sha256
    )


def complete(job: Job, request: Request, now: Instant) -> Job:
    by: Completer = "worker" if request.source == "worker" else "operator"
    ended = end(job, request, now)
    if request.name != "inferred_completed":
        return replace(ended, completed_by=by)
    excused = job.proof.excused and f"accepted without {', '.join(job.proof.excused)}, which failed"
    return replace(ended, completed_by="inferred", detail=excused or ended.detail)


def finalize(job: Job, request: Request, now: Instant) -> Job:
    if job.finalized:
        return job
    detail = f"all {job.max_iterations} iterations were used up"
    return replace(job, finalized=True, completed_by=None, ended_by=request.source, detail=detail)


def renew(job: Job, request: Request, now: Instant) -> Job:
    """Begin the next attempt."""
    assert request.binding is not None
    report = job.report_sha256 or request.report_sha256
    past = PastAttempt(job.attempt_id, job.iteration, job.status, job.binding.work_dir, report)
    return replace(
        _with_requirements(job, request),
        attempt_id=job.attempt_id + 1,
        iteration=job.iteration if job.active else request.iteration,
        summary=request.summary or job.summary,
        binding=request.binding,
        earlier=(*job.earlier, past),
        facts=Facts(),
        nudges=(),
        pause=Pause(),
        proof=request.proof or CheckRecord(),
        blockers=(),
        worker_seqs=(),
        activity_at=None,
        detail=None,
        blocked_reason=None,
        needs_person=None,
        completed_by=None,
        ended_by=None,
        report_sha256=None,
    )

"""The "needs" column of the transition table. Each guard returns why not, or None."""

from policy.instants import Instant
from policy.jobs import blockers
from policy.jobs.record import Job
from policy.jobs.requests import Refusal, Request


def nothing(job: Job, request: Request, now: Instant) -> Refusal | None:
    return None


def no_requirement(job: Job, request: Request, now: Instant) -> Refusal | None:
    if job.require:
        return Refusal("gate_required", "it was dispatched with --require, so only the gate completes it")
    return None


def gate_approval(job: Job, request: Request, now: Instant) -> Refusal | None:
    if request.approval is None or not request.approval.approved or request.expected_version != job.version:
        return Refusal("not_approved", "the gate has not approved this version of the job")
    return None


def reason(job: Job, request: Request, now: Instant) -> Refusal | None:
    return (
        None
        if (request.detail or "").strip()
        else Refusal("no_reason", "completing a job without the gate needs a reason")
    )


def dialog(job: Job, request: Request, now: Instant) -> Refusal | None:
    return None if request.dialog else Refusal("no_dialog", "the request names no dialog")


def approval_evidence(job: Job, request: Request, now: Instant) -> Refusal | None:
    if request.answer is None:
        return Refusal("no_evidence", "nothing shows that the dialog was answered")
    if request.answer.how == "already_answered" and request.source == "watcher":
        return Refusal("no_authority", "only a person or a lead agent can say that a dialog was answered")
    if blockers.clear(job.blockers, request.answer, now.wall) == job.blockers:
        return Refusal("no_blocker", "it has no unanswered dialog that this answer belongs to")
    return None


def _stopped(request: Request) -> Refusal | None:
    return None if request.stopped else Refusal("not_stopped", "its agent has not been seen to stop")


def _bound(request: Request) -> Refusal | None:
    return None if request.binding else Refusal("no_binding", "the next attempt has no pane")


def deadline_and_stop(job: Job, request: Request, now: Instant) -> Refusal | None:
    if job.deadline is None or now.since(job.deadline) < 0:
        return Refusal("deadline_not_passed", "its deadline has not passed")
    return _stopped(request)


def confirmed_stop(job: Job, request: Request, now: Instant) -> Refusal | None:
    return _stopped(request) or _bound(request)


def _repeats(job: Job) -> Refusal | None:
    if job.type == "direct":
        return Refusal("not_a_loop", "it was not dispatched with --type loop or discuss")
    return None


def iteration_refusal(job: Job, iteration: int | None) -> Refusal | None:
    if job.finalized:
        return Refusal("finalized", "it has been finalized")
    if iteration is None or iteration <= job.iteration:
        return Refusal("iteration_not_greater", f"it has had iteration {job.iteration}; the next must be greater")
    if job.max_iterations is not None and iteration > job.max_iterations:
        return Refusal("budget_spent", f"it may have at most {job.max_iterations} iterations")
    return None


def greater_iteration(job: Job, request: Request, now: Instant) -> Refusal | None:
    return _repeats(job) or iteration_refusal(job, request.iteration) or _bound(request)


def budget_spent(job: Job, request: Request, now: Instant) -> Refusal | None:
    if job.max_iterations is None:
        return _repeats(job) or Refusal("budget_left", "it has no --max-iterations to use up")
    if job.iteration < job.max_iterations:
        return Refusal("budget_left", f"it has used {job.iteration} of {job.max_iterations} iterations")
    return _repeats(job)

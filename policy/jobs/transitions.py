"""Every change of a job's status: one table, and the pure function that reads it. A missing row is a refusal."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from policy.instants import Instant
from policy.jobs import effects, guards
from policy.jobs.record import ACTIVE, TERMINAL, Job, Source, Status, in_plain_words
from policy.jobs.requests import Decision, Notice, Refusal, Request, RequestName

PENDING: tuple[Status, ...] = ("pending",)
RUNNING: tuple[Status, ...] = ("running",)
WORKER: tuple[Source, ...] = ("worker",)
WATCHER: tuple[Source, ...] = ("watcher",)
OPERATOR: tuple[Source, ...] = ("operator", "registry_cli")
WORKER_SEQS_KEPT = 64


class Row(Struct, frozen=True):
    before: tuple[Status, ...]
    request: RequestName
    by: tuple[Source, ...]
    needs: Callable[[Job, Request, Instant], Refusal | None]
    after: Status | None
    """None keeps the status."""
    effect: Callable[[Job, Request, Instant], Job]


# Any signed worker event implies `started`, so the worker's rows apply to a pending job too.
# fmt: off
TABLE = (
    Row(PENDING,  "started",             WORKER + WATCHER,   guards.nothing,           "running",   effects.start),
    Row(PENDING,  "claim",               WORKER + WATCHER,   guards.nothing,           "running",   effects.start),
    Row(RUNNING,  "started",             WORKER,             guards.nothing,           "running",   effects.nothing),
    Row(RUNNING,  "claim",               WORKER,             guards.nothing,           "running",   effects.nothing),
    Row(ACTIVE,   "progress",            WORKER,             guards.nothing,           "running",   effects.progress),
    Row(ACTIVE,   "permission_required", WORKER,             guards.dialog,            "running",   effects.block),
    Row(RUNNING,  "permission_required", WATCHER,            guards.dialog,            "running",   effects.block),
    Row(ACTIVE,   "completed",           WORKER,             guards.no_requirement,    "completed", effects.complete),
    Row(ACTIVE,   "error",               WORKER,             guards.nothing,           "error",     effects.end),
    Row(ACTIVE,   "cancelled",           WORKER + OPERATOR,  guards.nothing,           "cancelled", effects.end),
    Row(RUNNING,  "inferred_completed",  WATCHER + OPERATOR, guards.gate_approval,     "completed", effects.complete),
    Row(ACTIVE,   "deadline_timeout",    WATCHER,            guards.deadline_and_stop, "error",     effects.end),
    Row(TERMINAL, "redispatch",          OPERATOR,           guards.greater_iteration, "pending",   effects.renew),
    Row(TERMINAL, "finalize",            OPERATOR,           guards.budget_spent,      "error",     effects.finalize),
    Row(ACTIVE,   "observed",            WATCHER,            guards.nothing,           None,        effects.observe),
    Row(ACTIVE,   "completed",           OPERATOR,           guards.reason,            "completed", effects.complete),
    Row(ACTIVE,   "retry",               OPERATOR,           guards.confirmed_stop,    "pending",   effects.renew),
    Row(RUNNING,  "unblock",             WATCHER + OPERATOR, guards.approval_evidence, "running",   effects.unblock),
)
# fmt: on


def decide(job: Job, request: Request, now: Instant) -> Decision:
    """Check authority, then staleness, then the table."""
    if refusal := _without_authority(request) or _stale(job, request):
        return Decision("refused", job, refusal)
    if request.expected_version not in (None, job.version) or request.expected_status not in (None, job.status):
        return Decision("lost", job, Refusal("version_changed", "the job changed meanwhile"))
    rows = [row for row in TABLE if row.request == request.name and request.source in row.by]
    row = next((row for row in rows if job.status in row.before), None)
    if row is None:
        return _without_row(job, rows)
    if refusal := _replayed(job, request, row) or row.needs(job, request, now):
        return Decision("refused", job, refusal)
    changed = replace(row.effect(job, request, now), status=row.after or job.status)
    if changed == job:
        return Decision("ack", job)
    if request.worker_seq is not None:
        changed = replace(changed, worker_seqs=(*job.worker_seqs, request.worker_seq)[-WORKER_SEQS_KEPT:])
    changed = replace(changed, version=job.version + 1, updated_at=now.wall)
    return Decision("accepted", changed, notices=_notices(job, changed, request))


def _without_authority(request: Request) -> Refusal | None:
    if request.carries_status:
        return Refusal("status_in_payload", "a status is set only by a request, never by a field")
    rows = [row for row in TABLE if row.request == request.name]
    if not rows:
        return Refusal("unknown_request", "there is no such request")
    if not any(request.source in row.by for row in rows):
        return Refusal("no_authority", f"{in_plain_words(request.source)} may not request it")
    return None


def _stale(job: Job, request: Request) -> Refusal | None:
    if request.attempt_id != job.attempt_id:
        return Refusal("stale_attempt", f"it names attempt {request.attempt_id}, and the job is at {job.attempt_id}")
    if request.generation_replaced:
        return Refusal("stale_generation", "the agent that had this attempt was replaced before it was sent")
    return None


def _replayed(job: Job, request: Request, row: Row) -> Refusal | None:
    seq, seen = request.worker_seq, job.worker_seqs
    # A terminal that had been taken would have ended the attempt, so this one is news however old.
    if seq is None or row.after in TERMINAL:
        return None
    if seq in seen or (len(seen) == WORKER_SEQS_KEPT and seq < min(seen)):
        return Refusal("replayed", "this event has been received before")
    return None


def _without_row(job: Job, rows: list[Row]) -> Decision:
    if job.active:
        return Decision("refused", job, Refusal("not_allowed", f"the job is {job.status}"))
    if any(row.after == job.status for row in rows):
        return Decision("ack", job)
    return Decision("refused", job, Refusal("conflict", f"the job has already ended as {job.status}"))


def _notices(before: Job, after: Job, request: Request) -> tuple[Notice, ...]:
    notices = []
    if after.attempt_id != before.attempt_id:
        notices.append(Notice("retried" if before.active else "redispatched"))
    elif after.status != before.status or after.finalized != before.finalized:
        notices.append(Notice("started") if after.status == "running" else Notice(after.status, after.detail))
    if request.name == "permission_required" and after.blockers != before.blockers:
        notices.append(Notice("permission_required", after.blocked_reason))
    if len(after.nudges) > len(before.nudges):
        notices.append(Notice("nudged", after.nudges[-1].kind))
    if after.facts.deadline_noticed and not before.facts.deadline_noticed:
        notices.append(Notice("deadline_near", request.detail))
    need, earlier = after.needs_person, before.needs_person
    # A blocker has had its notice already.
    if need and need.cause != "blocked" and (earlier is None or earlier.cause != need.cause):
        notices.append(Notice("needs_person", f"{need.sentence} Next: {need.command}"))
    return tuple(notices)

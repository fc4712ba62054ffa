"""A worker's signed request, whichever way it travels."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, cast

import msgspec
from msgspec import Meta, Struct

from policy.jobs.blockers import WORKER_MARK
from policy.jobs.record import FORMAT, Job, why_format_is_too_new
from policy.jobs.requests import Decision, Refusal, Request, RequestName
from policy.panes.observations import Dialog
from shadow.journal import timestamp
from watcher.registry.engine import Engine
from watcher.registry.keys import sign, verify
from watcher.registry.workfolder import MAX_SMALL_BYTES, AttemptInfo
from watcher.text import one_line, printable

MAX_DETAIL_CHARS = 4000

WasReplaced = Callable[[Job, float], bool]
"""Whether the job's bound process had been replaced by this wall time. May raise Unreachable."""


class _Envelope(Struct, frozen=True):
    job_id: str
    attempt_id: Annotated[int, Meta(ge=1, le=2**31)]
    event: str
    seq: Annotated[int, Meta(ge=0, le=2**62)]
    timestamp: Annotated[datetime, Meta(tz=True)]
    format: int = FORMAT
    detail: str | None = None


def sign_event(attempt_info: AttemptInfo, key: bytes, event: str, detail: str | None, wall: float) -> bytes:
    fields: dict[str, object] = {
        "format": FORMAT,
        "job_id": attempt_info.job_id,
        "attempt_id": attempt_info.attempt_id,
        "event": printable(event),
        "seq": int(wall * 1e6),
        "timestamp": timestamp(wall),
        "detail": detail and printable(detail[:MAX_DETAIL_CHARS]),
    }
    return msgspec.json.encode({**fields, "signature": sign(key, fields)})


def open_event(engine: Engine, job: Job, data: bytes, was_replaced: WasReplaced) -> Request | Refusal:
    """The request in these bytes, if this job's worker signed them. Writes nothing."""
    if len(data) > MAX_SMALL_BYTES:
        return Refusal("oversized", f"an event may be {MAX_SMALL_BYTES >> 10} KB at most")
    try:
        fields = msgspec.json.decode(data.decode("utf-8-sig"), type=dict[str, Any])
        envelope = msgspec.convert(fields, _Envelope)
        signed = envelope.job_id == job.job_id and verify(engine.keys.attempt(job, envelope.attempt_id), fields)
        sent_at = envelope.timestamp.timestamp()
    except (ValueError, OverflowError, RecursionError) as error:
        return Refusal("malformed", f"it is not an event ({one_line(str(error))})")
    if not signed:
        return Refusal("bad_signature", "it is not signed with this attempt's key")
    if why := why_format_is_too_new(envelope.format, "it"):
        return Refusal("newer_format", why)
    detail = envelope.detail and printable(envelope.detail[:MAX_DETAIL_CHARS])
    asks = Dialog(f"worker-{envelope.seq}", "permission", detail or "reported by the agent", (), WORKER_MARK)
    return Request(
        cast(RequestName, envelope.event),  # The table refuses any other name.
        "worker",
        envelope.attempt_id,
        detail=detail,
        dialog=asks if envelope.event == "permission_required" else None,
        worker_seq=envelope.seq,
        generation_replaced=job.active and envelope.attempt_id == job.attempt_id and was_replaced(job, sent_at),
        carries_status="status" in fields,
    )


def apply_event(engine: Engine, job: Job, data: bytes, was_replaced: WasReplaced) -> Decision:
    request = open_event(engine, job, data, was_replaced)
    return reject(engine, job, request) if isinstance(request, Refusal) else engine.submit(job.job_id, request)


def reject(engine: Engine, job: Job, refusal: Refusal) -> Decision:
    """Audit what never became a request."""
    engine.audit.record("refused", job_id=job.job_id, outcome="refused", reason=refusal.reason, detail=refusal.sentence)
    return Decision("refused", job, refusal)

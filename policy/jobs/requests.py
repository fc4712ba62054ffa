"""What is asked of the engine, and what it answers."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from policy.jobs.blockers import Answer
from policy.jobs.check_records import CheckHistory, CheckRecord, Excuse, Repeat, Requirements
from policy.jobs.record import Binding, Escalation, Facts, Job, Pause, SentNudge, Source, Status
from policy.jobs.verdicts import Verdict
from policy.panes.observations import Dialog

RequestName = Literal[
    "started",
    "claim",
    "progress",
    "permission_required",
    "completed",
    "error",
    "cancelled",
    "inferred_completed",
    "deadline_timeout",
    "redispatch",
    "finalize",
    "observed",
    "retry",
    "unblock",
]
RefusalReason = Literal[
    "status_in_payload",
    "unknown_request",
    "no_authority",
    "stale_attempt",
    "stale_generation",
    "version_changed",
    "replayed",
    "not_allowed",
    "conflict",
    "gate_required",
    "not_approved",
    "no_reason",
    "no_dialog",
    "no_evidence",
    "no_blocker",
    "not_stopped",
    "no_binding",
    "deadline_not_passed",
    "not_a_loop",
    "finalized",
    "iteration_not_greater",
    "budget_spent",
    "budget_left",
    "oversized",
    "malformed",
    "bad_signature",
    "newer_format",
]


class Request(Struct, frozen=True):
    name: RequestName
    source: Source
    """From the channel and its key, never from a field of the message."""
    attempt_id: int
    expected_version: int | None = None
    expected_status: Status | None = None
    detail: str | None = None
    facts: Facts = Facts()
    need: Escalation | UnsetType | None = UNSET
    dialog: Dialog | None = None
    seen_at: float | None = None
    answer: Answer | None = None
    approval: Verdict | None = None
    """The gate's verdict on `expected_version`."""
    stopped: bool = False
    binding: Binding | None = None
    """Of the next attempt."""
    summary: str | None = None
    iteration: int | None = None
    report_sha256: str | None = None
    worker_seq: int | None = None
    generation_replaced: bool = False
    carries_status: bool = False
    proof: CheckRecord | None = None
    """Of the next attempt."""
    requirements: Requirements | None = None
    """From now on."""
    excuse: Excuse | UnsetType | None = UNSET
    """None takes it back."""
    check_history: CheckHistory | None = None
    repeat: Repeat | None = None
    """Asks the watcher for a round of checks."""
    nudge: SentNudge | None = None
    """A new one, or the latest once it is delivered."""
    pause: Pause | None = None


class Notice(Struct, frozen=True):
    event: str
    detail: str | None = None


class Refusal(Struct, frozen=True):
    reason: RefusalReason
    sentence: str


class Decision(Struct, frozen=True):
    outcome: Literal["accepted", "ack", "refused", "lost"]
    """`ack` changes nothing and is a success. `lost` is a failed compare-and-swap: read again and retry."""
    job: Job
    """The record as it stands afterwards."""
    refusal: Refusal | None = None
    notices: tuple[Notice, ...] = ()

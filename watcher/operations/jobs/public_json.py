"""A job as commands print it. Scripts rely on these fields, so the record can change and these cannot."""

from typing import Any

import msgspec
from msgspec import Struct, field

from policy.instants import Instant
from policy.jobs.blockers import Blocker
from policy.jobs.record import Completer, Escalation, Job, JobType, Notification, NudgeKind, Source, Status, VoidCause
from policy.panes.identity import Generation, Session


class PrintedCapabilities(Struct, frozen=True):
    records_prompts: bool
    records_decisions: bool
    decision_lag_seconds: float
    ack_seconds: float
    shared_daemon: bool
    session_env: str | None


class PrintedBinding(Struct, frozen=True):
    address: str
    pane: str
    agent: str
    cwd: str
    work_dir: str
    generation: Generation
    session: Session
    nonce: str
    dispatched: Instant
    capabilities: PrintedCapabilities = field(name="traits")


class PrintedVoid(Struct, frozen=True):
    seal: str
    cause: VoidCause


class PrintedFacts(Struct, frozen=True, omit_defaults=True):
    pasted: bool = False
    entered_at: float | None = None
    ack_at: float | None = None
    anchor_at: float | None = None
    session: Session | None = None
    void: PrintedVoid | None = None
    settled: bool = False
    deadline_noticed: bool = False
    interrupts: int = 0
    interrupted: Instant | None = None


class PrintedAttempt(Struct, frozen=True):
    attempt_id: int
    iteration: int
    status: Status
    work_dir: str
    report_sha256: str | None


class PrintedNudge(Struct, frozen=True):
    kind: NudgeKind
    at: float


class PrintedJob(Struct, frozen=True):
    format: int
    job_id: str
    attempt_id: int
    status: Status
    version: int
    summary: str
    type: JobType
    iteration: int
    max_iterations: int | None
    finalized: bool
    require: tuple[str, ...]
    without: tuple[str, ...]
    excused: tuple[str, ...]
    allow_background: bool
    timeout_seconds: float | None
    created_at: float
    updated_at: float
    activity_at: float | None
    detail: str | None
    blocked_reason: str | None
    needs_person: Escalation | None
    completed_by: Completer | None
    ended_by: Source | None
    report_sha256: str | None
    binding: PrintedBinding
    facts: PrintedFacts
    blockers: tuple[Blocker, ...]
    worker_seqs: tuple[int, ...]
    earlier: tuple[PrintedAttempt, ...]
    seq: int
    pending_notification: Notification | None
    queued_notifications: tuple[Notification, ...]
    pane: str
    agent: str
    work_dir: str
    deadline_at: float | None
    mend: int
    unattended: bool
    mends: tuple[PrintedNudge, ...]
    task_id: str | None

    def with_fields(self, **more: object) -> dict[str, Any]:
        """For a command that adds its own outcome."""
        return {**msgspec.to_builtins(self), **more}


def printed(job: Job) -> PrintedJob:
    binding = job.binding
    shortcuts = {"pane": binding.pane, "agent": binding.agent, "work_dir": binding.work_dir}
    derived = {"deadline_at": job.deadline and job.deadline.wall, "excused": job.proof.excused}
    renamed = {"mend": job.max_nudges, "mends": job.nudges}
    fields = msgspec.structs.asdict(job) | shortcuts | derived | renamed
    return msgspec.convert(fields, PrintedJob, from_attributes=True)

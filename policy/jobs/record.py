"""The job record: everything that must survive a restart."""

from typing import Literal

from msgspec import Struct, field

from policy.actions import Action
from policy.instants import Instant
from policy.jobs.blockers import Blocker
from policy.jobs.check_records import CheckRecord
from policy.panes.identity import Generation, Session
from policy.panes.observations import TurnFailure
from policy.reasons import Cause, Reason

FORMAT = 1


def why_format_is_too_new(found: object, subject: object) -> str | None:
    """Every stored file names its format. A newer one is refused by name, and never rewritten."""
    if isinstance(found, int) and found > FORMAT:
        return f"{subject} has format {found}, and this release reads {FORMAT}. Upgrade panewatch."
    return None


Status = Literal["pending", "running", "completed", "error", "cancelled"]
ACTIVE: tuple[Status, ...] = ("pending", "running")
TERMINAL: tuple[Status, ...] = ("completed", "error", "cancelled")
JobType = Literal["direct", "loop", "discuss"]
Source = Literal["worker", "watcher", "operator", "registry_cli"]
VoidCause = TurnFailure | Literal["new_prompt"]
Completer = Literal["worker", "operator", "inferred"]


def in_plain_words(source: Source | None) -> str:
    return "the agent" if source == "worker" else "the watcher" if source == "watcher" else "a person or a lead agent"


class AgentCapabilities(Struct, frozen=True):
    """What the bound agent can tell of itself."""

    records_prompts: bool = False
    records_decisions: bool = False
    decision_lag_seconds: float = 2.0
    ack_seconds: float = 5.0
    shared_daemon: bool = False
    session_env: str | None = None
    """The variable that holds the bound session id in the commands that the agent runs."""
    resumes: bool = False
    """It can be started again on the same session."""
    session_pid: int | None = None
    """The process that runs the session, if the pane's only shows it."""


class Binding(Struct, frozen=True, kw_only=True):
    """Where an attempt runs, fixed at dispatch."""

    address: str
    """The multiplexer server, as `<backend>:<socket path>`."""
    pane: str
    agent: str
    cwd: str
    work_dir: str
    generation: Generation
    session: Session
    nonce: str
    dispatched: Instant
    capabilities: AgentCapabilities = field(default=AgentCapabilities(), name="traits")


class SealInvalidation(Struct, frozen=True, omit_defaults=True):
    seal: str
    cause: VoidCause
    reopened: bool = False
    """By a follow-up of this job's own, so the attempt is under way again."""


class Facts(Struct, frozen=True, omit_defaults=True):
    """What has been observed of an attempt. Times are wall times. In a request, a default means "no news"."""

    pasted: bool = False
    """The whole prompt reached the input box. Before that, a person could send our bare nonce by mistake."""
    entered_at: float | None = None
    ack_at: float | None = None
    anchor_at: float | None = None
    session: Session | None = None
    """Bound at the ack, for an agent that names its session only with the first prompt."""
    void: SealInvalidation | None = None
    settled: bool = False
    """Sealed, and then seen idle or gone: whatever the pane does afterwards is not ours to interrupt."""
    deadline_noticed: bool = False
    interrupts: int = 0
    interrupted: Instant | None = None
    rested: bool = False
    """Seen at rest after its work began. With no record to ask, whatever work follows may be a person's."""
    follow_ups: int = 0
    """Counts up with each later turn that is this job's own, and so makes `settled` and `rested` start afresh."""
    approved: bool = False
    """The gate has approved this attempt at some time, so no advice may have it done again."""
    touched: bool = False
    """A person has had a hand in the latest turn, as far as no record shows that. It starts afresh like `rested`."""
    followed_at: float | None = None
    """When the latest follow-up was typed."""

    def voids(self, seal: str | None) -> bool:
        return self.void is not None and self.void.seal == seal


NudgeKind = Literal["unsealed", "check_failed", "tests_changed", "shell_left", "api_error", "usage_limit"]


class SentNudge(Struct, frozen=True):
    """A nudge. It is written down before any key, so a crash can lose one but never double it."""

    kind: NudgeKind
    at: float
    turn: int
    """What `Facts.follow_ups` is once it has been sent."""
    delivered: bool = False


class Pause(Struct, frozen=True, omit_defaults=True):
    """The time that an attempt has spent waiting out usage limits, for which its deadline stands still."""

    seconds: float = 0.0
    since: Instant | None = None
    """Set while it waits. That wait is not yet in `seconds`."""

    def total(self, now: Instant) -> float:
        return self.seconds + (max(now.since(self.since), 0) if self.since else 0)


class Escalation(Struct, frozen=True):
    """Why waiting cannot help a job, and what can."""

    cause: Cause
    sentence: str
    command: str
    """`action`, as a command line."""
    action: Action | None = None
    """None only in a record of release 0.1."""
    hold: Reason | None = None
    """What holds the job of an idle agent."""

    @classmethod
    def of(cls, cause: Cause, sentence: str, action: Action, hold: Reason | None = None) -> "Escalation":
        return cls(cause, sentence, action.command, action, hold)


class Notification(Struct, frozen=True, kw_only=True):
    event: str
    timestamp: str
    seq: int
    signature: str
    attempt_id: int
    pane: str
    host: str
    detail: str | None = None


class PastAttempt(Struct, frozen=True):
    attempt_id: int
    iteration: int
    status: Status
    work_dir: str
    report_sha256: str | None


class Job(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    job_id: str
    attempt_id: int = 1
    status: Status = "pending"
    version: int = 1
    summary: str = ""
    """The start of the prompt."""
    type: JobType = "direct"
    iteration: int = 1
    max_iterations: int | None = None
    finalized: bool = False
    require: tuple[str, ...] = ()
    of_project: tuple[str, ...] = ()
    """Those of `require` that only the project's file asks for."""
    without: tuple[str, ...] = ()
    """What the operator left out of the project's list with `--without`."""
    allow_background: bool = False
    timeout_seconds: float | None = None
    created_at: float
    updated_at: float
    activity_at: float | None = None
    detail: str | None = None
    blocked_reason: str | None = None
    needs_person: Escalation | None = None
    completed_by: Completer | None = None
    ended_by: Source | None = None
    report_sha256: str | None = None
    """Names the registry's copy of the report, once the attempt has ended."""
    binding: Binding
    facts: Facts = Facts()
    blockers: tuple[Blocker, ...] = ()
    worker_seqs: tuple[int, ...] = ()
    """The latest worker events taken, so that a replayed one changes nothing."""
    earlier: tuple[PastAttempt, ...] = ()
    seq: int = 0
    pending_notification: Notification | None = None
    queued_notifications: tuple[Notification, ...] = ()
    proof: CheckRecord = CheckRecord()
    max_nudges: int = field(default=0, name="mend")
    """How many nudges the watcher may give an attempt, besides those after API errors and usage limits."""
    unattended: bool = False
    nudges: tuple[SentNudge, ...] = field(default=(), name="mends")
    pause: Pause = Pause()
    task_id: str | None = None
    set_aside_from: int | None = None
    """The `seq` of the oldest unsent notification, if it is one of those that no longer fitted in here."""

    @property
    def active(self) -> bool:
        return self.status in ACTIVE

    @property
    def session(self) -> Session:
        return self.facts.session or self.binding.session

    @property
    def was_approved(self) -> bool:
        need = self.needs_person
        return self.facts.approved or (need is not None and need.cause in ("awaits_accept", "cannot_commit"))

    @property
    def deadline(self) -> Instant | None:
        """None also while it stands still."""
        if self.timeout_seconds is None or self.pause.since:
            return None
        return self.binding.dispatched.after(self.timeout_seconds + self.pause.seconds)

    @property
    def unsent(self) -> tuple[Notification, ...]:
        return (self.pending_notification, *self.queued_notifications) if self.pending_notification else ()


def merge_facts(known: Facts, news: Facts) -> Facts:
    """Facts only accumulate: the first ack, anchor and session stand."""
    follow_ups = max(known.follow_ups, news.follow_ups)
    current = [facts for facts in (known, news) if facts.follow_ups == follow_ups]
    return Facts(
        pasted=known.pasted or news.pasted,
        entered_at=known.entered_at or news.entered_at,
        ack_at=known.ack_at or news.ack_at,
        anchor_at=known.anchor_at or news.anchor_at,
        session=known.session or news.session,
        void=news.void or known.void,
        settled=any(facts.settled for facts in current),
        rested=any(facts.rested for facts in current),
        follow_ups=follow_ups,
        touched=any(facts.touched for facts in current),
        followed_at=next((facts.followed_at for facts in current if facts.followed_at), None),
        approved=known.approved or news.approved,
        deadline_noticed=known.deadline_noticed or news.deadline_noticed,
        interrupts=max(known.interrupts, news.interrupts),
        interrupted=news.interrupted or known.interrupted,
    )

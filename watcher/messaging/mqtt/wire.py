"""What a watcher tells the broker. Whatever can hold text from a screen or a prompt stays out unless it is shared."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from policy.actions import Action
from policy.attention import attention_list
from policy.jobs import blockers
from policy.jobs.record import FORMAT, Escalation, Job
from policy.panes.last_turn import CheckState, LastTurn
from policy.panes.observations import Dialog, TurnFailure
from policy.queue.tasks import TaskState
from policy.recovery.escalation import dialog_waits
from watcher.registry.keys import sign, verify
from watcher.registry.state import PaneRow, Snapshot
from watcher.turn_text import closing_words

_WORDS_CHARS = 300
MAX_MESSAGE_BYTES = 4 << 20
_TEXTLESS_FIELDS = {
    *("format", "job_id", "attempt_id", "event", "seq", "timestamp"),
    *("pane", "agent", "location", "during_job", "dialog_id", "kind", "task_id"),
}


class Turn(Struct, frozen=True):
    ended_at: int
    setback: TurnFailure | None
    resets_at: int | None
    last_words: str | None
    unread: bool
    check: CheckState | None


class SummaryPane(Struct, frozen=True):
    pane: str
    location: str
    agent: str | None
    state: str
    background: bool
    job_id: str | None
    since: int | None
    """By its host's clock. No signed field is a float, which languages write in different ways."""
    window: str | None = None
    cwd: str | None = None
    branch: str | None = None
    turn: Turn | None = None


class ActiveJob(Struct, frozen=True):
    job_id: str
    attempt_id: int
    status: str
    pane: str
    holds: tuple[str, ...]
    summary: str | None


class Need(Struct, frozen=True):
    pane: str
    job_id: str | None
    cause: str
    text: str | None
    look: str
    """The command that shows what is the matter."""
    act: str | None


class Sight(Struct, frozen=True):
    """What one watcher sees."""

    blind: bool
    panes: tuple[SummaryPane, ...]
    jobs: tuple[ActiveJob, ...]
    needs: tuple[Need, ...]
    tasks: dict[TaskState, int] | None = None
    """Of the latest batch."""


class Signed(Struct, frozen=True, kw_only=True):
    format: Annotated[int, Meta(le=FORMAT)] = FORMAT
    host: str
    timestamp: Annotated[datetime, Meta(tz=True)]


class Event(Signed, frozen=True, kw_only=True):
    event: str
    job_id: str | None
    seq: int


class Summary(Signed, frozen=True, kw_only=True):
    event: Literal["summary"]
    watcher_id: str
    connection: str
    """Ties a will to the summaries that it ends."""
    seq: int
    ssh: str
    command: tuple[str, ...]
    """`panewatch` on that host, with its global options."""
    sight: Sight


class Will(Signed, frozen=True, kw_only=True):
    event: Literal["lost", "stopped"]
    watcher_id: str
    connection: str


Kind = TypeVar("Kind", bound=Signed)


def signed(key: bytes, fields: Mapping[str, object]) -> bytes:
    return msgspec.json.encode({**fields, "signature": sign(key, fields)})


def verified(keys: Iterable[bytes], data: bytes, kind: type[Kind]) -> tuple[Kind, dict[str, Any]]:
    """Raises ValueError, with a few words on why."""
    if len(data) > MAX_MESSAGE_BYTES:
        raise ValueError("it is too large")
    try:
        fields = msgspec.json.decode(data, type=dict[str, Any])
        signed = any(verify(key, fields) for key in keys)
    except (ValueError, RecursionError) as error:
        raise ValueError("it is malformed") from error
    if not signed:
        raise ValueError("no key on this machine verifies it")
    try:
        return msgspec.convert(fields, kind), fields
    except msgspec.ValidationError as error:
        raise ValueError("it is not in a format that this release reads") from error


def outgoing(event: Mapping[str, object], host: str, share_text: bool) -> dict[str, object]:
    """A line of the local channel as it leaves the machine. It is signed anew, so a signature gives no text away."""
    kept = {name: value for name, value in event.items() if share_text or name in _TEXTLESS_FIELDS}
    return {"detail": None, **kept, "host": host}


def sight(snapshot: Snapshot, jobs: Iterable[Job], share_text: bool) -> Sight:
    active = [job for job in jobs if job.active]
    items = attention_list(snapshot.panes, active, queue=snapshot.queue)
    need_of, asking = {item.id: item.need for item in items}, {item.pane for item in items if item.kind == "blocked"}
    needs = [_job_need(job, need, snapshot, share_text) for job in active if (need := need_of.get(job.job_id))]
    if any(item.kind == "queue" for item in items):
        needs.append(Need("queue", None, "cannot_start", None, Action("list_tasks").command, None))
    needs += [_pane_need(row, row.dialog, share_text) for row in snapshot.panes if row.pane in asking and row.dialog]
    return Sight(
        tasks=snapshot.queue.counts if snapshot.queue else None,
        blind=snapshot.trouble is not None,
        panes=tuple(_pane(row, share_text) for row in snapshot.panes),
        jobs=tuple(_active_job(job, snapshot, share_text) for job in active),
        needs=tuple(needs),
    )


def _pane(row: PaneRow, share_text: bool) -> SummaryPane:
    since = None if row.since is None else int(row.since)
    place, turn = (row.window, row.cwd, row.branch), _turn(row.turn, share_text) if row.turn else None
    return SummaryPane(row.pane, row.location, row.agent, row.state, row.background, row.job_id, since, *place, turn)


def _turn(turn: LastTurn, share_text: bool) -> Turn:
    words = closing_words(turn.last_words, _WORDS_CHARS) if share_text and turn.last_words else None
    resets_at = None if turn.resets_at is None else int(turn.resets_at)
    return Turn(int(turn.ended_at), turn.setback, resets_at, words, turn.unread, turn.check)


def _active_job(job: Job, snapshot: Snapshot, share_text: bool) -> ActiveJob:
    state = snapshot.jobs.get(job.job_id)
    holds = tuple(finding.reason for finding in state.verdict.holds.values()) if state else ("not_judged",)
    summary = job.summary if share_text else None
    return ActiveJob(job.job_id, job.attempt_id, job.status, job.binding.pane, holds, summary)


def _job_need(job: Job, need: Escalation, snapshot: Snapshot, share_text: bool) -> Need:
    words = next((row.turn.last_words for row in snapshot.panes if row.job_id == job.job_id and row.turn), None)
    said = f"The agent said: “{closing_words(words, _WORDS_CHARS)}” " if words else ""
    text = said + need.sentence if share_text else None
    # The remedy for a held job can quote a check's output.
    act = need.command if share_text or need.cause not in ("idle_but_held", "mends_spent") else None
    return Need(job.binding.pane, job.job_id, need.cause, text, f"panewatch explain {job.job_id}", act)


def _pane_need(row: PaneRow, dialog: Dialog, share_text: bool) -> Need:
    text = blockers.summary(dialog) if share_text else None
    return Need(row.pane, row.job_id, "blocked", text, "panewatch panes", dialog_waits(row.pane, dialog).command)

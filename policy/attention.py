"""The one list of what needs a person. Each front end only shows it."""

from collections.abc import Iterable, Mapping
from math import inf
from shlex import quote
from typing import Literal, Protocol

from msgspec import Struct

from policy.actions import Action
from policy.failure_text import gist
from policy.jobs.record import Escalation, Job
from policy.jobs.unopened import Unopened
from policy.panes.last_turn import LastTurn
from policy.panes.observations import Dialog, PaneState
from policy.queue.scheduling import QueueState
from policy.queue.tasks import TaskState
from policy.reasons import Cause

Kind = Literal["task", "job", "queue", "blocked", "failed", "error", "paused", "exited", "check_failed", "unread"]
"""In the order of a list that is grouped by kind."""


class ListedPane(Protocol):
    @property
    def pane(self) -> str: ...
    @property
    def job_id(self) -> str | None: ...
    @property
    def state(self) -> PaneState: ...
    @property
    def since(self) -> float | None: ...
    @property
    def dialog(self) -> Dialog | None: ...
    @property
    def turn(self) -> LastTurn | None: ...


class ListedTask(Protocol):
    @property
    def task_id(self) -> str: ...
    @property
    def label(self) -> str: ...
    @property
    def state(self) -> TaskState: ...
    @property
    def reason(self) -> str | None: ...
    @property
    def ended_at(self) -> float | None: ...
    @property
    def needs_person(self) -> Escalation | None: ...


class AttentionItem(Struct, frozen=True):
    kind: Kind
    id: str
    """Of the job, the task or the pane."""
    pane: str | None = None
    """None for a task, the queue, and a job whose pane is gone or on another server."""
    since: float | None = None
    need: Escalation | None = None
    count: int = 1
    """More for an entry that stands for several, where only their number is known."""

    @property
    def waits(self) -> bool:
        """Work stands still until a person acts."""
        return self.kind in ("task", "job", "queue", "blocked")

    @property
    def needs_you(self) -> bool:
        """Otherwise it is only a turn to read."""
        return self.kind not in ("check_failed", "unread")


def attention_list(
    panes: Iterable[ListedPane] = (),
    jobs: Iterable[Job] = (),
    judged: Mapping[str, Escalation | None] | None = None,
    tasks: Iterable[ListedTask] = (),
    queue: QueueState | None = None,
    unopened: Iterable[Unopened] = (),
    paused: bool = False,
) -> list[AttentionItem]:
    """Waiting panes, longest first; jobs with no pane; tasks; what went wrong; then ended turns. Each comes once.

    `judged` is the watcher's word on each job, which is newer than its record. `queue` can stand in for `tasks`,
    and for `paused`, which is whether the queue is.
    """
    latest = {job.job_id: job.needs_person for job in jobs if job.active} | dict(judged or {})
    needs = {job_id: need for job_id, need in latest.items() if need}
    told, items = {(need.cause, need.command) for need in needs.values()}, []
    listed = {row.pane: row for row in panes}
    for row in listed.values():
        if row.job_id in needs:
            items.append(AttentionItem("job", row.job_id, row.pane, row.since, needs.pop(row.job_id)))
        elif asks(row):
            items.append(AttentionItem("blocked", row.pane, row.pane, row.since))
        elif row.turn and (row.turn.unread or row.turn.check == "failed"):
            kind: Kind = "check_failed" if row.turn.check == "failed" else "unread"
            items.append(AttentionItem(kind, row.pane, row.pane, row.turn.ended_at))
    items += [AttentionItem("job", job_id, need=need) for job_id, need in needs.items()]
    for task in tasks:
        if (need := task.needs_person) and (need.cause, need.command) not in told:
            items.append(AttentionItem("task", task.task_id, need=need))
        elif task.state == "failed":
            need = _to_open("task_failed", f"Task {task.label} failed: {gist(task.reason or '')}", task.task_id)
            items.append(AttentionItem("failed", task.task_id, None, task.ended_at, need))
    items += [AttentionItem("queue", "queue")] * (queue.needs if queue else 0)
    if queue and queue.failed:
        items.append(AttentionItem("failed", "queue", count=queue.failed))
    for one in unopened:
        need = _to_open("job_error" if one.kind == "error" else "agent_exited", one.sentence, one.id)
        items.append(AttentionItem(one.kind, one.id, one.id if one.id in listed else None, one.at, need))
    if paused or (queue and queue.paused):
        need = Escalation.of("queue_paused", "The queue is paused, so no task starts.", Action("resume_queue"))
        items.append(AttentionItem("paused", "queue", need=need))
    # A pane with no time is newer than the watcher's last look.
    return sorted(items, key=lambda item: (not item.waits, not item.needs_you, item.since or inf))


def _to_open(cause: Cause, sentence: str, id_: str) -> Escalation:
    return Escalation.of(cause, sentence, Action("explain", quote(id_)))


def asks(row: ListedPane) -> bool:
    """A menu that the user opened asks nothing."""
    return row.state == "blocked" and (row.dialog is None or row.dialog.asks)

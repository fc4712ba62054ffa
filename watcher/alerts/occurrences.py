"""One alert per occurrence, though one occurrence can raise several events, and an event can come twice."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from msgspec import Struct, field

from policy.jobs.blockers import WORKER_MARK, unresolved
from policy.jobs.record import FORMAT, TERMINAL, Job, Notification
from shadow.journal import timestamp
from watcher.alerts.alert import Alert, about_job, about_need, about_pane, about_queue
from watcher.registry.state import PaneRow, Snapshot

JOBS_REMEMBERED = 1000
SAME_DIALOG_SECONDS = 10.0
"""A worker can report a dialog just before it is drawn."""
SETTLE_SECONDS = 2.0
"""Beyond the idle window: by then a turn's end has been announced, and an answer recorded."""


class Memory(Struct):
    """What a restarted watcher must know, so as not to say it again."""

    format: int = FORMAT
    seqs: dict[str, int] = field(default_factory=dict)
    """The last notification of each job that was dealt with. The latest job comes last."""
    dialogs: dict[str, str | None] = field(default_factory=dict)
    """By pane, the id of the dialog that it waits on; None for one that cannot be read."""
    job_turns: set[str] = field(default_factory=set)
    """Panes whose present turn is a job's, so that the job speaks for its end."""
    unanswered: dict[str, str] = field(default_factory=dict)
    """By job, the last dialog that was reported as gone with no recorded answer."""


class Occurrences:
    """Within a tick: the jobs' notifications, then the panes' events, then `settle`."""

    def __init__(self, memory: Memory, address: str) -> None:
        self.memory, self._address = memory, address
        self._reported: dict[str, datetime] = {}
        """By pane, when its worker last asked for permission with no dialog in sight."""
        self._ended: set[str] = set()
        """Panes that have been idle since a turn's end, so that no other end is to come."""

    def of_job(self, job: Job) -> list[Alert]:
        # With the creation time, since an id can be used again after `prune`.
        seqs, key = self.memory.seqs, f"{job.job_id}@{job.created_at}"
        news = [notification for notification in job.unsent if notification.seq > seqs.get(key, 0)]
        if not news:
            return []
        seqs.pop(key, None)
        seqs[key] = news[-1].seq
        if len(seqs) > JOBS_REMEMBERED:
            del seqs[next(iter(seqs))]
        if job.binding.address == self._address:
            self.memory.job_turns.add(job.binding.pane)
        # In a backlog, only the last of a kind can still be true.
        latest = {notification.event: notification for notification in news}
        alerts = (self._of_notification(job, one) for one in latest.values() if one.attempt_id == job.attempt_id)
        return [alert for alert in alerts if alert]

    def _of_notification(self, job: Job, notification: Notification) -> Alert | None:
        event = notification.event
        # A task speaks for its job's end, and for the deadline, whose own end needs nobody.
        if job.task_id and event in (*TERMINAL, "deadline_near"):
            return None
        if event in TERMINAL:
            accepted = job.completed_by == "inferred" and job.ended_by != "watcher"
            return None if accepted or job.ended_by == "operator" else about_job(job, event, notification)
        if not job.active:
            return None
        if event == "needs_person" and job.needs_person:
            return about_need(job, job.needs_person, notification.timestamp)
        if event == "permission_required" and self._no_pane_event_tells(job):
            if job.binding.address == self._address:
                self._reported[job.binding.pane] = datetime.fromisoformat(notification.timestamp)
            return about_job(job, "blocked", notification)
        return about_job(job, event, notification) if event == "deadline_near" else None

    def _no_pane_event_tells(self, job: Job) -> bool:
        waiting = unresolved(job.blockers)
        if not waiting or job.binding.address != self._address:
            return bool(waiting)
        return all(one.dialog.mark == WORKER_MARK for one in waiting) and job.binding.pane not in self.memory.dialogs

    def of_pane(self, event: Mapping[str, Any]) -> Alert | None:
        if "task_id" in event:
            return about_queue(event)
        is_news = {"blocked": self._is_new_dialog, "turn_ended": self._is_no_jobs_turn}.get(event["event"])
        return about_pane(event) if is_news and is_news(event["pane"], event) else None

    def _is_new_dialog(self, pane: str, event: Mapping[str, Any]) -> bool:
        told = (pane, event["dialog_id"]) in self.memory.dialogs.items()
        self.memory.dialogs[pane] = event["dialog_id"]
        if reported := self._reported.pop(pane, None):
            told |= (datetime.fromisoformat(event["timestamp"]) - reported).total_seconds() < SAME_DIALOG_SECONDS
        return not told

    def _is_no_jobs_turn(self, pane: str, event: Mapping[str, Any]) -> bool:
        self._ended.add(pane)
        return not event["during_job"] and pane not in self.memory.job_turns

    def of_unanswered(self, job: Job, wall: float) -> Alert | None:
        """Whoever answered the dialog by hand believes that the job goes on. No notification says otherwise."""
        waiting = unresolved(job.blockers)
        if not waiting or not job.needs_person or self.memory.unanswered.get(job.job_id) == waiting[-1].dialog.id:
            return None
        self.memory.unanswered[job.job_id] = waiting[-1].dialog.id
        return None if waiting[-1].dialog.mark == WORKER_MARK else about_need(job, job.needs_person, timestamp(wall))

    def settle(self, snapshot: Snapshot) -> None:
        """Forget what is over. The panes must have been seen."""
        memory = self.memory
        # A dialog's id changes as it is drawn, and a restarted watcher announces the latest.
        memory.dialogs = {
            row.pane: row.dialog.id if row.dialog else memory.dialogs[row.pane]
            for row in snapshot.panes
            if row.pane in memory.dialogs and row.state in ("blocked", "unknown")
        }
        self._ended &= {row.pane for row in snapshot.panes if row.state == "idle"}
        self._reported = {row.pane: self._reported[row.pane] for row in snapshot.panes if row.pane in self._reported}
        owed = memory.job_turns - self._ended
        memory.job_turns = {
            row.pane for row in snapshot.panes if row.job_id or (row.pane in owed and not at_rest(row, snapshot))
        }
        memory.unanswered = {job_id: told for job_id, told in memory.unanswered.items() if job_id in snapshot.jobs}


def at_rest(row: PaneRow, snapshot: Snapshot) -> bool:
    lasted = snapshot.written.wall - (row.since or 0)
    return row.state == "exited" or (row.state == "idle" and lasted > snapshot.timing.idle_seconds + SETTLE_SECONDS)

"""The queue of signed notifications inside a job's record, and the events that have no record."""

import os

from msgspec.structs import asdict, replace

from policy.jobs.record import FORMAT, Job, Notification
from policy.jobs.requests import Notice
from shadow.journal import timestamp
from watcher.registry.keys import sign


def host_name() -> str:
    return os.environ.get("MAM_HOST") or os.uname().nodename


def envelope(job_id: str, notification: Notification) -> dict[str, object]:
    return {"format": FORMAT, "job_id": job_id, **asdict(notification)}


def queue(job: Job, notices: tuple[Notice, ...], key: bytes, timestamp: str) -> Job:
    """New ones go behind whatever is unsent."""
    unsent = list(job.unsent)
    for seq, notice in enumerate(notices, job.seq + 1):
        unsigned = Notification(
            event=notice.event,
            timestamp=timestamp,
            seq=seq,
            signature="",
            attempt_id=job.attempt_id,
            pane=job.binding.pane,
            host=host_name(),
            detail=notice.detail,
        )
        unsent.append(replace(unsigned, signature=sign(key, envelope(job.job_id, unsigned))))
    return _with_unsent(replace(job, seq=job.seq + len(notices)), unsent)


def without_sent(job: Job, through_seq: int) -> Job:
    return _with_unsent(job, [notification for notification in job.unsent if notification.seq > through_seq])


def _with_unsent(job: Job, unsent: list[Notification]) -> Job:
    return replace(job, pending_notification=unsent[0] if unsent else None, queued_notifications=tuple(unsent[1:]))


class JoblessEvents:
    """A pane's or a task's. They have one count between them, since the same `seq` means a duplicate."""

    def __init__(self) -> None:
        self._seq = 0

    def make(self, event: str, wall: float, pane: str | None, detail: str | None, **more: object) -> dict[str, object]:
        # Microseconds, so that a restarted watcher does not use a number twice.
        self._seq = max(self._seq + 1, int(wall * 1e6))
        head = {"format": FORMAT, "job_id": None, "attempt_id": None, "event": event, "seq": self._seq}
        return {
            **head,
            "timestamp": timestamp(wall),
            "pane": pane,
            "host": host_name(),
            "detail": detail,
            **more,
        }

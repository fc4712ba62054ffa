"""The queue of signed notifications inside a job's record."""

import os

from msgspec.structs import asdict, replace

from policy.jobs import FORMAT, Job, Notification
from policy.requests import Notice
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

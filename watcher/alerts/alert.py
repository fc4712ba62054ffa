"""What an alert says. Only `detail` may hold text from a screen, a worker or a report."""

from collections.abc import Mapping
from typing import Any, get_args

from msgspec import Struct
from msgspec.structs import replace

from policy.jobs.record import FORMAT, Escalation, Job, Notification
from policy.panes.last_turn import CheckState
from policy.reasons import SealHold
from watcher.config.web import page_link
from watcher.registry.notifications import host_name
from watcher.registry.state import PaneRow
from watcher.text import one_line
from watcher.turn_text import closing_words, reset_time

_ASKS = {
    "permission": "asks for permission",
    "question": "asks a question",
    "plan": "has a plan to review",
    "trust": "asks whether to trust its folder",
}
_TURN_ENDS = {
    "error": "stopped on an error",
    "usage_limit": "hit its usage limit",
    "interrupted": "was interrupted",
    "denied": "stopped after a denial",
}
_CHECKED = {"passed": "; its checks passed", "failed": "; a check failed"}
_WORDS_CHARS = 300
_JOB_NEWS = {
    "completed": ("completed", "result"),
    "error": ("ended in an error", "show"),
    "cancelled": ("was cancelled", "show"),
    "deadline_near": ("is near its deadline", "explain"),
    "blocked": ("waits for permission", "explain"),
}
_NEEDS = {
    "awaits_accept": "passed the gate, and waits to be accepted",
    "agent_exited": "lost its agent",
    "attribution_broken": "is no longer in the session that took it",
    "unconfirmed_dispatch": "may not have reached its agent",
    "unconfirmed_stop": "is past its deadline, and may still run",
    "long_unknown": "has an agent whose state cannot be read",
    "idle_but_held": "is held, though its agent is idle",
    "blocked": "is held by a dialog with no recorded answer",
    "cannot_commit": "passed the gate, but cannot be completed",
    "mends_spent": "has had all its nudges",
    "tests_changed": "changed what a test expects",
    "cannot_check": "cannot be checked, through no fault of its agent",
    "nudge_undelivered": "may not have received its nudge",
    "pane_in_use": "cannot be nudged while its pane is in use",
    "long_limit": "is held by a usage limit that does not lift in time",
}
_HOLDS = {
    **dict.fromkeys(get_args(SealHold), "no report is sealed"),
    "turn_error": "its turn ended in an error",
    "turn_usage_limit": "it hit a usage limit",
    "turn_interrupted": "its turn was interrupted",
    "turn_denied": "it stopped after a denial",
    "background_shell": "a shell is left running",
    "check_failed": "a check fails",
    "tree_changing": "its files keep changing",
    "tree_unreadable": "its work tree cannot be read",
    "git_unfinished": "its git work is half done",
}
_QUEUE_EVENTS = {"task_failed": "error", "task_needs_person": "needs_person", "queue_dry": "queue_dry"}


class Alert(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    event: str
    title: str
    next: str
    """The command that a person would run now."""
    host: str
    timestamp: str
    pane: str | None = None
    agent: str | None = None
    job_id: str | None = None
    dialog_id: str | None = None
    detail: str | None = None
    window: str | None = None
    cwd: str | None = None
    branch: str | None = None
    resets_at: float | None = None
    check: CheckState | None = None
    link: str | None = None
    """To the page. It holds no secret."""
    task_id: str | None = None

    @property
    def place(self) -> str | None:
        names = (f"{what} {name}" for what, name in (("window", self.window), ("branch", self.branch)) if name)
        return ", ".join(names) or None


def with_link(alert: Alert, page_url: str | None) -> Alert:
    """A dialog is answered at its pane, even during a job."""
    if page_url is None:
        return alert
    if alert.task_id and not alert.dialog_id:
        return replace(alert, link=page_link(page_url, task=alert.task_id))
    if alert.pane and (alert.dialog_id or not alert.job_id):
        return replace(alert, link=page_link(page_url, pane=alert.pane))
    return replace(alert, link=page_link(page_url, job=alert.job_id) if alert.job_id else page_link(page_url))


def with_row(alert: Alert, row: PaneRow) -> Alert:
    """Where the pane is; and for a turn's end, how it went and what the agent said."""
    alert, turn = replace(alert, window=row.window, cwd=row.cwd, branch=row.branch), row.turn
    if alert.event != "turn_ended" or turn is None:
        return alert
    title = alert.title + (f", which resets {reset_time(turn.resets_at)}" if turn.resets_at else "")
    title += _CHECKED.get(turn.check or "", "")
    detail = turn.last_words and closing_words(turn.last_words, _WORDS_CHARS)
    return replace(alert, title=title, detail=detail, resets_at=turn.resets_at, check=turn.check)


def about_pane(event: Mapping[str, Any]) -> Alert:
    """For a `blocked` or a `turn_ended`."""
    if event["event"] == "blocked":
        news, detail = _ASKS.get(event["kind"], "waits for an answer"), event["detail"]
    else:
        news, detail = _TURN_ENDS.get(event["detail"], "finished its turn"), None
    return Alert(
        event=event["event"],
        title=one_line(f"{event['agent']} in {event['location']} {news}"),
        next=f"panewatch jump {event['pane']}",
        host=event["host"],
        timestamp=event["timestamp"],
        pane=event["pane"],
        agent=event["agent"],
        job_id=event["during_job"],
        dialog_id=event.get("dialog_id"),
        detail=detail,
    )


def about_job(job: Job, event: str, notification: Notification) -> Alert:
    news, command = _JOB_NEWS[event]
    return _job_alert(job, event, news, command, notification.timestamp, notification.detail)


def about_need(job: Job, need: Escalation, timestamp: str) -> Alert:
    # The need's own command can quote a check's output, so it counts as detail.
    command = "accept" if need.cause == "awaits_accept" else "explain"
    news = ": ".join(filter(None, (_NEEDS.get(need.cause, "needs you"), _HOLDS.get(need.hold or ""))))
    return _job_alert(job, "needs_person", news, command, timestamp, need.sentence)


def about_queue(event: Mapping[str, Any]) -> Alert | None:
    if event["event"] not in _QUEUE_EVENTS:
        return None
    return Alert(
        event=_QUEUE_EVENTS[event["event"]],
        title=one_line(event["title"]),
        next="panewatch queue list",
        host=event["host"],
        timestamp=event["timestamp"],
        pane=event["pane"],
        task_id=event["task_id"],
        detail=None if event["detail"] == event["title"] else one_line(event["detail"], 500),
    )


def trial(timestamp: str) -> Alert:
    return Alert(event="test", title="This is a test", next="panewatch doctor", host=host_name(), timestamp=timestamp)


def _job_alert(job: Job, event: str, news: str, command: str, timestamp: str, detail: str | None) -> Alert:
    return Alert(
        event=event,
        title=f"job {job.job_id} ({job.binding.agent} in {job.binding.pane}) {news}",
        next=f"panewatch {command} {job.job_id}",
        host=host_name(),
        timestamp=timestamp,
        pane=job.binding.pane,
        agent=job.binding.agent,
        job_id=job.job_id,
        task_id=job.task_id,
        detail=detail and one_line(detail, 500),
    )

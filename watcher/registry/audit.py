"""The audit log: who asked for what, and what came of it."""

import os
import pwd
from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any

import msgspec

from policy.jobs.record import FORMAT, Job
from policy.jobs.requests import Decision, Request
from shadow.journal import Journal, timestamp
from watcher.clock import Clock
from watcher.files import storage
from watcher.text import one_line

_REFUSAL_EVENTS = {"conflict": "conflict", "stale_attempt": "stale_attempt", "stale_generation": "stale_attempt"}


class Audit:
    def __init__(self, journal: Journal, clock: Clock) -> None:
        self._journal, self._clock = journal, clock

    def record(self, event: str, **fields: object) -> None:
        """Raises StorageError."""
        with storage("write", self._journal.path):
            self._emit(event, {"timestamp": timestamp(self._clock.now().wall), **fields, "user": user_name()})

    def get_ready(self) -> None:
        """Importing the logger takes longer than all the rest of a write."""
        import structlog  # noqa: F401

    def _emit(self, event: str, fields: dict[str, object]) -> None:
        self._logger.info(event, **fields)

    @cached_property
    def _logger(self) -> Any:
        return self._journal.logger()

    def decision(self, before: Job, request: Request, decision: Decision) -> None:
        after, refusal = decision.job, decision.refusal
        accepted = decision.outcome == "accepted"
        notes = {
            "reason": refusal and refusal.reason,
            "detail": refusal.sentence if refusal else request.detail or _learned(before, after),
            "over_unresolved_blocker": before.blocked_reason if accepted and not after.active else None,
            "cleared_by": request.answer and request.answer.how,
        }
        self.record(
            "nudged" if len(after.nudges) > len(before.nudges) else _event(request, decision),
            job_id=before.job_id,
            attempt_id=request.attempt_id,
            request=one_line(request.name, 60),
            source=request.source,
            outcome=decision.outcome,
            before=before.status,
            after=after.status,
            version=after.version,
            **without_field(after.proof.excused if accepted and after.status == "completed" else ()),
            **{name: value for name, value in notes.items() if value},
        )


class WorkerAudit(Audit):
    """The same lines without structlog, whose import would be most of the time that `event` takes."""

    def _emit(self, event: str, fields: dict[str, object]) -> None:
        self._journal.append(msgspec.json.encode({"format": FORMAT, "event": event, **fields}))


def without_field(names: Iterable[str]) -> dict[str, list[str]]:
    """For a line about work that goes without some requirements. Any other line has no such field."""
    return {"without": listed} if (listed := list(dict.fromkeys(names))) else {}


def _event(request: Request, decision: Decision) -> str:
    if decision.refusal:
        return _REFUSAL_EVENTS.get(decision.refusal.reason, "refused")
    if decision.outcome == "ack":
        return "ack"
    return "override" if request.name == "completed" and request.source != "worker" else "transition"


def _learned(before: Job, after: Job) -> str:
    if after.attempt_id != before.attempt_id:
        return f"now attempt {after.attempt_id}, in pane {after.binding.pane}"
    if after.blocked_reason and after.blocked_reason != before.blocked_reason:
        return after.blocked_reason
    if after.needs_person and after.needs_person != before.needs_person:
        return f"needs a person: {after.needs_person.cause}"
    facts = before.facts.__struct_fields__
    return ", ".join(name for name in facts if getattr(before.facts, name) != getattr(after.facts, name))


@cache
def user_name() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())

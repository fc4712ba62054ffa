"""The shadow log: one line for each change of an attempt's verdict, with the whole evidence."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

import msgspec

from policy import reports
from policy.evidence import Evidence
from policy.jobs import Job
from policy.verdicts import ConditionName, Finding, Verdict
from shadow.journal import Journal

LineEvent = Literal["verdict", "outcome"]
"""An `outcome` line closes an attempt: `status` and `completed_by` say how it ended, `verdict` what the gate's last
word on it was, and `agreed` whether the two match (null where the end says nothing of the work)."""


class ShadowLog:
    def __init__(self, journal: Journal) -> None:
        self._quick, self._durable = journal.logger(), journal.logger(durable=True)

    def write(self, event: LineEvent, job: Job, evidence: Evidence, verdict: Verdict, **more: object) -> None:
        """An approval is on disk when this returns. Raises OSError."""
        timestamp = datetime.fromtimestamp(evidence.now.wall, UTC).isoformat(timespec="milliseconds")
        finding, quiet_seconds = verdict.conditions["report_finalized"], evidence.timing.quiet_seconds
        (self._durable if verdict.approved else self._quick).info(
            event,
            timestamp=timestamp.replace("+00:00", "Z"),
            job_id=evidence.job_id,
            attempt_id=evidence.attempt_id,
            verdict=verdict.name,
            agent=evidence.binding.agent,
            pane=evidence.binding.pane,
            status=job.status,
            completed_by=job.completed_by,
            state=evidence.sighting.state,
            report=reports.stage(evidence.files, finding, evidence.unchanged_seconds, quiet_seconds),
            **more,
            conditions=verdict.conditions,
            evidence=evidence,
        )


class _Judged(msgspec.Struct):
    job_id: str
    attempt_id: int
    conditions: dict[ConditionName, Finding]


def last_verdict(journal: Journal, job_id: str, attempt_id: int) -> Verdict | None:
    verdict, needle = None, job_id.encode()
    for line in journal.lines():
        if needle in line:
            with suppress(ValueError, RecursionError):
                judged = msgspec.json.decode(line, type=_Judged)
                if (judged.job_id, judged.attempt_id) == (job_id, attempt_id):
                    verdict = Verdict(judged.conditions)
    return verdict

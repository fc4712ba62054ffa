"""The shadow log: one line for each change of an attempt's verdict, with the whole evidence."""

from typing import Literal

from policy.gate.evidence import Evidence
from policy.jobs import reports
from policy.jobs.record import Job
from policy.jobs.verdicts import Verdict
from shadow.journal import Journal, timestamp
from shadow.lines import JobLines, Judged

LineEvent = Literal["verdict", "outcome"]
"""An `outcome` line closes an attempt: `status` and `completed_by` say how it ended, `verdict` what the gate's last
word on it was, and `agreed` whether the two match (null where the end says nothing of the work)."""


class ShadowLog:
    def __init__(self, journal: Journal) -> None:
        self._quick, self._durable = journal.logger(), journal.logger(durable=True)

    def write(self, event: LineEvent, job: Job, evidence: Evidence, verdict: Verdict, **more: object) -> None:
        """An approval is on disk when this returns. Raises OSError."""
        finding, quiet_seconds = verdict.conditions["report_finalized"], evidence.timing.quiet_seconds
        (self._durable if verdict.approved else self._quick).info(
            event,
            timestamp=timestamp(evidence.now.wall),
            job_id=evidence.job_id,
            attempt_id=evidence.attempt_id,
            verdict=verdict.name,
            agent=evidence.binding.agent,
            pane=evidence.binding.pane,
            status=job.status,
            completed_by=job.completed_by,
            ended_by=job.ended_by,
            state=evidence.observation.state,
            report=reports.stage(evidence.files, finding, evidence.unchanged_seconds, quiet_seconds),
            **more,
            conditions=verdict.conditions,
            evidence=evidence,
        )


def last_verdict(journal: Journal, job_id: str, attempt_id: int) -> Verdict | None:
    with JobLines(journal, job_id) as job:
        judged = [line for line in job.read() if isinstance(line, Judged) and line.attempt_id == attempt_id]
    return Verdict(judged[-1].conditions) if judged else None

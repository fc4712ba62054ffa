"""The engine's refusal as an error. It stands alone, since `event` must start quickly."""

from policy.jobs.requests import Decision
from watcher.errors import Refused


def accepted(decision: Decision, request_name: str) -> Decision:
    if decision.refusal:
        job_id = decision.job.job_id
        why = decision.refusal.sentence
        raise Refused(f"{request_name!r} was refused for job {job_id}: {why}. See `panewatch explain {job_id}`.")
    return decision

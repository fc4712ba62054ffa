"""When a seal that went with its work folder may be put back: if it stood, and the agent has not worked since."""

from policy.gate.evidence import in_bound_session
from policy.jobs.record import Job
from policy.jobs.reports import ReportFiles
from policy.panes.observations import Observation


def rest_with_seal(job: Job, observation: Observation, known: str | None) -> str | None:
    """A name for the agent's present rest, which any later work changes. A look that shows nothing keeps `known`."""
    if observation.is_busy:
        return None
    if observation.state != "idle" or not in_bound_session(job, observation):
        return known
    return f"{job.facts.follow_ups}/{observation.history[-1].at if observation.history else None}"


def is_overtaken(observation: Observation, files: ReportFiles, seal: str, sha256: str) -> bool:
    """By more work or by another report. Files that are merely missing say nothing."""
    other_files = files.has_draft or files.seal not in (None, seal) or files.sha256 not in (None, sha256)
    return other_files or observation.is_busy


def may_put_back(job: Job, observation: Observation, seal: str, rest: str | None) -> bool:
    if rest is None or job.facts.voids(seal) or observation.state == "unknown":
        return False
    return rest_with_seal(job, observation, rest) == rest

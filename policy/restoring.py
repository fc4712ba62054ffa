"""When a seal that went with its work folder may be put back: if it stood, and the agent has not worked since."""

from policy.evidence import in_bound_session
from policy.jobs import Job
from policy.reports import ReportFiles
from policy.sightings import Sighting


def rest_with_seal(job: Job, sighting: Sighting, known: str | None) -> str | None:
    """A name for the agent's present rest, which any later work changes. A look that shows nothing keeps `known`."""
    if sighting.state in ("working", "blocked"):
        return None
    if sighting.state != "idle" or not in_bound_session(job, sighting):
        return known
    return f"{job.facts.follow_ups}/{sighting.history[-1].at if sighting.history else None}"


def is_overtaken(sighting: Sighting, files: ReportFiles, seal: str, sha256: str) -> bool:
    """By more work or by another report. Files that are merely missing say nothing."""
    other_files = files.has_draft or files.seal not in (None, seal) or files.sha256 not in (None, sha256)
    return other_files or sighting.state in ("working", "blocked")


def may_put_back(job: Job, sighting: Sighting, seal: str, rest: str | None) -> bool:
    if rest is None or (job.facts.void and job.facts.void.seal == seal) or sighting.state == "unknown":
        return False
    return rest_with_seal(job, sighting, rest) == rest

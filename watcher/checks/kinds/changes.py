"""`changes`: the work tree differs from the start point."""

from watcher.checks.failures import CheckFailed
from watcher.checks.kinds import CheckSite, Kind


def _verify(target: str, claim: str, site: CheckSite) -> None:
    _, start, _ = site.compared()
    if not site.changes:
        raise CheckFailed(f"no file in {start.top} differs from the start of the job")


KIND = Kind(
    form="changes",
    accepts=lambda target: not target,
    instruction=lambda target: "the work must change files in this git work tree (your report does not count)",
    verify=_verify,
)

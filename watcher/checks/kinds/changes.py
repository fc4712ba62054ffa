"""`changes`: the work tree differs from the start point."""

from watcher.checks.failures import CheckFailed
from watcher.checks.kinds import Kind
from watcher.checks.place import Place


def _verify(target: str, claim: str, place: Place) -> None:
    _, start, _ = place.compared()
    if not place.changes:
        raise CheckFailed(f"no file in {start.top} differs from the start of the job")


KIND = Kind(
    form="changes",
    accepts=lambda target: not target,
    instruction=lambda target: "the work must change files in this git work tree (your report does not count)",
    verify=_verify,
)

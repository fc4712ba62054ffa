"""`commit`: the work is committed, and nothing new is left uncommitted."""

from watcher.checks.failures import CheckFailed, name_some
from watcher.checks.kinds import CheckSite, Kind


def _verify(target: str, claim: str, site: CheckSite) -> None:
    tree, start, now = site.compared()
    if now.head is None or not tree.committed(start.snapshot.head, now.head):
        raise CheckFailed("HEAD holds the same content as at the start of the job")
    at_start = {path: on_disk for path, (_, on_disk) in start.snapshot.dirty.items()}
    if left := [path for path, (_, on_disk) in now.dirty.items() if at_start.get(path, "") != on_disk]:
        raise CheckFailed(f"this is not committed: {name_some(left)}")


KIND = Kind(
    form="commit",
    accepts=lambda target: not target,
    instruction=lambda target: "commit your work with git, and leave none of your changes uncommitted",
    verify=_verify,
)

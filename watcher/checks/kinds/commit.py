"""`commit`: the work is committed, and nothing new is left uncommitted."""

from watcher.checks import PROJECT_FILE
from watcher.checks.failures import CheckFailed
from watcher.checks.kinds import Kind, WorkspaceView
from watcher.text import name_some

_UNTRUSTED_FILTER = ". If `git status` disagrees, a person must run `panewatch trust`, so that the git filter is run."


def _verify(target: str, claim: str, workspace: WorkspaceView) -> None:
    from watcher.checks.own_work import committed_paths

    tree, start, now = workspace.compared()
    if not (committed := tree.committed(start.snapshot, now)):
        raise CheckFailed("HEAD holds the same content as at the start of the job")
    if committed.keys() == {PROJECT_FILE}:
        raise CheckFailed(f"only {PROJECT_FILE} was committed, and that file does not count as work")
    if start.history and not committed_paths(tree, start, now):
        raise CheckFailed("HEAD has moved, but no commit that was made during the job changes a file")
    at_start = {path: on_disk for path, (_, on_disk) in start.snapshot.dirty.items()}
    left = {path for path, (_, on_disk) in now.dirty.items() if at_start.get(path, "") != on_disk}
    left -= start.snapshot.unfiltered.keys() - workspace.changes.keys()
    unread = start.snapshot.unread
    if left := {path for path in left if not path.startswith(unread)}:
        unsure = "" if left.isdisjoint(now.unfiltered) else _UNTRUSTED_FILTER
        raise CheckFailed(f"this is not committed: {name_some(left)}{unsure}")


KIND = Kind(
    form="commit",
    accepts=lambda target: not target,
    instruction=lambda target: "commit your work with git, and leave none of your changes uncommitted",
    verify=_verify,
)

"""`changes`: the work tree differs from the start point, by the agent's own work."""

from watcher.checks import PROJECT_FILE
from watcher.checks.failures import CheckFailed
from watcher.checks.kinds import Kind, WorkspaceView


def _verify(target: str, claim: str, workspace: WorkspaceView) -> None:
    from watcher.checks.own_work import has_own_change

    tree, start, now = workspace.compared()
    if not workspace.changes:
        raise CheckFailed(f"no file in {start.top} differs from the start of the job")
    if workspace.changes.keys() == {PROJECT_FILE}:
        raise CheckFailed(
            f"only {PROJECT_FILE} differs from the start of the job, and that file does not count as work"
        )
    if start.history and not has_own_change(tree, start, now, workspace.changes):
        raise CheckFailed("files differ only by a stash, or by a move to a commit that existed before the job")


KIND = Kind(
    form="changes",
    accepts=lambda target: not target,
    instruction=lambda target: "the work must change files in this git work tree (your report does not count)",
    verify=_verify,
)

"""`keep:GLOB`: the files of the start point that match are as they were, on disk and in HEAD."""

from watcher.checks.failures import CheckFailed
from watcher.checks.kinds import Kind, WorkspaceView
from watcher.text import name_some


def _verify(glob: str, claim: str, workspace: WorkspaceView) -> None:
    from watcher.git.start_point import disk_state

    tree, start, now = workspace.compared()
    if glob not in start.kept:
        raise CheckFailed("this glob matched no file before the turn began, or too many files")
    kept, in_head = start.kept[glob], tree.entries_in(now)
    if changed := [path for path, was in kept.items() if disk_state(f"{start.top}/{path}") != was.on_disk]:
        raise CheckFailed(f"this must stay as it was, but was changed or removed: {name_some(changed)}")
    if changed := [path for path, was in kept.items() if in_head.get(path) not in was.in_head]:
        raise CheckFailed(f"this must stay as it was, but a commit changed or removed it: {name_some(changed)}")


KIND = Kind(
    form="keep:GLOB",
    accepts=lambda glob: bool(glob.strip()) and not glob.startswith("/") and ".." not in glob.split("/"),
    instruction=lambda glob: f"do not change or remove any existing file that matches {glob} (new files are fine)",
    verify=_verify,
)

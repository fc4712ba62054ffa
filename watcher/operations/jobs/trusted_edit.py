"""An edit of the project's file that the user has trusted is theirs, and no part of a running job's change."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from policy.jobs.record import Job
from watcher.checks import PROJECT_FILE
from watcher.checks.job_diff import objects_of
from watcher.checks.project import trusted_text
from watcher.checks.project_file import read_text
from watcher.context import Context
from watcher.errors import BadInput
from watcher.git import start_point as starts
from watcher.git.command import TreeUnreadable
from watcher.git.repository import find_work_tree
from watcher.judging.workspaces import job_workspace, new_shell, start_path


def add_to_start_point(context: Context, job: Job, git_dir: Path | None = None) -> None:
    """As if the edit had lain uncommitted when the job began. With `git_dir`, only for a job in that repository."""
    point = job.proof.start
    tree = find_work_tree(point.top) if point else None
    if point is None or tree is None or git_dir not in (None, tree.git_dir):
        return
    # A file or a tree that cannot be read leaves the start point as it is, which hides nothing.
    with suppress(BadInput, TreeUnreadable):
        path, trusted = tree.top / PROJECT_FILE, trusted_text(context.root, tree)
        if read_text(path) != trusted:
            return
        workspace = job_workspace(context, job, new_shell(context, {}))
        workspace.look(objects_of(context.root, job.job_id))
        on_disk = starts.disk_state(str(path))
        if workspace.start and PROJECT_FILE in workspace.changes and read_text(path) == trusted:
            start = _with_edit(workspace.start, *workspace.changes[PROJECT_FILE], on_disk)
            starts.save(start_path(context.root, job.job_id, point.attempt_id), start)


def _with_edit(
    start: starts.StartSnapshot, before: str | None, after: str | None, on_disk: str
) -> starts.StartSnapshot:
    in_head = start.snapshot.dirty.get(PROJECT_FILE, (before,))[0]
    snapshot = replace(start.snapshot, dirty=start.snapshot.dirty | {PROJECT_FILE: (in_head, after)})
    kept = {
        glob: files | {PROJECT_FILE: starts.KeptFile(on_disk, (*files[PROJECT_FILE].in_head, after))}
        for glob, files in start.kept.items()
        if PROJECT_FILE in files
    }
    return replace(start, snapshot=snapshot, kept=start.kept | kept)

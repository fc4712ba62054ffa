"""An edit of the project's file that the user has trusted is theirs, and no part of a running job's change."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from policy.jobs import Job
from watcher.checks import PROJECT_FILE
from watcher.checks import start as starts
from watcher.checks.git import TreeUnreadable
from watcher.checks.project import trusted_text
from watcher.checks.project_file import read_text
from watcher.checks.receipt import objects_of
from watcher.checks.repository import find_work_tree
from watcher.context import Context
from watcher.errors import BadInput
from watcher.judging.sites import job_site, new_shell, start_path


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
        site = job_site(context, job, new_shell(context, {}), {})
        site.look(objects_of(context.root, job.job_id))
        on_disk = starts.disk_state(str(path))
        if site.start and PROJECT_FILE in site.changes and read_text(path) == trusted:
            start = _with_edit(site.start, *site.changes[PROJECT_FILE], on_disk)
            starts.save(start_path(context.root, job.job_id, point.attempt_id), start)


def _with_edit(start: starts.Start, before: str | None, after: str | None, on_disk: str) -> starts.Start:
    in_head = start.snapshot.dirty.get(PROJECT_FILE, (before,))[0]
    snapshot = replace(start.snapshot, dirty=start.snapshot.dirty | {PROJECT_FILE: (in_head, after)})
    kept = {
        glob: files | {PROJECT_FILE: starts.KeptFile(on_disk, (*files[PROJECT_FILE].in_head, after))}
        for glob, files in start.kept.items()
        if PROJECT_FILE in files
    }
    return replace(start, snapshot=snapshot, kept=start.kept | kept)

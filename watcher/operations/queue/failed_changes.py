"""The changes that a failed task has left in its work tree."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from policy.jobs.record import Job
from policy.queue import shared_trees
from policy.queue.places import TreeKey
from watcher.checks.workspace import Workspace
from watcher.context import Context
from watcher.git.command import TreeUnreadable
from watcher.git.json_files import load_json, save_json
from watcher.git.objects import Entry
from watcher.judging import liveness
from watcher.judging.workspaces import job_workspace, new_shell
from watcher.registry.store import NoSuchJob
from watcher.registry.tasks import TaskStore
from watcher.text import printable


class _Left(Struct, frozen=True):
    files: dict[str, Entry]
    """What the job changed, as it left them."""
    later: dict[str, Entry]
    """Those of them that `--then` changed again. What else its rebase or merge brought in is the work of others."""
    uncommitted: list[str]
    format: int = 1

    def is_in(self, workspace: Workspace, path: str) -> bool:
        """That file is still as it was left."""
        versions = self.files.get(path, ""), self.later.get(path, "")
        return path in workspace.changes and workspace.changes[path][1] in versions


def _path(context: Context, job_id: str) -> Path:
    return context.root.proofs / job_id / "left.json"


def _looked_at(context: Context, job: Job) -> Workspace:
    workspace = job_workspace(context, job, new_shell(context, {}))
    workspace.look()
    return workspace


def _noted(context: Context, job_id: str) -> _Left | None:
    with suppress(OSError, ValueError):
        return load_json(_path(context, job_id), _Left)
    return None


def _uncommitted(workspace: Workspace) -> set[str]:
    return workspace.changes.keys() & workspace.compared()[2].dirty.keys() if workspace.changes else set()


def note(context: Context, job: Job) -> bool:
    """Whether it left any, or may have. Call it before `--then` too, while the changes are the job's alone."""
    try:
        workspace = _looked_at(context, job)
    except TreeUnreadable:
        return True
    now, earlier = {path: after for path, (_, after) in workspace.changes.items()}, _noted(context, job.job_id)
    files = earlier.files if earlier and job.status == "completed" else now
    later = {path: entry for path, entry in now.items() if files.get(path, entry) != entry}
    left = _Left(files, later, sorted(_uncommitted(workspace)))
    save_json(_path(context, job.job_id), left)
    return not now.keys().isdisjoint(files)


def remaining(context: Context, job_ids: Iterable[str]) -> list[str]:
    """What those jobs left, even if it has been edited since. What somebody has committed since is meant to stay."""
    found: list[str] = []
    for job_id in job_ids:
        try:
            workspace = _looked_at(context, context.engine.store.read(job_id))
        except NoSuchJob:
            continue
        except TreeUnreadable as error:
            return [str(error)]
        if (left := _noted(context, job_id)) is None:
            found += workspace.changes
            continue
        uncommitted = _uncommitted(workspace)
        found += sorted(uncommitted & {*left.files, *left.uncommitted})
        found += [
            path
            for path in workspace.changes.keys() - uncommitted - set(left.uncommitted)
            if left.is_in(workspace, path)
        ]
    return found


def has_work_of(context: Context, job: Job, workspace: Workspace, untouched: bool) -> bool:
    """As of the latest look. Unless the tree is `untouched` by other tasks, an edit may be one of theirs."""
    left = _noted(context, job.job_id)
    if left is None or not left.files:
        return left is not None or untouched or workspace.start is None
    if untouched:
        return not workspace.changes.keys().isdisjoint(left.files)
    return all(left.is_in(workspace, path) for path in left.files)


def free_if_clean(context: Context, tree: TreeKey, job_ids: Iterable[str]) -> None:
    if not remaining(context, job_ids):
        TaskStore(context.root).update(partial(shared_trees.cleaned, tree=tree))


def free_if_stopped(context: Context, tree: TreeKey, job_id: str, idle_seconds: float) -> None:
    """What the job has left is known only once it has stopped."""
    store, jobs = TaskStore(context.root), context.engine.store
    if not shared_trees.is_stopping(store.read(), tree, job_id):
        return
    job = jobs.read(job_id) if jobs.exists(job_id) else None
    why = job and _why_not_stopped(context, job)
    if job and not why:
        # One idle frame may be the blink between two steps of a turn.
        context.clock.sleep(idle_seconds)
        why = _why_not_stopped(context, job)
    if why:
        store.update(partial(shared_trees.not_stopped, tree=tree, why=printable(why), now=context.clock.now().wall))
    else:
        left_changes = job is not None and note(context, job)
        store.update(partial(shared_trees.stopped, tree=tree, job_id=job_id, left_changes=left_changes))


def _why_not_stopped(context: Context, job: Job) -> str | None:
    observation = liveness.look(context, job)
    is_at_rest = job.allow_background and observation.state == "idle"
    return None if is_at_rest else liveness.not_stopped(context, job, observation)

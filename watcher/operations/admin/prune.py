"""Removing old finished jobs, their files, and old log segments."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from policy.jobs.record import Job, Status
from policy.queue import pruning
from watcher.checks.clean_tree.store import clean_trees_folder, orphaned_clean_trees, remove_clean_tree
from watcher.context import Context
from watcher.errors import BadInput, StorageError
from watcher.files import locked, remove_file, storage
from watcher.git.branches import delete_branch
from watcher.git.command import Git, TreeUnreadable
from watcher.registry import agent_starts, environments
from watcher.registry.live import is_live
from watcher.registry.store import NoSuchJob
from watcher.registry.tasks import TaskStore
from watcher.registry.unopened import UnopenedStore
from watcher.registry.workfolder import UnsafeFile, WorkFolder

_ATTEMPT_FOLDER = re.compile(r"([0-9]+)(?:\.old-[0-9a-f]+)?")
_JOB_FOLDER_LEVELS = 3
_MAX_ATTEMPT_FOLDERS = 100_000


class OldJob(Struct, frozen=True):
    job_id: str
    status: Status
    version: int
    ended_at: float
    summary: str
    work_dirs: tuple[str, ...]


class Pruning(Struct, frozen=True):
    jobs: tuple[OldJob, ...]
    logs: tuple[str, ...]
    removed: bool = False
    failures: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()
    """Their ids."""
    before: float = 0.0
    branches: tuple[str, ...] = ()
    """Those that kept the earlier work of tasks that are done."""
    clean_trees: tuple[str, ...] = ()
    """Those whose repository is gone, whatever their age."""


def plan(context: Context, older_than_seconds: float) -> Pruning:
    """What `carry_out` would remove. Changes nothing."""
    store, cutoff = context.engine.store, context.clock.now().wall - older_than_seconds
    jobs = store.read_many(store.ids(), context.tell)
    queue = TaskStore(context.root).read()
    old_tasks = pruning.prunable(queue, cutoff)
    needed = pruning.jobs_in_use(queue, old_tasks)
    old = [job for job in jobs if not job.active and job.updated_at <= cutoff and job.job_id not in needed]
    if unsent := sum(map(is_live, old)):
        context.tell(f"kept {unsent} old job(s) with unsent notifications. `panewatch watch` sends them.")
    listed = tuple(
        OldJob(job.job_id, job.status, job.version, job.updated_at, job.summary, tuple(_work_dirs(context, job)))
        for job in old
        if not is_live(job)
    )
    # A job that is not over keeps its whole trail.
    log_cutoff = min([cutoff, *(job.created_at for job in jobs if is_live(job))])
    logs, orphans = tuple(_old_logs(context, log_cutoff)), _orphaned_clean_trees(context)
    return Pruning(
        listed,
        logs,
        tasks=tuple(old_tasks),
        before=cutoff,
        branches=tuple(kept.branch for _, kept in pruning.kept_branches(queue, old_tasks)),
        clean_trees=orphans,
    )


def _orphaned_clean_trees(context: Context) -> tuple[str, ...]:
    return tuple(map(str, orphaned_clean_trees(clean_trees_folder(context.caller_environ))))


def carry_out(context: Context, planned: Pruning) -> Pruning:
    """Returns what was removed: never more than was planned, and no job that has changed since."""
    jobs, logs, trees, failures = [], [], [], []
    branches = _delete_branches(context, planned)
    removed_tasks = _remove_tasks(context, planned)
    for old in planned.jobs:
        try:
            if _remove_job(context, old):
                jobs.append(old)
        except (StorageError, UnsafeFile) as error:
            failures.append(f"job {old.job_id} was kept: {error}")
    for log in planned.logs:
        try:
            remove_file(Path(log))
            logs.append(log)
        except StorageError as error:
            failures.append(str(error))
    for tree in set(planned.clean_trees).intersection(_orphaned_clean_trees(context)):
        try:
            trees += [tree] if remove_clean_tree(Path(tree)) else []
        except StorageError as error:
            failures.append(str(error))
    return replace(
        planned,
        clean_trees=tuple(sorted(trees)),
        jobs=tuple(jobs),
        logs=tuple(logs),
        removed=True,
        failures=tuple(failures),
        tasks=removed_tasks,
        branches=branches,
    )


def _delete_branches(context: Context, planned: Pruning) -> tuple[str, ...]:
    """Before their tasks go, which are all that records them."""
    queue, deleted = TaskStore(context.root).read(), []
    for repository, kept in pruning.kept_branches(queue, planned.tasks):
        try:
            if delete_branch(Git(repository, os.environ), kept.branch, kept.commit):
                deleted.append(kept.branch)
            else:
                context.tell(f"left alone: the branch {kept.branch} has been changed, or is checked out.")
        except TreeUnreadable as error:
            context.tell(f"left alone: the branch {kept.branch}, since {error}")
    return tuple(deleted)


def _remove_tasks(context: Context, planned: Pruning) -> tuple[str, ...]:
    store = TaskStore(context.root)
    if not store.read().version:
        return ()
    left = {
        task.task_id for task in store.update(lambda queue: pruning.prune(queue, planned.tasks, planned.before)).tasks
    }
    removed = tuple(task_id for task_id in planned.tasks if task_id not in left)
    for task_id in removed:
        shutil.rmtree(context.root.proofs / task_id, ignore_errors=True)
    return removed


def _old_logs(context: Context, cutoff: float) -> Iterator[str]:
    root = context.root
    segments = [path for journal in (root.audit, root.events, root.shadow) for path in journal.segments()]
    for path in (*segments, root.path / "watcher.log.1"):
        with storage("read", path), suppress(FileNotFoundError):
            if path.lstat().st_mtime < cutoff:
                yield str(path)


def _work_dirs(context: Context, job: Job) -> Iterator[str]:
    """Every attempt's folder, and any that an interrupted dispatch of this job left beside them."""
    recorded = {job.binding.work_dir, *(past.work_dir for past in job.earlier)}
    for parent in sorted({os.path.dirname(path) for path in recorded}):
        if not parent.endswith(f"/.mam/work/{job.job_id}"):
            context.tell(f"left alone: {parent} is not a report folder of job {job.job_id}.")
            continue
        for path in _contents(context, parent):
            if _is_ours(context, job, path, path in recorded):
                yield path
            else:
                context.tell(f"left alone: {path} is a link, or was not made for this job.")


def _contents(context: Context, job_folder: str) -> list[str]:
    try:
        with WorkFolder(job_folder, _JOB_FOLDER_LEVELS) as folder:
            return [f"{job_folder}/{name}" for name in sorted(folder.names(_MAX_ATTEMPT_FOLDERS))]
    except UnsafeFile as error:
        if not isinstance(error.__cause__, FileNotFoundError):
            context.tell(f"left alone: {error}")
        return []


def _is_ours(context: Context, job: Job, path: str, recorded: bool) -> bool:
    """Another registry may use the same job id in the same workspace. The attempt's key tells the two apart."""
    name = _ATTEMPT_FOLDER.fullmatch(os.path.basename(path))
    if name is None:
        return False
    with suppress(UnsafeFile), WorkFolder(path) as folder:
        try:
            return folder.key() == context.engine.keys.attempt(job, int(name[1]))
        except BadInput:
            return recorded
    return False


def _remove_job(context: Context, old: OldJob) -> bool:
    engine, locks, job_id = context.engine, context.root.locks, old.job_id
    # A dispatch fills its work folder under the first lock, and every write of the record takes the second.
    with locked(locks / "dispatch"):
        with locked(locks / f"{job_id}.job"):
            try:
                job = engine.store.read(job_id)
            except NoSuchJob:
                job = None
            if job and (is_live(job) or (job.version, job.updated_at) != (old.version, old.ended_at)):
                context.tell(f"job {job_id} was kept: it has changed since it was listed.")
                return False
            if job:
                _remove_files(context, old)
        # Writers share the index's lock before they open a job's, so now nobody waits on a file that we unlink.
        with locked(locks / "live"), storage("remove", locks / job_id):
            for kind in ("job", "spool"):
                (locks / f"{job_id}.{kind}").unlink(missing_ok=True)
    engine.live.release(job_id)
    engine.audit.record("pruned", job_id=job_id, source=context.source, detail=old.summary)
    return job is not None


def _remove_files(context: Context, old: OldJob) -> None:
    """The record goes last, so that a prune which was cut short can be run again."""
    for path in filter(os.path.lexists, old.work_dirs):
        parent, name = os.path.split(path)
        with WorkFolder(parent, _JOB_FOLDER_LEVELS) as folder, storage("remove", path):
            shutil.rmtree(name, dir_fd=folder.fd)
        with WorkFolder(os.path.dirname(parent), _JOB_FOLDER_LEVELS - 1) as work, suppress(OSError):
            os.rmdir(old.job_id, dir_fd=work.fd)
    for archive in (context.root.prompts, context.root.reports, context.root.proofs):
        with storage("remove", archive / old.job_id), suppress(FileNotFoundError):
            shutil.rmtree(archive / old.job_id)
    environments.remove(context.root, old.job_id)
    agent_starts.remove(context.root, old.job_id)
    UnopenedStore(context.root).remove(old.job_id)
    remove_file(Path(context.engine.store.path(old.job_id)))

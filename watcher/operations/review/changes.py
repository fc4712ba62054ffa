"""What a job or a task changed: as one patch, and file by file."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from policy.jobs.record import Job
from policy.queue.tasks import Task
from watcher.checks.job_diff import MAX_DIFF_BYTES, DiffStats
from watcher.context import Context
from watcher.errors import BadInput, PanewatchError
from watcher.git import patches
from watcher.git.command import Git, TreeUnreadable
from watcher.git.patches import ChangedFile
from watcher.operations.jobs import work
from watcher.operations.queue.control import find_task
from watcher.registry.store import NoSuchJob
from watcher.registry.tasks import TaskStore
from watcher.text import one_line, printable


@dataclass(frozen=True)
class Change:
    patch: bytes
    work: DiffStats
    caveat: str | None

    @cached_property
    def _by_path(self) -> dict[str, tuple[ChangedFile, bytes]]:
        """A file that several commits changed comes once, with their diffs in order."""
        found: dict[str, tuple[ChangedFile, bytes]] = {}
        for file, part in patches.by_file(self.patch):
            path = printable(file.path)
            file = replace(file, path=path, old_path=file.old_path and printable(file.old_path))
            found[path] = (_joined(found[path][0], file), found[path][1] + part) if path in found else (file, part)
        return found

    @property
    def files(self) -> tuple[ChangedFile, ...]:
        return tuple(file for file, _ in self._by_path.values())

    def text_of(self, path: str) -> str:
        if path not in self._by_path:
            raise BadInput(f"the change has no file {one_line(path)!r}. Look at its list of files again.")
        return printable(self._by_path[path][1].decode(errors="replace").replace("\r\n", "\n"))


def _joined(first: ChangedFile, later: ChangedFile) -> ChangedFile:
    status = later.status if later.status == "removed" else "changed" if first.status == "removed" else first.status
    counts = first.insertions + later.insertions, first.deletions + later.deletions
    return ChangedFile(
        first.path, status, *counts, first.binary or later.binary, first.cut or later.cut, first.old_path
    )


def of_job(context: Context, job: Job, attempt_id: int | None = None) -> Change:
    found = work.diff(context, job, attempt_id)
    return Change(found.patch, found.work, found.caveat)


def of_task(context: Context, word: str) -> Change:
    """Each commit that it landed, and then the work that has not landed."""
    task = find_task(TaskStore(context.root).read(), word)
    if parts := list(_parts(context, task)):
        return together(parts)
    if task.state == "done":
        return Change(b"", DiffStats(None, None, 0, 0, 0, 0), None)
    raise PanewatchError(f"task {task.name} has no diff: it has no work. `panewatch explain {task.task_id}` says why.")


def together(parts: list[Change]) -> Change:
    patch, caveat = b"".join(one.patch for one in parts), " ".join(filter(None, (one.caveat for one in parts)))
    stats = [one.work for one in parts]
    files = len({file.path for one in parts for file in one.files})
    commits, cut = sum(one.commits for one in stats), any(one.cut for one in stats)
    lines = sum(one.insertions for one in stats), sum(one.deletions for one in stats)
    return Change(patch, DiffStats(stats[0].start, stats[-1].head, commits, files, *lines, cut), caveat or None)


def _parts(context: Context, task: Task) -> Iterator[Change]:
    yield from (of_commit(task, commit) for commit in task.work.commits)
    if task.branch and task.state == "done":
        return
    job, kept = _latest_job(context, task), task.work.starts_from
    # A tree that is still there has the kept work in it, and perhaps more.
    if kept and not (job and task.own_tree):
        with suppress(TreeUnreadable):
            found = of_commit(task, kept.commit)
            note = f"{'The last part' if task.work.commits else 'This'} has not landed. It is kept on {kept.branch}."
            yield Change(found.patch, found.work, " ".join(filter(None, (note, found.caveat))))
            return
    if job:
        found = of_job(context, job)
        note = "Its latest work has not landed." if task.branch and found.patch else ""
        yield Change(found.patch, found.work, " ".join(filter(None, (note, found.caveat))) or None)


def _latest_job(context: Context, task: Task) -> Job | None:
    with suppress(NoSuchJob):
        return context.engine.store.read(task.job_id) if task.job_id else None
    return None


def of_commit(task: Task, commit: str) -> Change:
    """One of the task's own. What a filter encrypts is shown as it is stored. Raises TreeUnreadable."""
    assert task.branch is not None
    git = Git(task.branch.repository, os.environ)
    parent = git.line("rev-parse", f"{commit}^")
    whole = git.run(*patches.COMPARE, "--patch", parent, commit)
    files, cut = [file for file, _ in patches.by_file(whole)], len(whole) > MAX_DIFF_BYTES
    lines = sum(file.insertions for file in files), sum(file.deletions for file in files)
    caveat = f"Its largest files are cut. `git show {commit[:12]}` has them whole." if cut else None
    return Change(patches.within(whole, MAX_DIFF_BYTES), DiffStats(parent, commit, 1, len(files), *lines, cut), caveat)

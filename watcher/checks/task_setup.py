"""The project's `setup` in a task's own work tree: once at first, and again whenever what it reads has changed."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from policy.jobs.record import Job
from policy.old_tests.setup_inputs import must_run_again, only_installs
from watcher.checks.failures import CheckFailed
from watcher.checks.project import trusted_project
from watcher.checks.workspace import Workspace
from watcher.git.command import TreeUnreadable
from watcher.git.json_files import load_json, save_json
from watcher.git.snapshot import TreeState
from watcher.registry.root import Root


class _LastRun(Struct, frozen=True):
    top: str = ""
    command: str = ""
    left: TreeState | None = None
    """None until it has ended."""
    failure: str | None = None
    log: str | None = None


def record_of(root: Root, task_id: str) -> Path:
    """It exists once `setup` has begun in that task's tree."""
    return root.proofs / task_id / "setup.json"


def set_up(workspace: Workspace, command: str, record: Path, retry: bool) -> CheckFailed | None:
    """How it failed, if it did. Without `retry`, a failure stands until a file changes. Hold the workspace's lock."""
    workspace.look()
    last, (tree, _, now) = _read(record), workspace.compared()
    is_due = last.left is None or last.command != command or (retry and last.failure is not None)
    if last.left and not is_due:
        changed = tree.changes(last.left.without(workspace.artifacts), now)
        is_due = must_run_again(command, changed, last.failure is None and only_installs(command, ()))
    if is_due:
        save_json(record, _LastRun(tree.top))
        failure = _run(workspace, command, tree.top)
        workspace.look()
        last = _LastRun(tree.top, command, workspace.compared()[2], *((str(failure), failure.log) if failure else ()))
        save_json(record, last)
    return CheckFailed(f"the project's setup failed: {last.failure}", log=last.log) if last.failure else None


def before_round(root: Root, job: Job, workspace: Workspace, retry: bool) -> None:
    """So that a task can add a dependency. If `setup` fails, so does the round's first command."""
    if job.task_id is None or not (record := record_of(root, job.task_id)).exists():
        return
    project = trusted_project(root, job.binding.cwd)
    # A job can be retried in a folder of the user's, where nothing may be installed.
    if project and project.setup and workspace.tree and workspace.tree.top == _read(record).top:
        with suppress(TreeUnreadable):  # The round says so.
            workspace.setup_failure = set_up(workspace, project.setup, record, retry)


def _run(workspace: Workspace, command: str, top: str) -> CheckFailed | None:
    try:
        with workspace.shell.outside_slots():
            workspace.run(command, top)
    except CheckFailed as failure:
        return failure
    return None


def _read(record: Path) -> _LastRun:
    with suppress(OSError, ValueError):
        return load_json(record, _LastRun)
    return _LastRun()

"""What lies uncommitted in a pane's work tree. A turn with no job has no start point, so HEAD stands in for one."""

from watcher.checks.job_diff import DiffStats, take_job_diff
from watcher.checks.workspace import Workspace
from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.git.command import find_top
from watcher.git.snapshot import Tree
from watcher.git.start_point import StartSnapshot
from watcher.judging.workspaces import new_shell


def uncommitted(context: Context, cwd: str) -> tuple[DiffStats, bytes]:
    """With its diff, which has the untracked files too, less what checks left behind."""
    root, top, environ = context.root, find_top(cwd), context.caller_environ
    if top is None:
        raise PanewatchError(f"there is no diff: {cwd} is in no git work tree.")
    head = Tree(top, environ, root.path).snapshot().head
    start = StartSnapshot.at(top, environ, head)
    diff, patch = take_job_diff(root, None, Workspace(root, cwd, new_shell(context, {}), root.state, start), None)
    return diff.work, patch

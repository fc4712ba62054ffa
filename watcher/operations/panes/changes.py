"""What lies uncommitted in a pane's work tree. A turn with no job has no start point, so HEAD stands in for one."""

from watcher.checks.git import find_top
from watcher.checks.receipt import Work, take_receipt
from watcher.checks.site import Site
from watcher.checks.start import Start, git_environ
from watcher.checks.tree import Tree
from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.judging.sites import new_shell


def uncommitted(context: Context, cwd: str) -> tuple[Work, bytes]:
    """With its diff, which has the untracked files too, less what checks left behind."""
    root, top, environ = context.root, find_top(cwd), git_environ(context.caller_environ)
    if top is None:
        raise PanewatchError(f"there is no diff: {cwd} is in no git work tree.")
    head = Tree(top, environ, root.path).snapshot().head
    start = Start.at(top, environ, head)
    receipt, patch = take_receipt(root, None, Site(root, cwd, new_shell(context, {}), root.state, start), None)
    return receipt.work, patch

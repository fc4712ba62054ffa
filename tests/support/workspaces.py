"""A start point in a real repository, and what the requirements say of the tree since."""

import os

from watcher.checks.job_diff import objects_of, take_job_diff
from watcher.checks.shell import Limits, Shell
from watcher.checks.workspace import Workspace
from watcher.git import start_point as starts
from watcher.git.snapshot import Tree
from watcher.registry.root import Root


def begin(top, keep=None, cwd=None, root=None):
    root, environ = root or Root(top.parent / "root"), os.environ
    tree = Tree(str(top), environ, root.path)
    snapshot = tree.snapshot(objects_of(root, "job"))
    kept = {keep: starts.kept_files(tree, snapshot, keep, str(cwd or top))} if keep else {}
    starts.save(root.path / "start", starts.take(tree, snapshot, kept, objects_of(root, "job")))
    shell = Shell(root.locks, os.environ, Limits(60, 2))
    workspace = Workspace(root, str(cwd or top), shell, root.proofs / "log", starts.load_start(root.path / "start"))
    workspace.receipt = lambda: take_job_diff(root, "job", workspace, None)
    return workspace


def why_not(workspace, require):
    workspace.look()
    result = workspace.verify(require)
    return None if result.passed else result.output

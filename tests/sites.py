"""A start point in a real repository, and what the requirements say of the tree since."""

import os

from watcher.checks import start as starts
from watcher.checks.receipt import objects_of, take_receipt
from watcher.checks.shell import Limits, Shell
from watcher.checks.site import Site
from watcher.checks.tree import Tree
from watcher.registry.root import Root


def begin(top, keep=None, cwd=None, root=None):
    root, environ = root or Root(top.parent / "root"), starts.git_environ(os.environ)
    tree = Tree(str(top), environ, root.path)
    snapshot = tree.snapshot(objects_of(root, "job"))
    kept = {keep: starts.kept_files(tree, snapshot, keep, str(cwd or top))} if keep else {}
    starts.save(root.path / "start", starts.take(tree, snapshot, kept, objects_of(root, "job")))
    shell = Shell(root.locks, os.environ, Limits(60, 2))
    site = Site(root, str(cwd or top), shell, root.proofs / "log", starts.load_start(root.path / "start"))
    site.receipt = lambda: take_receipt(root, "job", site, None)
    return site


def why_not(site, require):
    site.look()
    failure = site.verify(require).failure
    return failure and str(failure)

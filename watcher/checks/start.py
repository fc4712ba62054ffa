"""The one way to take a start point, for a job or for a turn."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from watcher.checks.requirements import side_effects
from watcher.checks.workspace import without_artifacts
from watcher.errors import BadInput
from watcher.git import start_point as starts
from watcher.git.command import find_top
from watcher.git.snapshot import Tree
from watcher.git.start_point import StartSnapshot
from watcher.registry.root import Root


def take_start(
    root: Root,
    cwd: str,
    environ: Mapping[str, str],
    require: tuple[str, ...],
    objects: Path | None = None,
    failed: StartSnapshot | None = None,
    same_job: bool = False,
) -> StartSnapshot | None:
    """None outside a git work tree. Raises TreeUnreadable.

    A job gives a folder for `objects`, and gets BadInput for a `keep:` that matches nothing; a turn fails that check.
    `keep:` goes on comparing with the start point of `failed` work, which may have broken it.
    """
    if (top := find_top(cwd)) is None:
        return None
    tree = Tree(top, starts.git_environ(environ), root.path)
    state = without_artifacts(root, tree, objects)
    kept = dict(failed.kept) if failed and failed.top == top else {}
    for glob in (one.target for one in side_effects(require) if one.kind == "keep" and one.target not in kept):
        with suppress(*(() if objects else (BadInput,))):
            kept[glob] = starts.kept_files(tree, state, glob, cwd)
    # A person is told to clear a failed task's tree, perhaps with a stash, which must not hold that task's next job.
    return starts.take(tree, state, kept, objects, failed if same_job else None)

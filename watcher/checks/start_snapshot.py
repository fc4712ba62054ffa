"""The one way to take a start point, for a job or for a turn."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext, suppress
from pathlib import Path

from msgspec.structs import replace

from policy.gate.old_test_results import checks_that_test
from policy.jobs.check_records import NamedCommand
from policy.requirements import OLD_TESTS
from watcher.checks.requirements import side_effects
from watcher.checks.workspace import without_artifacts
from watcher.errors import BadInput
from watcher.git import start_point as starts
from watcher.git.command import find_top
from watcher.git.content import of_commit
from watcher.git.snapshot import Tree
from watcher.git.start_point import StartSnapshot
from watcher.registry.root import Root


def take_start_snapshot(
    root: Root,
    cwd: str,
    environ: Mapping[str, str],
    require: tuple[str, ...],
    commands: Iterable[NamedCommand] = (),
    objects: Path | None = None,
    failed: StartSnapshot | None = None,
    same_job: bool = False,
    for_turn: bool = False,
    commit: str | None = None,
) -> StartSnapshot | None:
    """None outside a git work tree. Raises TreeUnreadable, and BadInput for a job's `keep:` that matches nothing.

    `objects` is the folder for copies of the uncommitted files. `keep:` and `old-tests` go on comparing with the start
    point of `failed` work, which may have broken them. With `commit`, that is the start point, whatever the files are.
    """
    if (top := find_top(cwd)) is None:
        return None
    tree = Tree(top, environ, root.path, str(objects) if objects else None)
    state, failed = without_artifacts(root, tree, objects), failed if failed and failed.top == top else None
    state = of_commit(tree, commit).as_committed() if commit else state
    kept = dict(failed.kept) if failed else {}
    for glob in (one.target for one in side_effects(require) if one.kind == "keep" and one.target not in kept):
        with suppress(BadInput) if for_turn else nullcontext():
            kept[glob] = (starts.kept_in_commit if commit else starts.kept_files)(tree, state, glob, cwd)
    # A person is told to clear a failed task's tree, perhaps with a stash, which must not hold that task's next job.
    failed = failed if same_job else None
    start = starts.take(tree, state, kept, objects, failed)
    if OLD_TESTS not in require:
        return start
    if failed:
        return replace(start, ignored=failed.ignored, tests_from=failed.tests_from or failed.snapshot)
    from watcher.checks.old_tests import start_files

    return replace(start, ignored=start_files(tree, state, checks_that_test(commands)).record_ignored())

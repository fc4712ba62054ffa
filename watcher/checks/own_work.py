"""Telling the agent's work from a tree that only moved: to a commit that existed already, or into the stash."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from watcher.checks import PROJECT_FILE
from watcher.git.history import History, changed_by, new_commits
from watcher.git.snapshot import Changes, Tree, TreeState
from watcher.git.start_point import StartSnapshot
from watcher.git.unfinished import CLOCK_TICK_SECONDS, Unfinished, changed_at, new_stash, was_reset, why_unfinished


def committed_paths(tree: Tree, start: StartSnapshot, now: TreeState) -> set[str]:
    """What the commits made since the start have changed. The project's file is the operator's, and is no work."""
    paths = set[str]()
    for folder, head in now.heads.items():
        if folder in start.history and head != start.snapshot.heads.get(folder):
            git = tree.git(folder)
            paths.update(folder + path for path in changed_by(git, new_commits(git, head, start.history[folder])))
    return paths - {PROJECT_FILE}


def has_own_change(tree: Tree, start: StartSnapshot, now: TreeState, changes: Changes) -> bool:
    """Given that the tree differs from the start point, by `changes`."""
    was_dirty, began = start.snapshot.dirty, start.history[""].at
    # To commit what lay there already is no change.
    if any(path in changes or path not in was_dirty for path in committed_paths(tree, start, now)):
        return True
    edited = (changes.keys() & now.dirty.keys()) - {PROJECT_FILE}
    if any(head != now.heads.get(folder, head) for folder, head in start.snapshot.heads.items()):
        # Another commit may not ignore a file that this one did.
        return any(changed_at(Path(tree.top, path)) >= began - CLOCK_TICK_SECONDS for path in edited)
    if edited:
        return True
    # All that happened is that uncommitted changes went away.
    gits = ((tree.git(folder), one) for folder, one in _histories(start, now))
    return not any(was_reset(git, one.at) or new_stash(git, one.unfinished, one.at) for git, one in gits)


def unfinished_work(tree: Tree, start: StartSnapshot, now: TreeState) -> str | None:
    reasons = (why_unfinished(tree.git(folder), one.unfinished, one.at) for folder, one in _histories(start, now))
    return next(filter(None, reasons), None)


def _histories(start: StartSnapshot, now: TreeState) -> Iterator[tuple[str, History]]:
    """None for a start point of release 0.2, which did not note them."""
    for folder in now.heads if start.history else ():
        yield folder, start.history.get(folder) or replace(start.history[""], unfinished=Unfinished({}, {}, []))

"""The project's file counts only as the copy that a person trusted, which lies in the root.

A copy is filed under the path of the repository's git folder. It also holds a random mark that `trust` left in that
folder, which no clone and no new repository at that path has.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from blake3 import blake3
from msgspec import Struct

from policy.jobs import FORMAT
from watcher.checks.project_file import FILE_NAME, NamedCheck, Project, parse_project, read_text
from watcher.checks.repository import WorkTree, find_work_tree
from watcher.errors import BadInput, StorageError
from watcher.files import read_regular, storage, write_whole
from watcher.registry.formats import why_too_new
from watcher.registry.root import Root

__all__ = ["NamedCheck", "Project", "drop_copy", "keep_copy", "trusted_project", "trusted_text"]

_MARK_FILE = "panewatch-id"
_MARK_BYTES = 16


class _Copy(Struct, frozen=True):
    format: int
    git_dir: str
    mark: str
    text: str


def trusted_project(root: Root, cwd: str, warn: Callable[[str], None]) -> Project | None:
    """Raises StorageError if the copy is damaged, since going on would drop what it requires."""
    tree = find_work_tree(cwd)
    if tree is None:
        if os.path.lexists(stray := Path(cwd, FILE_NAME)):
            warn(f"{stray} counts for nothing, since it is not in a git work tree.")
        return None
    path, trusted = tree.top / FILE_NAME, trusted_text(root, tree)
    if trusted is None:
        if os.path.lexists(path):
            warn(f"{path} is not trusted, so it counts for nothing. To use it, run `panewatch trust` there.")
        return None
    if difference := _difference(path, trusted):
        warn(f"{difference} Until then, the trusted copy stays in force.")
    return parse_project(trusted, tree.top)


def trusted_text(root: Root, tree: WorkTree) -> str | None:
    path = _copy_path(root, tree)
    try:
        if why := why_too_new(data := path.read_bytes(), path):
            raise StorageError(why)
        copy = msgspec.json.decode(data, type=_Copy)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, msgspec.DecodeError) as error:
        advice = f"Remove it, then run `panewatch trust` in {tree.top}."
        raise StorageError(f"cannot read the trusted copy {path}: {error}. {advice}") from error
    return copy.text if copy.mark == _mark(tree) else None


def keep_copy(root: Root, tree: WorkTree, text: str) -> None:
    if (mark := _mark(tree)) is None:
        mark = os.urandom(_MARK_BYTES).hex()
        write_whole(tree.git_dir / _MARK_FILE, bytes(mark, "ascii"))
    shown_dir = os.fsencode(tree.git_dir).decode(errors="replace")
    write_whole(_copy_path(root, tree), msgspec.json.encode(_Copy(FORMAT, shown_dir, mark, text)))


def drop_copy(root: Root, tree: WorkTree) -> None:
    with storage("remove", path := _copy_path(root, tree)):
        path.unlink(missing_ok=True)


def _difference(path: Path, trusted: str) -> str | None:
    try:
        text = read_text(path)
        if text is None:
            return f"{path} is gone. Put it back, or run `panewatch trust` there to do without it."
        if text == trusted:
            return None
        parse_project(text, path.parent)
    except BadInput as error:
        return str(error)
    return f"{path} has changed since it was trusted. To use it, run `panewatch trust` there."


def _copy_path(root: Root, tree: WorkTree) -> Path:
    """A folder that its repository does not list has a copy of its own, and can neither use nor replace that one's."""
    owner = f"{tree.git_dir}" if tree.listed else f"{tree.git_dir}\0{tree.top}"
    return root.projects / f"{blake3(os.fsencode(owner)).hexdigest(16)}.json"


def _mark(tree: WorkTree) -> str | None:
    with suppress(OSError, UnicodeError):
        return read_regular(tree.git_dir / _MARK_FILE, 2 * _MARK_BYTES).decode("ascii") or None
    return None

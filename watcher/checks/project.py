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

from policy.jobs.record import FORMAT
from watcher.checks import PROJECT_FILE
from watcher.checks.project_file import Project, parse_project, read_text
from watcher.errors import BadInput, Refused, StorageError
from watcher.files import remove_file, write_whole
from watcher.git.repository import MARK_BYTES, MARK_FILE, WorkTree, find_work_tree, trust_mark
from watcher.registry.formats import why_too_new
from watcher.registry.root import Root


class _Copy(Struct, frozen=True):
    format: int
    git_dir: str
    mark: str
    text: str
    earlier: tuple[str, ...] = ()
    """The hashes of the versions that were trusted before this one."""


def trusted_project(root: Root, cwd: str, warn: Callable[[str], None] = lambda _: None) -> Project | None:
    """Raises StorageError if the copy is damaged, since going on would drop what it requires."""
    tree = find_work_tree(cwd)
    if tree is None:
        if os.path.lexists(stray := Path(cwd, PROJECT_FILE)):
            warn(f"{stray} is ignored, because it is not in a git work tree.")
        return None
    path, trusted = tree.top / PROJECT_FILE, trusted_text(root, tree)
    if trusted is None:
        if os.path.lexists(path):
            warn(f"{path} is not trusted, so it is ignored. To use it, run `panewatch trust` there.")
        return None
    if (difference := _difference(path, trusted)) and not _is_only_in_main_checkout(tree, trusted):
        warn(f"{difference} Until then, the version that you trusted is used.")
    return parse_project(trusted, tree.top)


def refuse_untrusted(root: Root, cwd: str) -> None:
    """Before work is added, which would otherwise be done without the checks that the file asks for."""
    tree = find_work_tree(cwd)
    copy = _read_copy(root, tree) if tree else None
    if copy is None and (why := _misplaced(cwd, tree) or (tree and _untrusted_elsewhere(root, tree))):
        raise Refused(f"no work was added: {why}")
    if tree is None:
        return
    try:
        text = read_text(path := tree.top / PROJECT_FILE)
        if text is None or (copy and (text == copy.text or _hash(text) in copy.earlier)):
            return
        parse_project(text, tree.top)
    except BadInput as error:
        step = "" if "panewatch trust" in str(error) else " Then run `panewatch trust`."
        raise Refused(f"no work was added: {error}{step}") from error
    why = "has changed since it was trusted" if copy else "is not trusted"
    moved = (
        ""
        if copy or not _moved_copies(root, tree)
        else " A repository that was moved or renamed must be trusted again."
    )
    raise Refused(f"no work was added: {path} {why}.{moved} Run `panewatch trust` in {tree.top}.")


def refuse_lost_trust(root: Root, cwd: str) -> None:
    """Before a waiting task starts: its repository's mark has been removed, or a clone has taken its place."""
    tree = find_work_tree(cwd)
    had_copy = tree and _copy_path(root, tree).exists() and os.path.lexists(tree.top / PROJECT_FILE)
    if tree and had_copy and _read_copy(root, tree) is None:
        raise Refused(f"{tree.top / PROJECT_FILE} is no longer trusted. Run `panewatch trust` there")


def _misplaced(cwd: str, tree: WorkTree | None) -> str | None:
    """A file that is meant for this folder, but that `trust` would not find."""
    for folder in (start := Path(os.path.realpath(cwd)), *start.parents):
        if tree and folder == tree.top:
            break
        if not os.path.lexists(path := folder / PROJECT_FILE):
            continue
        if os.path.lexists(folder / ".git"):
            step = "If that was moved or renamed, run `git worktree repair` in it, then `panewatch trust`."
            return f"{path} cannot be trusted, since its repository is not found. {step}"
        if tree and not os.path.lexists(tree.top / PROJECT_FILE):
            return f"{path} counts only at the top of the work tree. Move it to {tree.top}, then run `panewatch trust`."
        if not tree and folder == start:
            return f"{path} counts only in a git work tree. Run `git init` there, then `panewatch trust`."
    return None


def _untrusted_elsewhere(root: Root, tree: WorkTree) -> str | None:
    """For a work tree that lacks the file, where a trusted copy would apply all the same."""
    if os.path.lexists(tree.top / PROJECT_FILE):
        return None
    main = tree.git_dir.parent
    if tree.listed and tree.git_dir.name == ".git" and os.path.lexists(main / PROJECT_FILE):
        return (
            f"{main / PROJECT_FILE} applies to this work tree too, but is not trusted. Run `panewatch trust` in {main}."
        )
    if _moved_copies(root, tree):
        return (
            f"the repository of {tree.top} was moved or renamed since it was trusted. "
            f"Put its {PROJECT_FILE} back if you still want it. Then run `panewatch trust` there."
        )
    return None


def _moved_copies(root: Root, tree: WorkTree) -> dict[Path, _Copy]:
    """Those that were kept for this repository while it had another path. They count for nothing."""
    mark, found = trust_mark(tree), {}
    for path in sorted(root.projects.glob("*.json")) if mark and tree.listed else ():
        with suppress(OSError, ValueError, msgspec.DecodeError):
            copy = msgspec.json.decode(path.read_bytes(), type=_Copy)
            if copy.mark == mark and not os.path.lexists(Path(copy.git_dir, MARK_FILE)):
                found[path] = copy
    return found


def moved_text(root: Root, tree: WorkTree) -> str | None:
    return next((copy.text for copy in _moved_copies(root, tree).values()), None)


def trusted_text(root: Root, tree: WorkTree) -> str | None:
    copy = _read_copy(root, tree)
    return copy.text if copy else None


def _read_copy(root: Root, tree: WorkTree) -> _Copy | None:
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
    return copy if copy.mark == trust_mark(tree) else None


def keep_copy(root: Root, tree: WorkTree, text: str) -> None:
    moved = _moved_copies(root, tree)
    copies = filter(None, (*moved.values(), _read_copy(root, tree)))
    earlier = tuple(dict.fromkeys(one for copy in copies for one in (*copy.earlier, _hash(copy.text))))
    if (mark := trust_mark(tree)) is None:
        mark = os.urandom(MARK_BYTES).hex()
        write_whole(tree.git_dir / MARK_FILE, bytes(mark, "ascii"))
    shown_dir = os.fsencode(tree.git_dir).decode(errors="replace")
    write_whole(_copy_path(root, tree), msgspec.json.encode(_Copy(FORMAT, shown_dir, mark, text, earlier)))
    for path in moved.keys() - {_copy_path(root, tree)}:
        remove_file(path)


def drop_copy(root: Root, tree: WorkTree) -> None:
    for path in (_copy_path(root, tree), *_moved_copies(root, tree)):
        remove_file(path)


def _hash(text: str) -> str:
    return blake3(text.encode()).hexdigest()


def _is_only_in_main_checkout(tree: WorkTree, trusted: str) -> bool:
    """As before the file is committed. It is not gone, and `trust` in a linked tree would drop it for all of them."""
    with suppress(BadInput):
        lacks_it = not os.path.lexists(tree.top / PROJECT_FILE)
        return lacks_it and tree.git_dir.name == ".git" and read_text(tree.git_dir.parent / PROJECT_FILE) == trusted
    return False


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
    return f"{path} differs from the version that was trusted last. To use it, run `panewatch trust` there."


def _copy_path(root: Root, tree: WorkTree) -> Path:
    """A folder that its repository does not list has a copy of its own, and can neither use nor replace that one's."""
    owner = f"{tree.git_dir}" if tree.listed else f"{tree.git_dir}\0{tree.top}"
    return root.projects / f"{blake3(os.fsencode(owner)).hexdigest(16)}.json"

"""The trials that passed. Each holds for one repository, one commit and the settings that were tried."""

from pathlib import Path

from blake3 import blake3
from msgspec.structs import replace

from watcher.checks.project_file import Project
from watcher.files import storage, write_whole
from watcher.git.repository import find_work_tree, trust_mark
from watcher.registry.root import Root

_KEPT = 500


def has_passed(root: Root, project: Project, commit: str, require: tuple[str, ...]) -> bool:
    return _path(root, project, commit, require).exists()


def keep_pass(root: Root, project: Project, commit: str, require: tuple[str, ...]) -> None:
    write_whole(path := _path(root, project, commit, require), b"", durable=False)
    with storage("remove", path.parent):
        for old in sorted(path.parent.glob("*.passed"), key=lambda one: one.stat().st_mtime)[:-_KEPT]:
            old.unlink(missing_ok=True)


def _path(root: Root, project: Project, commit: str, require: tuple[str, ...]) -> Path:
    """The same from each work tree of the repository."""
    tree = find_work_tree(project.top)
    named = (tree and (tree.git_dir, trust_mark(tree)), commit, replace(project, top=""), require)
    return root.path / "trials" / f"{blake3(ascii(named).encode()).hexdigest(16)}.passed"

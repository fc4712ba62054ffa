"""A task's own work tree: making it, reading its work, bringing it up to the tip, and removing it.

A record beside the tree says how far each of these got, so any method may be called again after a crash. Only one
caller may use a tree at a time, and none while its agent works.
"""

import copy
import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from policy.queue.landing import GITLINK, Conflict, Kept, Obstacle, lacks_filter, loses_encryption, version_file
from watcher.errors import Refused, StorageError
from watcher.files import remove_with_parts, storage
from watcher.git import disk, objects, task_files
from watcher.git.branches import HEADS
from watcher.git.checkout import git_crypt_settings
from watcher.git.command import Git, TreeUnreadable
from watcher.git.json_files import load_json, save_json
from watcher.git.merging import Work, changed_files, merge, new_markers
from watcher.git.repository import pointed_at
from watcher.git.snapshot import Tree, TreeState

VERSIONS_FOLDER = ".mam/work/conflicts"
"""In the tree, where a sandboxed agent can read it."""


class Saved(Struct, frozen=True):
    """This work is safe once the branch has the commit."""

    tree: str
    branch: str
    commit: str


class _Update(Struct, frozen=True):
    before: str
    after: str


class _Record(Struct, frozen=True):
    state: Literal["making", "ready", "removing"]
    base: str
    included: tuple[str, ...] = ()
    update: _Update | None = None
    """Of the files, if one has begun and not ended."""
    conflicts: tuple[Conflict, ...] = ()
    stamps: dict[str, str | None] = {}
    """Of the conflicts that have no markers, as the agent got them."""
    saved: Saved | None = None


def tree_path(environ: Mapping[str, str], user_top: str, task_id: str) -> Path:
    """Git names its own folder for the tree alike, if the name is this plain."""
    project = "-".join(re.findall(r"[A-Za-z0-9]+", os.path.basename(user_top)))[:30] or "task"
    return disk.data_folder(environ, "trees") / f"{project}-{task_id}"


class TaskTree:
    """Its methods raise PanewatchError. `artifacts` are always the files that checks left."""

    def __init__(self, user: Tree, path: Path) -> None:
        self.user, self.path, self._record_path = user, path, path.with_name(f"{path.name}.json")
        self.tree = copy.copy(user)
        self.tree.top = str(path)

    @property
    def base(self) -> str:
        """The tip that it was made at, or last brought up to."""
        return self._ready().base

    @property
    def is_ready(self) -> bool:
        record = self._read()
        return record is not None and record.state == "ready" and os.path.lexists(self.path)

    def make(self, tip: str, kept: Kept | None = None) -> tuple[Conflict, ...]:
        """With the kept work on top, and its conflicts. A tree that is ready stays as it is."""
        if self.is_ready:
            return self.open_conflicts()
        if self._read() is None and os.path.lexists(self.path):
            raise Refused(f"{self.path} is in the way, and panewatch did not make it. Move it, and retry the task.")
        self._write(record := _Record("making", tip))
        user = self.user.git()
        with storage("make", self.path):
            self._delete(user)
            user.run("worktree", "add", "--detach", "--no-checkout", str(self.path), tip, **objects.settings())
            git = self.tree.git()
            task_files.copy_keys(user, git.git_dir)
            task_files.check_out(self.user, self.tree, "", None, tip)
            record = replace(record, state="ready", included=tuple(task_files.copy_included(self.user, self.tree.top)))
        if kept:
            work = Work(git.line("rev-parse", "--verify", f"{kept.commit}^"), objects.tree_of(git, kept.commit))
            record = self._planned(git, record, tip, work, tip, kept.conflicts)
        self._write(record)
        return self.open_conflicts()

    def read_work(self, tip: str, artifacts: Collection[str] = ()) -> Work | Obstacle:
        """The files as they are now, stored through the repository's filters."""
        record, git = self._ready(), self.tree.git()
        now = self.tree.snapshot().without(artifacts)
        if inner := task_files.inner_work(self.tree, now):
            return Obstacle("inner_work", tuple(inner))
        task_files.share_submodule_commits(self.user, self.tree, now)
        if now.head:
            # The agent may have switched to a branch, which nobody else could use then.
            git.run("update-ref", "--no-deref", "HEAD", now.head)
        base = _base_of(git, now.head, record.base, tip)
        tree = _store(git, base, now, frozenset(record.included))
        paths = changed_files(git, base, tree)
        was, filters = objects.filters_in(git, base, paths), git.filters_of(paths)
        plain = tuple(
            path
            for path, name in filters.items()
            if lacks_filter(name, git.running_filters, git.untrusted_filters) or loses_encryption(was[path], name)
        )
        return Obstacle("unfiltered", plain) if plain else Work(base, tree)

    def catch_up(self, tip: str, artifacts: Collection[str] = ()) -> tuple[Conflict, ...] | Obstacle:
        """Afterwards HEAD is the tip, and the work is staged on top of it."""
        work = self.read_work(tip, artifacts)
        if isinstance(work, Obstacle):
            return work
        git, earlier = self.tree.git(), self.open_conflicts()
        marked = new_markers(git, work.base, work.tree, {one.path for one in earlier})
        still_open = tuple(one for one in earlier if one.kind != "marked" or one.path in marked)
        record = replace(self._ready(), conflicts=still_open)
        is_current = work.base == record.base == tip
        self._write(record if is_current else self._planned(git, record, work.tree, work, tip, still_open))
        return self.open_conflicts()

    def open_conflicts(self) -> tuple[Conflict, ...]:
        """Those that had markers at the last `catch_up`, and the others until their path is touched."""
        record = self._ready()
        return tuple(
            one for one in record.conflicts if one.kind == "marked" or record.stamps[one.path] == self._stamp(one)
        )

    def note_saved(self, saved: Saved) -> None:
        self._write(replace(self._ready(), saved=saved))

    def remove(self, artifacts: Collection[str] = ()) -> bool:
        """False, with nothing removed, while it holds work that no branch has."""
        record = self._read()
        return not (record and self.is_ready and not self._is_safe(record, artifacts)) and self.discard()

    def discard(self) -> bool:
        """With whatever it holds. False if what is there is no tree that we made."""
        record = self._read()
        if record:
            self._write(replace(record, state="removing"))
            with storage("remove", self.path):
                self._delete(self.user.git())
        elif os.path.lexists(self.path):
            return False
        remove_with_parts(self._record_path)
        return True

    def _is_safe(self, record: _Record, artifacts: Collection[str]) -> bool:
        work, git, saved = self.read_work(record.base, artifacts), self.tree.git(), record.saved
        # In the middle of a rebase, the files hold only a part of the work.
        if isinstance(work, Obstacle) or os.path.exists(f"{git.git_dir}/rebase-merge"):
            return False
        if saved and saved.tree == work.tree and objects.contains(git, HEADS + saved.branch, saved.commit):
            return True
        return work.tree == objects.tree_of(git, work.base)

    def _delete(self, user: Git) -> None:
        """`git worktree remove` refuses a half-made tree, and `prune` would also take those of the user's."""
        disk.remove(str(self.path))
        for folder in Path(objects.common_dir(user), "worktrees").glob(f"{self.path.name}*"):
            if pointed_at(folder / "gitdir") in (None, self.path / ".git"):
                disk.remove(str(folder))

    def _planned(
        self, git: Git, record: _Record, on_disk: str, work: Work, tip: str, still_open: Collection[Conflict]
    ) -> _Record:
        merged = merge(git, work, tip)
        conflicts = {one.path: one for one in (*still_open, *merged.conflicts)}
        conflicts |= {one.path: one for one in still_open if conflicts[one.path].kind == "marked" != one.kind}
        before = objects.make_commit(git, objects.tree_of(git, on_disk), [], "before")
        after = objects.make_commit(git, merged.tree, [tip, before], "after")
        return replace(record, base=tip, update=_Update(before, after), conflicts=tuple(conflicts.values()))

    def _ready(self) -> _Record:
        record = self._read()
        if record is None or record.state != "ready" or not os.path.exists(self.path / ".git"):
            raise TreeUnreadable(f"the task's work tree {self.path} is gone. Retry the task.")
        if record.update:
            with storage("update", self.path):
                record = self._finish_update(record, record.update)
            self._write(record)
        return record

    def _finish_update(self, record: _Record, update: _Update) -> _Record:
        git = self.tree.git()
        disk.remove(f"{git.git_dir}/HEAD.lock")
        # Until the files are whole again, this keeps `git gc` from the work.
        git.run("update-ref", "--no-deref", "HEAD", update.after, **objects.settings())
        task_files.check_out(self.user, self.tree, "", update.before, update.after)
        unmarked = [one for one in record.conflicts if one.kind != "marked"]
        self._write_versions(git, unmarked)
        git.run("update-ref", "--no-deref", "HEAD", record.base, **objects.settings())
        return replace(record, update=None, stamps={one.path: self._stamp(one) for one in unmarked})

    def _write_versions(self, git: Git, conflicts: Collection[Conflict]) -> None:
        disk.remove_inside(git.top, VERSIONS_FOLDER)
        decrypting = objects.settings(*git_crypt_settings(git))
        for one in conflicts:
            sides = version_file(VERSIONS_FOLDER, "branch", one.path), version_file(VERSIONS_FOLDER, "task", one.path)
            for path, entry in zip(sides, (one.on_branch, one.in_task), strict=True):
                if entry:
                    mode, name = entry.split()
                    asked = "cat-file", "--filters", f"--path={one.path}", name
                    data = f"commit {name}\n".encode() if mode == GITLINK else git.run(*asked, **decrypting)
                    disk.make_folder(git.top, os.path.dirname(path))
                    Path(git.top, path).write_bytes(data)
        if conflicts:
            Path(git.top, VERSIONS_FOLDER, ".gitignore").write_text("*\n")

    def _stamp(self, conflict: Conflict) -> str | None:
        if conflict.kind == "submodule" and self.tree.has_repository(f"{conflict.path}/"):
            return objects.resolve(self.tree.git(f"{conflict.path}/"), "HEAD")
        return disk.stamp(f"{self.path}/{conflict.path}")

    def _read(self) -> _Record | None:
        try:
            return load_json(self._record_path, _Record)
        except FileNotFoundError:
            return None
        except (OSError, ValueError) as error:
            advice = f"Save what you need from {self.path}, then remove both."
            raise StorageError(f"cannot read {self._record_path}: {error}. {advice}") from error

    def _write(self, record: _Record) -> None:
        save_json(self._record_path, record)


def _base_of(git: Git, head: str | None, base: str, tip: str) -> str:
    """If the agent went to an older commit, what that lacks is not the agent's to undo."""
    if head is None or head == base:
        return base
    edge = git.line("rev-list", "--boundary", head, f"^{base}", f"^{tip}", "--")
    shares_history = not edge or "-" in edge
    return git.line("merge-base", head, base, tip) if shares_history else base


def _store(git: Git, base: str, now: TreeState, included: Collection[str]) -> str:
    """Files that the agent committed are read again, since it may have gone around a filter."""
    committed, inner = objects.differences(git, base, now.head), tuple(now.inner)
    changes = {path: new for path, (_, new) in committed.items()}
    changes |= {path: new for path, (_, new) in now.dirty.items() if not path.startswith(inner)}
    in_base = {path: old for path, (old, _) in (now.dirty | committed).items()}
    changes = {
        path: new for path, new in changes.items() if in_base[path] or not (path in included or "/.mam/" in f"/{path}")
    }
    with objects.scratch_index(git, base) as index:
        index.put({path: None for path, new in changes.items() if new is None})
        index.put({path: new for path, new in changes.items() if new and new.startswith(GITLINK)})
        index.add_from_disk([path for path, new in changes.items() if new and not new.startswith(GITLINK)])
        return index.write_tree()

"""How a job's test files differ from those of its start point, and the tree with the start point's put back."""

import os
import sys
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from difflib import unified_diff
from functools import cached_property
from itertools import islice
from pathlib import Path

from policy.jobs.check_records import NamedCommand
from policy.old_tests import names
from policy.old_tests.mixed_files import is_mixed, parts_for_tests, put_back
from policy.old_tests.roles import FileRoles
from policy.queue.landing import GITLINK
from watcher.checks.failures import CheckFailed
from watcher.files import read_regular
from watcher.git import disk
from watcher.git.command import lines
from watcher.git.content import Blob, Content, File, include_patterns, included_files, of_commit, of_work_tree
from watcher.git.repository import find_work_tree
from watcher.git.snapshot import Changes, Tree, TreeState, by_repository
from watcher.git.start_point import IgnoredAtStart, StartSnapshot, disk_state
from watcher.text import name_some, printable

MAX_IGNORED_FILES = 200_000
_MAX_TEXT_BYTES = 4 << 20
_TOO_MANY = "(more ignored files than are looked through)"


class StartFiles:
    """The files of a start point, and their roles. Raises TreeUnreadable."""

    def __init__(self, tree: Tree, snapshot: TreeState, globs: Iterable[str] = (), command: str = "") -> None:
        """`globs` is the project's `test_files`, and `command` that of its `test` check."""
        self.tree, self.snapshot = tree, snapshot
        entries = tree.entries_in(snapshot) | {path: entry for path, (_, entry) in snapshot.dirty.items()}
        self.entries = {path: entry for path, entry in entries.items() if _is_file(entry) and entry}
        self.roles = FileRoles(self.entries, self.read, globs, command, sys.stdlib_module_names)

    def read(self, paths: Collection[str]) -> dict[str, str]:
        """One whose object is missing is left out."""
        texts = {}
        for folder, inside in by_repository(paths, self.snapshot.heads).items():
            blobs = lines(self.entries[folder + path].split()[1] for path in inside)
            output, at = self.tree.git(folder).run("cat-file", "--batch=%(objectsize)", stdin=blobs), 0
            for path in inside:
                header = output[at : output.index(b"\n", at)]
                at += len(header) + 1
                if header.isdigit():
                    texts[folder + path] = os.fsdecode(output[at : at + int(header)])
                    at += int(header) + 1
        return texts

    def record_ignored(self) -> IgnoredAtStart:
        """Call it while the work tree is still at the start point."""
        return IgnoredAtStart(self.ignored_test_files(self.snapshot), include_patterns(self.tree.top))

    def ignored_test_files(self, now: TreeState) -> dict[str, str]:
        """What checks left counts too, since `now` does not have it."""
        top, listing = self.tree.top, ("ls-files", "-z", "--others", "--directory")
        roots = [folder + path for folder in now.heads for path in self.tree.git(folder).words(*listing)]
        found = disk.walk(top, roots, lambda folder: folder in now.inner or self._is_passed_over(folder))
        paths = [path for path, _ in islice(found, MAX_IGNORED_FILES + 1)]
        if len(paths) > MAX_IGNORED_FILES:
            # It never equals an earlier record, so the old tests are run.
            return {_TOO_MANY: os.urandom(8).hex()}
        files = (path for path in paths if not path.endswith("/") and path not in now.dirty)
        wanted = (path for path in files if names.split(path)[1] not in names.CACHES and self.roles.is_test_file(path))
        return {path: _state(f"{top}/{path}") for path in wanted}

    def _is_passed_over(self, folder: str) -> bool:
        whole, name = f"{self.tree.top}/{folder}", names.split(folder[:-1])[1]
        if name in names.CACHES or name in ("node_modules", ".git", ".mam") or disk.is_cargo_cache(whole):
            return True
        if os.path.isfile(f"{whole}.git") and (other := find_work_tree(whole)):
            return other.listed and other.top == Path(whole)
        return disk.is_python_environment(whole) and not self.roles.stands_in(f"{folder}__init__.py")


class ChangedTests:
    """From a start point to a work tree as it is now. It needs no clean tree. Raises TreeUnreadable."""

    def __init__(
        self, start: StartFiles, recorded: IgnoredAtStart, now: TreeState, artifacts: Collection[str] = ()
    ) -> None:
        """`now` is a snapshot without what checks left, which `artifacts` names."""
        self._start, self._recorded, self._now, self._top = start, recorded, now, start.tree.top
        self._all = start.tree.changes(start.snapshot, now)
        files = {path: change for path, change in self._all.items() if any(map(_is_file, change))}
        self.whole: Changes = {path: change for path, change in files.items() if self._is_test_file(path)}
        """The test files that git sees."""
        mixed = [path for path in files if is_mixed(path) and path not in self.whole]
        old = start.read([path for path in mixed if path in start.entries])
        texts = {path: (old.get(path, ""), self._text(path)) for path in mixed}
        self._mixed = {path: both for path, both in texts.items() if any(self._parts(path, both))}
        ignored = self._ignored_now()
        differing = {path for path, _ in ignored.items() ^ recorded.test_files.items()}
        self._ignored = {path for path in differing if printable(path) not in artifacts or self._takes_over(path)}
        moved = now.inner.keys() ^ start.snapshot.inner.keys()
        self._repositories = {folder for folder in moved if self._holds_tests(folder)}

    @property
    def paths(self) -> list[str]:
        """Each test file that changed, appeared or went. With none, the old tests are the new ones."""
        return sorted({*self.whole, *self._mixed, *self._ignored, *self._repositories})

    def with_own_tests(self) -> Content:
        """The work tree as it is, with the ignored files that `.worktreeinclude` named at the start."""
        tree = self._start.tree
        return of_work_tree(tree, self._now, included_files(tree, self._recorded.include_patterns))

    def with_old_tests(self) -> Content:
        """Raises CheckFailed if a test file is changed of which no copy exists."""
        own, roles, recorded = self.with_own_tests(), self._start.roles, self._recorded.test_files
        included = {path for path in own.files if path not in self._now.dirty and path not in self._now.unfiltered}
        lost = (included & self._ignored & recorded.keys()) | (self._repositories - self._now.inner.keys())
        if lost:
            shown = name_some([printable(path) for path in lost])
            raise CheckFailed(f"git has no copy of these test files, so they cannot be put back: {shown}")
        files: dict[str, File | None] = {
            path: None for path in included if path not in recorded and roles.is_test_file(path)
        }
        files |= {path: Blob(old) if old and _is_file(old) else None for path, (old, _) in self.whole.items()}
        for path, (old, new) in self._mixed.items():
            is_new_package = not roles.had_folder(names.split(path)[0])
            text = put_back(path, old, new, roles.command, is_new_package) if new else old
            files[path] = os.fsencode(text) if text else None
        for folder in self._repositories:
            files |= {path: None for path in self._entries_now(folder) if self._is_test_file(path)}
        return Content(own.tree, own.heads, own.files | files, self._takes_over)

    def diff(self) -> str:
        """Of a file that is ignored, encrypted or binary, only the name. It is not fit for a terminal yet."""
        seen = {*self.whole, *self._mixed}
        shown = seen - self._start.tree.secret(seen, self._now)
        old = self._start.read([path for path in self.whole if path in shown and path in self._start.entries])
        texts = {path: (old.get(path, ""), self._text(path)) for path in self.whole if path in shown}
        texts |= {path: self._parts(path, both) for path, both in self._mixed.items() if path in shown}
        return "".join(_diff(path, *texts.get(path, ("", ""))) for path in self.paths)

    def _ignored_now(self) -> dict[str, str]:
        return self._start.ignored_test_files(self._now)

    def _is_test_file(self, path: str) -> bool:
        return self._start.roles.is_test_file(path, self._changed_source_in)

    def _changed_source_in(self, folder: str) -> Iterable[str]:
        beside = (path for path in self._all if names.split(path)[0] == folder)
        return (self._text(path) for path in beside if not self._start.roles.is_test_file(path))

    def _takes_over(self, path: str) -> bool:
        return names.configures_runner(path) or (path.endswith((".py", ".pyc")) and self._start.roles.stands_in(path))

    def _holds_tests(self, folder: str) -> bool:
        """Of a repository inside, which only one of the two snapshots has."""
        held = self._entries_now(folder) if folder in self._now.inner else self._start.entries
        return any(path.startswith(folder) and self._start.roles.is_test_file(path) for path in held)

    def _entries_now(self, folder: str) -> list[str]:
        head = self._now.inner[folder]
        listed = self._start.tree.git(folder).words("ls-tree", "-r", "-z", "--name-only", head) if head else []
        return [folder + path for path in listed if folder + path not in self._start.entries]

    def _parts(self, path: str, texts: tuple[str, str]) -> tuple[str, str]:
        return parts_for_tests(path, *texts, self._start.roles.command)

    def _text(self, path: str) -> str:
        """One that cannot be read is taken for binary."""
        whole = Path(self._top, path)
        with suppress(OSError):
            if whole.is_symlink():
                return f"link to {os.readlink(whole)}\n"
            return os.fsdecode(read_regular(whole, _MAX_TEXT_BYTES)) if whole.exists() else ""
        return "\0"


class ChangedInCommit(ChangedTests):
    """Between two commits. The included files are the user's, and the same for both."""

    def __init__(self, content: Content, start_commit: str, tests: Sequence[NamedCommand]) -> None:
        self._content = content
        start = start_files(content.tree, of_commit(content.tree, start_commit).as_committed(), tests)
        included = dict.fromkeys(filter(start.roles.is_test_file, content.files), "")
        super().__init__(start, IgnoredAtStart(included, ""), content.as_committed())

    def with_own_tests(self) -> Content:
        return self._content

    def _ignored_now(self) -> dict[str, str]:
        return self._recorded.test_files

    @cached_property
    def _files(self) -> StartFiles:
        return StartFiles(self._start.tree, self._now)

    def _text(self, path: str) -> str:
        return self._files.read([path]).get(path, "\0") if path in self._files.entries else ""


def start_files(tree: Tree, snapshot: TreeState, tests: Sequence[NamedCommand]) -> StartFiles:
    """`tests` are the project's test checks."""
    return StartFiles(tree, snapshot, tests[0].test_files, " && ".join(test.run for test in tests))


def changed_in_work_tree(
    tree: Tree, start: StartSnapshot, now: TreeState, artifacts: Collection[str], tests: Sequence[NamedCommand]
) -> ChangedTests:
    """Where the start point recorded no ignored files, each counts as new."""
    files = start_files(tree, (start.tests_from or start.snapshot).without(artifacts), tests)
    return ChangedTests(files, start.ignored or IgnoredAtStart({}, include_patterns(tree.top)), now, artifacts)


def _is_file(entry: str | None) -> bool:
    return entry is not None and not entry.startswith((GITLINK, "040000"))


def _state(path: str) -> str:
    with suppress(OSError):
        if os.lstat(path).st_size <= _MAX_TEXT_BYTES and os.access(path, os.R_OK):
            return disk_state(path)
    return disk.stamp(path) or ""


def _diff(path: str, old: str, new: str) -> str:
    header = f"diff --git a/{path} b/{path}\n"
    if old == new or "\0" in old or "\0" in new or len(old) > _MAX_TEXT_BYTES:
        return f"{header}This file differs, but its content is not shown.\n"
    return header + lines(unified_diff(old.splitlines(), new.splitlines(), f"a/{path}", f"b/{path}", lineterm=""))

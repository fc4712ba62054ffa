"""Bringing the files of a clean tree to a given content, by writing only those that differ."""

import os
import shutil
import stat
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from blake3 import blake3
from msgspec import Struct

from policy.old_tests.names import COMPILER_CACHES, INSTALL_FOLDERS, split
from watcher.files import open_regular
from watcher.git import disk
from watcher.git.checkout import Checkout, borrowed_history
from watcher.git.content import Blob, Content, Copy, File, gitlinks
from watcher.git.objects import differences
from watcher.git.snapshot import by_repository

TREE, TOOLS = "tree", "tools"
"""Folders of a clean tree's home. The second has the tree's own git config and Python."""


class Repository(Struct):
    head: str | None = None
    gitlinks: list[str] = []
    settings_hash: str = ""
    index_hash: str = ""


class Placed(Struct):
    """A file that differs from the commit."""

    source: str
    digest: str
    stamp: str | None


class State(Struct):
    """What a clean tree held when it was last made ready."""

    repositories: dict[str, Repository] = {}
    placed: dict[str, Placed] = {}
    made: dict[str, str] = {}
    """By `setup`, with each file's size and time."""
    setup: str | None = None
    """Names the command that made them, once it has succeeded."""
    installs_only: bool = False


class Outdated(Exception):
    """The tree must be made from nothing."""


class TreeFiles:
    """For one content. Raises OSError, TreeUnreadable and Outdated."""

    def __init__(self, home: Path, content: Content, state: State, user_tops: Collection[Path]) -> None:
        self._content, self._state, self._user_tops = content, state, user_tops
        self._top = str(home / TREE)
        self._checkouts = {
            folder: Checkout(
                content.tree.git(folder),
                f"{self._top}/{folder}".rstrip("/"),
                home / f"index-{blake3(os.fsencode(folder)).hexdigest(8)}",
            )
            for folder in sorted(content.heads)
        }
        self.changed: set[str] = set()
        """The paths whose content differs from that of the last run."""

    def update(self, adopt: bool = False, rewrite: Collection[str] = ()) -> bool:
        """Whether all that `setup` made is as it was. With `adopt`, what else lies there counts as made by `setup`."""
        if self._state.repositories and self._state.repositories.keys() != self._checkouts.keys():
            raise Outdated
        stale, roots, histories = set(rewrite), [f"../{TOOLS}"], {}
        with ThreadPoolExecutor(3) as threads:
            for folder, checkout in self._checkouts.items():
                settings = threads.submit(checkout.settings_hash)
                histories[folder] = threads.submit(borrowed_history, checkout.git)
                disk.make_folder(os.path.dirname(self._top), f"{TREE}/{folder}")
                repository = self._move(folder, checkout)
                untracked = threads.submit(checkout.untracked)
                stale.update(folder + path for path in set(checkout.stale()).difference(repository.gitlinks))
                roots += (folder + path for path in (*untracked.result(), *repository.gitlinks))
                if repository.settings_hash not in ("", settings.result()):
                    raise Outdated
                repository.settings_hash = settings.result()
        # Git lists no folder that has taken the place of a tracked file.
        roots += (path for path in stale if disk.is_real_folder(f"{self._top}/{path}"))
        is_intact = self._remove_strays(roots, adopt)
        self._restore(stale)
        self._place(rewrite)
        left_out = (path for path, file in self._content.files.items() if file is None)
        for folder in {split(path)[0] for path in (*left_out, *self.changed)}:
            disk.remove_empty_folders(self._top, folder)
        for folder, checkout in self._checkouts.items():
            repository = self._state.repositories[folder]
            for path in {folder + path for path in repository.gitlinks} - self._content.files.keys():
                disk.make_folder(self._top, path)
            checkout.write_git_folder(repository.head, histories[folder].result())
            repository.index_hash = checkout.index_hash()
        return is_intact

    def paths(self) -> list[str]:
        tracked = (folder + path for folder, checkout in self._checkouts.items() for path in checkout.tracked())
        return [path for path in {*tracked, *self._content.files} if self._content.files.get(path, b"") is not None]

    def _move(self, folder: str, checkout: Checkout) -> Repository:
        head, was = self._content.heads[folder], self._state.repositories.get(folder)
        if was and was.index_hash != checkout.index_hash():
            raise Outdated
        if was and was.head == head:
            return was
        if was:
            changed = [folder + path for path in differences(checkout.git, was.head, head)]
            if any(split(path)[1] == ".gitattributes" for path in changed):
                raise Outdated
            self.changed.update(changed)
        checkout.move_to(head)
        now = Repository(head, list(gitlinks(checkout.git, head)) if head else [], was.settings_hash if was else "")
        self._state.repositories[folder] = now
        return now

    def _remove_strays(self, roots: list[str], adopt: bool) -> bool:
        """Whether the files that `setup` made, which stay, are as they were."""
        files, made = self._content.files, self._state.made
        gitlinks = (f"{folder}{path}/" for folder, one in self._state.repositories.items() for path in one.gitlinks)
        wanted = _with_parents([*(path for path in files if files[path] is not None), *self._checkouts, *gitlinks])
        found = {}
        for path, status in disk.walk(self._top, roots, self._is_kept):
            if path in wanted:
                continue
            if adopt or path in made:
                # Not by the time of the last change, which a new hard link from a package cache moves too.
                found[path] = "" if path.endswith("/") else f"{status.st_mode:o} {status.st_size} {status.st_mtime_ns}"
            else:
                disk.remove(f"{self._top}/{path}")
        if adopt:
            self._state.made = found
        return found == self._state.made

    def _is_kept(self, folder: str) -> bool:
        is_cache = split(folder[:-1])[1] in COMPILER_CACHES or disk.is_cargo_cache(f"{self._top}/{folder}")
        return is_cache or folder in self._checkouts

    def _restore(self, stale: set[str]) -> None:
        """The commits' own files."""
        files, placed = self._content.files, self._state.placed
        no_longer_placed = placed.keys() - files.keys()
        self._state.placed = {path: one for path, one in placed.items() if path in files}
        self.changed |= no_longer_placed
        stale -= files.keys()
        self._clear(stale | no_longer_placed)
        # Git does not list a tracked one that has the commit's content.
        for folder in by_repository(no_longer_placed - stale, self._checkouts):
            stale |= no_longer_placed.intersection(folder + path for path in self._checkouts[folder].tracked())
        for folder, paths in by_repository(sorted(stale), self._checkouts).items():
            self._checkouts[folder].write(paths)
        self._redirect_links(stale)

    def _place(self, rewrite: Collection[str]) -> None:
        """The files that differ from the commits."""
        placed, due = self._state.placed, dict[str, tuple[File | None, str]]()
        for path, file in sorted(self._content.files.items()):
            source, was = _version(file), placed.get(path)
            if not was or (was.source, was.stamp) != (source, self._stamp(path)) or path in rewrite:
                due[path] = file, source
        self._clear(due)
        digests = {path: self._write(path, file) for path, (file, _) in due.items() if isinstance(file, Copy | bytes)}
        blobs = {path: file.entry for path, (file, _) in due.items() if isinstance(file, Blob)}
        for folder, paths in by_repository(blobs, self._checkouts).items():
            self._checkouts[folder].write_blobs({path: blobs[folder + path] for path in paths})
        self._redirect_links(due)
        for path, (_, source) in due.items():
            now = Placed(source, digests.get(path, source), self._stamp(path))
            if path not in placed or placed[path].digest != now.digest:
                self.changed.add(path)
            placed[path] = now

    def _stamp(self, path: str) -> str | None:
        """A folder may have taken the place of a file that is left out."""
        stamp = disk.stamp(f"{self._top}/{path}")
        return None if stamp and stat.S_ISDIR(int(stamp.split()[0], 8)) else stamp

    def _clear(self, paths: Collection[str]) -> None:
        # Python takes a file for unchanged if it has the same size and was written in the same second.
        for folder in {split(path)[0] for path in paths if path.endswith(".py")}:
            if os.path.lexists(f"{self._top}/{folder}__pycache__"):
                disk.remove_inside(self._top, f"{folder}__pycache__")
        for path in paths:
            if self._stamp(path):
                disk.remove_inside(self._top, path)

    def _write(self, path: str, file: Copy | bytes) -> str:
        """Its digest. It gets the time of now, by which Cargo sees that it is new."""
        target = f"{self._top}/{path}"
        disk.make_folder(self._top, split(path)[0])
        disk.remove(target)
        if isinstance(file, bytes):
            Path(target).write_bytes(file)
            return _version(file)
        if os.path.islink(file.path) and not _leaves_tree_for_a_file(path, file.path):
            os.symlink(link := os.readlink(file.path), target)
            return f"link {link}"
        with open_regular(file.path) as source, open(target, "xb") as copy:
            shutil.copyfileobj(source, copy)
            os.fchmod(copy.fileno(), mode := os.fstat(source.fileno()).st_mode & 0o777)
        return f"{mode:o} {blake3().update_mmap(target).hexdigest(12)}"

    def _redirect_links(self, paths: Iterable[str]) -> None:
        """No link leads into the user's checkout, nor to packages that are installed elsewhere."""
        for link in filter(os.path.islink, (f"{self._top}/{path}" for path in paths)):
            target = Path(os.path.realpath(link))
            if target.is_relative_to(self._top):
                continue
            owner = max((top for top in self._user_tops if target.is_relative_to(top)), default=None)
            if os.path.basename(link) in INSTALL_FOLDERS or disk.is_python_environment(link):
                os.unlink(link)
            elif owner:
                os.unlink(link)
                os.symlink(self._top / target.relative_to(owner), link)


def _version(file: File | None) -> str:
    if isinstance(file, Copy):
        target = disk.stamp(os.path.realpath(file.path)) if os.path.islink(file.path) else ""
        return f"{file.path} {disk.stamp(file.path)} {target}"
    return blake3(file).hexdigest(12) if isinstance(file, bytes) else file.entry if file else ""


def _leaves_tree_for_a_file(path: str, link: str) -> bool:
    """As a `.env` that is a link to one outside. A copy of the link would lead nowhere, or to a file that is shared."""
    target = os.path.normpath(os.path.join(split(path)[0], os.readlink(link)))
    return target.startswith(("/", "../")) and os.path.isfile(link)


def _with_parents(paths: Iterable[str]) -> set[str]:
    found = set[str]()
    for path in paths:
        while path and path not in found:
            found.add(path)
            path = split(path.rstrip("/"))[0]
    return found

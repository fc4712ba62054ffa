"""One repository's part of a clean tree.

Git runs in the user's repository, with a work tree and an index of ours, so filters find their keys and LFS its files.
The `.git` that commands see in the clean tree is never read here, and is written anew for each run.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from blake3 import blake3

from watcher.git import objects
from watcher.git.command import Git, lines
from watcher.git.disk import remove

_SETTINGS = (
    *("index.sparse=false", "core.untrackedCache=false", "submodule.recurse=false"),
    *("core.trustctime=true", "core.checkStat=default"),
)
_AFFECT_CHECKOUT = ("filter.", "core.autocrlf", "core.eol", "core.symlinks")
_VISIBLE_REFS = ("refs/heads", "refs/tags", "refs/remotes")
_FILES_PER_CALL = 2500
"""So that each call ends within git's time limit."""


class Checkout:
    def __init__(self, git: Git, folder: str, index: Path) -> None:
        self.git, self.folder, self._index = git, folder, index
        self._ours = {"GIT_WORK_TREE": folder, "GIT_INDEX_FILE": str(index)}
        self._ours |= objects.settings(*_SETTINGS, *git_crypt_settings(git))

    def settings_hash(self) -> str:
        """Of the settings that decide how a file is written."""
        settings = [row for row in self.git.words("config", "--list", "-z") if row.startswith(_AFFECT_CHECKOUT)]
        return blake3(os.fsencode(repr(settings))).hexdigest(8)

    def index_hash(self) -> str:
        """Git does not verify an index that it reads."""
        with suppress(FileNotFoundError):
            return blake3(self._index.read_bytes()).hexdigest(8)
        return ""

    def move_to(self, commit: str | None) -> None:
        """Only the index. The files that this outdates are `stale` then."""
        self.git.run("read-tree", *(("--reset", commit) if commit else ("--empty",)), **self._ours)

    def stale(self) -> list[str]:
        """With submodules. `diff-files` would pass over a file that it cannot reach."""
        return self.git.words("ls-files", "-z", "--modified", **self._ours)

    def untracked(self) -> list[str]:
        return self.git.words("ls-files", "-z", "--others", "--directory", **self._ours)

    def tracked(self) -> list[str]:
        return self.git.words("ls-files", "-z", **self._ours)

    def write(self, paths: list[str]) -> None:
        self._write(paths, self._ours)

    def write_blobs(self, entries: Mapping[str, str]) -> None:
        with tempfile.TemporaryDirectory(prefix="panewatch-") as scratch:
            ours = self._ours | {"GIT_INDEX_FILE": f"{scratch}/index"}
            self.git.put_in_index(entries, **ours)
            self._write(list(entries), ours)

    def _write(self, paths: list[str], ours: Mapping[str, str]) -> None:
        for first in range(0, len(paths), _FILES_PER_CALL):
            some = lines(paths[first : first + _FILES_PER_CALL], "\0")
            self.git.run("checkout-index", "--force", "--index", "-z", "--stdin", stdin=some, **ours)

    def write_git_folder(self, commit: str | None, history: Mapping[str, str]) -> None:
        folder = Path(self.folder, ".git")
        make_git_folder(folder, history, commit)
        # With its time, by which git tells the files that changed within a second of it.
        shutil.copy2(self._index, folder / "index")


def borrowed_history(git: Git) -> dict[str, str]:
    """The files of a `.git` that borrows the repository's objects, with a copy of its branches and tags."""
    asked = "--show-object-format", "--path-format=absolute", "--git-common-dir"
    algorithm, shared = git.line("rev-parse", *asked).split("\n", 1)
    refs = git.line("for-each-ref", "--format=%(objectname) %(refname)", *_VISIBLE_REFS)
    config = "[core]\nrepositoryformatversion = 0\n"
    if algorithm != "sha1":
        config = f"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {algorithm}\n"
    files = {
        "config": f"{config}[gc]\nauto = 0\n",
        "objects/info/alternates": f"{shared}/objects\n",
        "packed-refs": f"{refs}\n" if refs else "",
    }
    with suppress(FileNotFoundError):
        files["shallow"] = Path(shared, "shallow").read_text()
    return files


def make_git_folder(folder: Path, history: Mapping[str, str], commit: str | None = None) -> None:
    remove(str(folder))
    for name in ("objects/info", "refs/heads", "refs/tags", "hooks"):
        (folder / name).mkdir(parents=True)
    for name, text in {**history, "HEAD": f"{commit or 'ref: refs/heads/main'}\n"}.items():
        (folder / name).write_bytes(os.fsencode(text))


def git_crypt_settings(git: Git) -> list[str]:
    """Where git-crypt may encrypt, it may decrypt."""
    names = (re.fullmatch(r"git-crypt(?:-([\w-]+))?", name) for name in sorted(git.running_filters))
    keys = {name[0]: f" --key-name={name[1]}" if name[1] else "" for name in names if name}
    return [f"filter.{name}.smudge=git-crypt smudge{key}" for name, key in keys.items()]

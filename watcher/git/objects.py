"""Reading and making git objects, with no work tree and no index of the user's."""

import re
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from policy.queue.landing import Identity
from watcher.errors import Refused
from watcher.files import storage
from watcher.git.command import Git, TreeUnreadable, git_version, lines

OLDEST_GIT_TO_LAND = (2, 39)
"""It has `git merge-tree --stdin`, which merges with no work tree."""
_IDENTITY_VARIABLES = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL")

Entry = str | None
"""A file's mode and object id, or None if there is no such file."""

OURSELVES = Identity("panewatch", "", "panewatch", "")
"""For commits that no branch will hold."""


def settings(*pairs: str) -> dict[str, str]:
    """The variable that gives git these `key=value`s. What git writes then outlasts a power cut."""
    always = "core.fsync=committed,reference", "core.sparseCheckout=false", "i18n.commitEncoding=UTF-8"
    quoted = (pair.replace("'", "'\\''") for pair in (*always, *pairs))
    return {"GIT_CONFIG_PARAMETERS": " ".join(f"'{pair}'" for pair in quoted)}


def require_git_to_land(environ: Mapping[str, str]) -> None:
    version = git_version(environ)
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT_TO_LAND:
        raise Refused(
            f"tasks that land on a branch need git {'.'.join(map(str, OLDEST_GIT_TO_LAND))} or later, and this is "
            f"{version}. Upgrade git, or give each task a folder with --cwd."
        )


def user_identity(git: Git, environ: Mapping[str, str]) -> Identity:
    """Never one that git guesses from the machine's name."""
    given = {name: environ[name] for name in _IDENTITY_VARIABLES if name in environ}
    given |= settings("user.useConfigOnly=true")
    try:
        rows = [git.line("var", f"GIT_{role}_IDENT", **given) for role in ("AUTHOR", "COMMITTER")]
    except TreeUnreadable as error:
        raise Refused(
            "git does not know who you are, so no task could be committed. Run "
            '`git config --global user.name "Your Name"` and `git config --global user.email you@example.com`.'
        ) from error
    return Identity(*(part for row in rows for part in row.rpartition(">")[0].split(" <", 1)))


def make_commit(git: Git, tree: str, parents: Collection[str], message: str, who: Identity = OURSELVES) -> str:
    """Unsigned: at night nobody is there to give a passphrase, and nobody has read the work yet."""
    values = who.author_name, who.author_email, who.committer_name, who.committer_email
    environ = dict(zip(_IDENTITY_VARIABLES, values, strict=True)) | settings()
    flags = (word for parent in parents for word in ("-p", parent))
    return git.line("commit-tree", "--no-gpg-sign", *flags, tree, stdin=message, **environ)


def resolve(git: Git, name: str) -> str | None:
    row = git.line("cat-file", "--batch-check=%(objectname)", stdin=f"{name}\n")
    return None if " " in row else row


def tree_of(git: Git, commit: str) -> str:
    return git.line("rev-parse", "--verify", f"{commit}^{{tree}}")


def contains(git: Git, commit: str, ancestor: str) -> bool:
    known = resolve(git, commit) and resolve(git, ancestor)
    return bool(known) and not git.line("rev-list", "-1", ancestor, f"^{commit}", "--")


def common_dir(git: Git) -> str:
    return git.line("rev-parse", "--path-format=absolute", "--git-common-dir")


def differences(git: Git, before: str | None, after: str | None) -> dict[str, tuple[Entry, Entry]]:
    """None is a commit with no files."""
    sides = (side or git.line("hash-object", "-t", "tree", "--stdin") for side in (before, after))
    fields = git.words("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", *sides)
    rows = ((row[1:].split(), path) for row, path in zip(fields[::2], fields[1::2], strict=True))
    return {path: (entry_of(row[0], row[2]), entry_of(row[1], row[3])) for row, path in rows}


def entry_of(mode: str, name: str) -> Entry:
    return f"{mode} {name}" if int(mode) else None


def content(git: Git, entry: Entry) -> bytes:
    """Nothing for what is no plain file."""
    return git.run("cat-file", "blob", entry.split()[1]) if entry and entry.startswith("100") else b""


class ScratchIndex:
    def __init__(self, git: Git, path: str, tree: str) -> None:
        self._git, self._ours = git, {"GIT_INDEX_FILE": path} | settings()
        self._absent = f"0 {'0' * len(tree)}"
        git.run("read-tree", tree, **self._ours)

    def put(self, entries: Mapping[str, Entry]) -> None:
        if entries:
            self._git.put_in_index({path: entry or self._absent for path, entry in entries.items()}, **self._ours)

    def add_from_disk(self, paths: Collection[str]) -> None:
        """Through the filters."""
        self._git.run("update-index", "--add", "--replace", "-z", "--stdin", stdin=lines(paths, "\0"), **self._ours)

    def filters_of(self, paths: Collection[str]) -> dict[str, str]:
        return self._git.filters_of(paths, "--cached", **self._ours)

    def write_tree(self) -> str:
        return self._git.line("write-tree", **self._ours)


@contextmanager
def scratch_index(git: Git, tree: str) -> Iterator[ScratchIndex]:
    with storage("write in", "the temporary folder"), tempfile.TemporaryDirectory(prefix="panewatch-") as folder:
        yield ScratchIndex(git, f"{folder}/index", tree)


def filters_in(git: Git, tree: str, paths: Collection[str]) -> dict[str, str]:
    """By that tree's own `.gitattributes`."""
    with scratch_index(git, tree) as index:
        return index.filters_of(paths)

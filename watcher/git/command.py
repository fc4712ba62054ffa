"""Running git to look at a workspace, which changes nothing there and runs no program that only the workspace names."""

import os
import re
import signal
import subprocess
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from watcher.errors import PanewatchError
from watcher.git import filters
from watcher.git.repository import find_work_tree
from watcher.text import one_line

TIMEOUT_SECONDS = 60.0
OLDEST_GIT = (2, 31)
"""An older one ignores GIT_CONFIG_COUNT, and so would run the programs that the workspace names."""
_USERS_VARIABLES = ("HOME", "PATH", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
"""They decide what is ignored and filtered, so every look of a job uses those of its first."""

_SETTINGS = {
    # Before 2.36, git takes any other value for the name of a program.
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.splitIndex": "false",
    "core.ignoreStat": "false",
    "core.safecrlf": "false",
    "core.quotePath": "false",
}
_HARMLESS = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    # A partial clone would fetch what it lacks, through whatever its remote names.
    "GIT_ALLOW_PROTOCOL": "none",
    "LC_ALL": "C",
}


class TreeUnreadable(PanewatchError):
    pass


def find_top(folder: str) -> str | None:
    """The top of the work tree that holds this folder."""
    tree = find_work_tree(folder)
    return str(tree.top) if tree else None


def git_environ(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: environ[name] for name in _USERS_VARIABLES if name in environ}


def git_version(environ: Mapping[str, str]) -> str:
    """Raises TreeUnreadable if git is missing or too old."""
    said = os.fsdecode(_run(("version",), os.sep, environ, "")).strip()
    found = re.search(r"(\d+)\.(\d+)\S*", said)
    if found is None or (int(found[1]), int(found[2])) < OLDEST_GIT:
        oldest = ".".join(map(str, OLDEST_GIT))
        raise TreeUnreadable(f"panewatch needs git {oldest} or later, and this is {one_line(said, 80)}. Upgrade git.")
    return found[0]


def lines(words: Iterable[str], end: str = "\n") -> str:
    return "".join(word + end for word in words)


class Git:
    """For one look: the repository's own settings are read once, and may be changed by the next."""

    def __init__(
        self, top: str, environ: Mapping[str, str], trusted: Mapping[str, str] = {}, stores: Collection[str] = ()
    ) -> None:
        """`trusted` has the filters that a person agreed to. `stores` are more folders to read objects from."""
        self.top = top
        self._environ = git_environ(environ) | _HARMLESS
        git_version(self._environ)
        # Git's own search, unlike a named GIT_DIR, refuses a repository that belongs to another user.
        self.git_dir = self.line("rev-parse", "--absolute-git-dir", GIT_CEILING_DIRECTORIES=os.path.dirname(top))
        self._environ |= {"GIT_WORK_TREE": top, "GIT_DIR": f"{top}/.git"} | alternates(stores)
        users, self.own_settings = self._config()
        self.own_filters = {key: value for key, value in self.own_settings.items() if filters.names_a_program(key)}
        settings = _SETTINGS | filters.allowed(self.own_filters, trusted, users)
        self.running_filters = filters.running(users | settings)
        self.untrusted_filters = filters.running(self.own_filters) - self.running_filters
        self._environ["GIT_CONFIG_COUNT"] = str(len(settings))
        for number, (key, value) in enumerate(settings.items()):
            self._environ |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}

    def _config(self) -> tuple[dict[str, str], dict[str, str]]:
        """The user's settings, and the repository's."""
        fields = self.words("config", "--list", "--show-scope", "-z")
        users, own = dict[str, str](), dict[str, str]()
        for scope, setting in zip(fields[::2], fields[1::2], strict=True):
            key, _, value = setting.partition("\n")
            (users if scope in ("system", "global") else own)[key] = value
        return users, own

    def filters_of(self, paths: Iterable[str], *flags: str, **more_environ: str) -> dict[str, str]:
        """Each path's `filter` attribute."""
        fields = self.words("check-attr", *flags, "-z", "--stdin", "filter", stdin=lines(paths, "\0"), **more_environ)
        return dict(zip(fields[::3], fields[2::3], strict=True))

    def secret(self, paths: Iterable[str]) -> set[str]:
        """Those that a filter encrypts, or may."""
        return {path for path, name in self.filters_of(paths).items() if filters.is_secret(name, self.running_filters)}

    def put_in_index(self, entries: Mapping[str, str], **more_environ: str) -> None:
        """By path, a mode and an object id. The variables must name an index of ours."""
        rows = lines((f"{entry}\t{path}" for path, entry in entries.items()), "\0")
        self.run("update-index", "-z", "--index-info", stdin=rows, **more_environ)

    def sizes(self, names: Collection[str], **more_environ: str) -> dict[str, int]:
        """Of those objects that exist."""
        rows = self.line("cat-file", "--batch-check=%(objectsize)", stdin=lines(names), **more_environ).splitlines()
        return {name: int(row) for name, row in zip(names, rows, strict=True) if row.isdigit()}

    def words(self, *arguments: str, stdin: str = "", **more_environ: str) -> list[str]:
        """The output of a command that ends each with a NUL."""
        return os.fsdecode(self.run(*arguments, stdin=stdin, **more_environ)).split("\0")[:-1]

    def line(self, *arguments: str, stdin: str = "", **more_environ: str) -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin, **more_environ)).removesuffix("\n")

    def run(self, *arguments: str, stdin: str = "", **more_environ: str) -> bytes:
        return _run(arguments, self.top, self._environ | more_environ, stdin)


def alternates(stores: Iterable[str]) -> dict[str, str]:
    return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": os.pathsep.join(map(quoted, stores))}


def quoted(value: str) -> str:
    """As git reads it in a config file or a list of folders."""
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _run(arguments: tuple[str, ...], cwd: str, environ: Mapping[str, str], stdin: str) -> bytes:
    pipe = subprocess.PIPE
    try:
        with subprocess.Popen(
            ["git", *arguments], cwd=cwd, env=environ, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        ) as git:
            try:
                output, error = git.communicate(os.fsencode(stdin), TIMEOUT_SECONDS)
            finally:
                if git.returncode is None:
                    with suppress(ProcessLookupError):
                        os.killpg(git.pid, signal.SIGKILL)
    except subprocess.TimeoutExpired as late:
        raise TreeUnreadable(f"`git {arguments[0]}` took over {TIMEOUT_SECONDS:g} s in {cwd}.") from late
    except OSError as failure:
        raise TreeUnreadable(f"git cannot run: {failure.filename}: {failure.strerror}.") from failure
    if git.returncode:
        raise TreeUnreadable(f"`git {arguments[0]}` failed in {cwd}: {one_line(os.fsdecode(error), 400)}")
    return output

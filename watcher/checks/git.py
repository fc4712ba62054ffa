"""Running git to look at a workspace, which changes nothing there and runs no program that only the workspace names."""

import os
import re
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress

from watcher.checks.repository import find_work_tree
from watcher.errors import PanewatchError
from watcher.text import one_line

TIMEOUT_SECONDS = 60.0
USERS_VARIABLES = ("HOME", "PATH", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
"""They decide what is ignored and filtered, so every look of a job uses those of its first."""

_SETTINGS = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "core.splitIndex": "false",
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
_NAMES_A_PROGRAM = re.compile(r"(?:filter|lfs\.extension)\..*\.(?:clean|smudge|process|required)", re.DOTALL)


class TreeUnreadable(PanewatchError):
    pass


def find_top(folder: str) -> str | None:
    """The top of the work tree that holds this folder."""
    tree = find_work_tree(folder)
    return str(tree.top) if tree else None


class Git:
    """For one look: the repository's own settings are read once, and may be changed by the next."""

    def __init__(self, top: str, environ: Mapping[str, str]) -> None:
        self.top = top
        place = {"GIT_WORK_TREE": top, "GIT_DIR": f"{top}/.git"}
        # Git's own search, unlike a named GIT_DIR, refuses a repository that belongs to another user.
        self._environ = {name: environ[name] for name in USERS_VARIABLES if name in environ} | _HARMLESS
        self.run("rev-parse", "--git-dir", GIT_CEILING_DIRECTORIES=os.path.dirname(top))
        self._environ |= place
        settings = _SETTINGS | self._users_filters()
        self._environ["GIT_CONFIG_COUNT"] = str(len(settings))
        for number, (key, value) in enumerate(settings.items()):
            self._environ |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}

    def _users_filters(self) -> dict[str, str]:
        """Each filter that the repository sets, put back to what the user's own config says of it."""
        fields = self.words("config", "--list", "--show-scope", "-z")
        users, workspaces = {}, []
        for scope, setting in zip(fields[::2], fields[1::2], strict=True):
            key, _, value = setting.partition("\n")
            if scope in ("system", "global"):
                users[key] = value
            elif _NAMES_A_PROGRAM.fullmatch(key):
                workspaces.append(key)
        return {key: users.get(key, "") for key in workspaces}

    def words(self, *arguments: str, stdin: str = "", **more_environ: str) -> list[str]:
        """The output of a command that ends each with a NUL."""
        return os.fsdecode(self.run(*arguments, stdin=stdin, **more_environ)).split("\0")[:-1]

    def line(self, *arguments: str, stdin: str = "", **more_environ: str) -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin, **more_environ)).removesuffix("\n")

    def run(self, *arguments: str, stdin: str = "", **more_environ: str) -> bytes:
        pipe, environ = subprocess.PIPE, self._environ | more_environ
        try:
            with subprocess.Popen(
                ["git", *arguments],
                cwd=self.top,
                env=environ,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                start_new_session=True,
            ) as git:
                try:
                    output, error = git.communicate(os.fsencode(stdin), TIMEOUT_SECONDS)
                finally:
                    if git.returncode is None:
                        with suppress(ProcessLookupError):
                            os.killpg(git.pid, signal.SIGKILL)
        except subprocess.TimeoutExpired as late:
            raise TreeUnreadable(f"`git {arguments[0]}` took over {TIMEOUT_SECONDS:g} s in {self.top}.") from late
        except OSError as failure:
            raise TreeUnreadable(f"git cannot run in {self.top}: {failure.strerror}.") from failure
        if git.returncode:
            raise TreeUnreadable(f"`git {arguments[0]}` failed in {self.top}: {one_line(os.fsdecode(error), 400)}")
        return output

"""How each kind of project is made ready and tested. Files are read, and none of them is run."""

import json
import posixpath
import re
import shlex
import shutil
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from watcher.files import read_regular

_MAX_READ_BYTES = 1 << 20
_RUNNER_WORDS = {
    "pytest": r"\bpy\.?test\b",
    "unittest": r"\bunittest\b|\b(manage\.py|django(-admin)?) test\b",
    "vitest": r"\bvitest\b",
    "jest": r"\bjest\b|\breact-scripts test\b",
    "node": r"\b(node|tsx)\b[^&|;\n]* --test(?![\w-])",
    "go": r"\bgo test\b",
    "cargo": r"\bcargo test\b",
}


class Commands(Struct, frozen=True):
    """One way to test a folder. They run in that folder."""

    test: str
    results: str | None = None
    setup: str | None = None
    lint: str | None = None
    prefix: str = ""
    """What goes before another program, such as make, to give it the same environment."""
    advice: str | None = None
    """What the user should know about running it in their own checkout."""


class Folder(Struct, frozen=True):
    top: Path
    name: str
    """From the top, where it is empty."""
    listed: frozenset[str]
    """All files of the work tree that are not ignored, from the top."""
    environ: Mapping[str, str]

    @property
    def path(self) -> Path:
        return self.top / self.name

    def files(self) -> list[str]:
        start = f"{self.name}/" if self.name else ""
        return sorted(name.removeprefix(start) for name in self.listed if name.startswith(start))

    def has(self, *names: str) -> bool:
        return any(posixpath.join(self.name, name) in self.listed for name in names)

    def at(self, name: str) -> "Folder":
        return Folder(self.top, name, self.listed, self.environ)

    def upwards(self) -> Iterator["Folder"]:
        """This folder, and each above it as far as the top."""
        yield self
        if self.name:
            yield from self.at(posixpath.dirname(self.name)).upwards()

    def is_installed(self, program: str) -> bool:
        return shutil.which(program, path=self.environ.get("PATH")) is not None

    def read(self, name: str) -> str:
        with suppress(OSError):
            return read_regular(self.path / name, _MAX_READ_BYTES).decode("utf-8-sig", "replace").replace("\r\n", "\n")
        return ""

    def parsed(self, name: str) -> dict[str, Any]:
        """A JSON or TOML file. One that is missing or broken is empty."""
        with suppress(ValueError, RecursionError):
            return table((json if name.endswith(".json") else tomllib).loads(self.read(name)))
        return {}


def table(value: object, *keys: str) -> dict[str, Any]:
    """The table under these keys, or an empty one."""
    if not isinstance(value, dict):
        return {}
    return table(value.get(keys[0]), *keys[1:]) if keys else value


def in_folder(name: str, command: str) -> str:
    # With `./`, CDPATH is not searched, and a name that starts with a dash is no option.
    return command if name in ("", ".") else f"cd {shlex.quote(f'./{name}')} && {command}"


def runner_named(command: str) -> str | None:
    """The `results` for a command that names one runner."""
    named = [runner for runner, words in _RUNNER_WORDS.items() if re.search(words, command)]
    return named[0] if len(named) == 1 else None

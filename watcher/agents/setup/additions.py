"""The kinds of thing that setup can add. None of them replaces anything of the user's."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from watcher.agents.profile import Profile

KeyPath = tuple[str, ...]


class SetupTarget(Struct, frozen=True):
    profile: Profile
    executable: str
    """Ours, as the dispatch footer names it, but not quoted."""
    environ: Mapping[str, str]

    @property
    def footer_commands(self) -> tuple[str, ...]:
        """How each starts."""
        steps = ("report finalize", "event completed", "event error")
        return tuple(f"{shlex.quote(self.executable)} {step}" for step in steps)

    def folder(self, variable: str, in_home: str) -> Path:
        """The folder that the agent's own variable names, or else its usual one."""
        return Path(self.environ.get(variable) or Path(self.environ.get("HOME") or Path.home(), in_home)).absolute()


class Items(Struct, frozen=True):
    """Strings at the end of a list in a JSON or TOML file."""

    why: str
    path: Path
    keys: KeyPath
    items: tuple[str, ...]
    default: tuple[str, ...] = ()
    """What the agent assumes while there is no list, so a new list begins with these."""


class Entry(Struct, frozen=True):
    """A value under a key that a JSON or TOML file does not have yet."""

    why: str
    path: Path
    keys: KeyPath
    value: Any


class File(Struct, frozen=True):
    """A whole file that does not exist yet."""

    why: str
    path: Path
    text: str


Addition = Items | Entry | File

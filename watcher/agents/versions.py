"""Which release of an agent runs, from where it is installed, and how that stands to the tested range."""

import contextlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

import msgspec

from watcher.agents.discovery import Agent, names_agent, program_paths
from watcher.agents.profile import Profile
from watcher.panes.kernel import Kernel

_NUMBERS = r"\d{1,9}(?:\.\d{1,9}){1,3}"
_NPM_PACKAGE = re.compile(r".*/node_modules/(?:@[^/]+/)?[^/]+(?=/)")


class _Package(msgspec.Struct):
    version: str


def running_version(kernel: Kernel, agent: Agent) -> str | None:
    details, profile = kernel.details(agent.process.id.pid), agent.profile
    # Not an interpreter's path, which would give the interpreter's version; nor a bare name, which could be anywhere.
    paths = program_paths(details) if details else ()
    own = (path for path in paths if os.sep in path and names_agent(profile, path))
    return installed_version(profile, (os.path.join(agent.process.cwd, path) for path in own))


def installed_version(profile: Profile, programs: Iterable[str]) -> str | None:
    """`programs` are absolute paths of the agent's script or executable. No program is run."""
    for program in map(Path, programs):
        with contextlib.suppress(OSError, RuntimeError, ValueError):
            real = program.resolve()
            text = _of_npm(real) or _of_python(real) or _of_folder(profile, real)
            if numbers := re.match(_NUMBERS, text or ""):
                return numbers[0]
    return None


def _of_npm(program: Path) -> str | None:
    package = _NPM_PACKAGE.match(str(program))
    return package and msgspec.json.decode(Path(package[0], "package.json").read_bytes(), type=_Package).version


def _of_python(program: Path) -> str | None:
    from importlib.metadata import Distribution

    for path in program.parent.parent.glob(f"lib/python*/site-packages/{program.name}*.dist-info"):
        if program.name in (distribution := Distribution.at(path)).entry_points.names:
            return distribution.version
    return None


def _of_folder(profile: Profile, program: Path) -> str | None:
    """Homebrew and the agents' own installers name a file or folder after the version."""
    named = re.search(rf"/(?:versions|releases|{re.escape(profile.name)}[\w-]*)/v?({_NUMBERS})", str(program))
    return named and named[1]


def tested_range(profile: Profile) -> str | None:
    ends = dict.fromkeys(filter(None, (profile.oldest_tested_version, profile.tested_version)))
    return " to ".join(ends) or None


def is_untested(profile: Profile, version: str | None) -> bool:
    """False when either is not known."""
    newest = _ordered(profile.tested_version)
    oldest, running = _ordered(profile.oldest_tested_version) or newest, _ordered(version)
    return bool(running and oldest) and (running < oldest or (bool(newest) and running > newest))


def _ordered(version: str | None) -> tuple[int, ...]:
    numbers = re.search(_NUMBERS, version or "")
    return tuple(map(int, numbers[0].split("."))) if numbers else ()


def release_note(profile: Profile, version: str | None) -> str:
    """A sentence for a person; empty if there is nothing to say."""
    tested = tested_range(profile)
    if version is None:
        return f"This {profile.name}'s version is not known; the rules were tested on {tested}." if tested else ""
    return f"This is {profile.name} {version}" + (f"; the rules were tested on {tested}." if tested else ".")

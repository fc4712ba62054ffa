"""What the operator lets a lead agent do. The server runs outside the agent's sandbox, and must not be a way out."""

import os
import shlex
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from watcher.agents import launch
from watcher.agents.discovery import GENERIC
from watcher.agents.profile import Profile
from watcher.checks.requirements import parse_requirement
from watcher.errors import BadInput, Refused
from watcher.text import has_controls, one_line

# git-push is left out: git runs whatever the workspace's own config names, and REMOTE may be any address.
# A name is only ever looked up in the copy that a person trusted.
_HARMLESS_CHECKS = ("report", "file", "changes", "commit", "keep", "old-tests", "named")


class Grants(Struct, frozen=True):
    approve: bool
    checks: bool
    commands: Mapping[str, Sequence[str]]
    """By profile, what `spawn` runs. A caller names the profile, and can add nothing."""
    folders: tuple[Path, ...]
    """`spawn` starts agents in or under these. The first is the default."""
    max_wait_seconds: float

    def vet_requirements(self, require: Iterable[str]) -> None:
        for kind in (parse_requirement(text).kind for text in require):
            if kind not in _HARMLESS_CHECKS and not self.checks:
                raise Refused(
                    f"nothing was sent: a `{kind}` requirement would run outside your sandbox. Require `report`, "
                    "`changes`, `commit`, `keep:GLOB`, `old-tests`, `file:PATH` or the name of one of the project's "
                    "trusted checks, or ask the user to start this server with --allow-checks."
                )

    def vet_unattended(self, unattended: bool) -> None:
        if unattended and not self.approve:
            raise Refused(
                "nothing was done: `unattended` accepts the job in the user's name. Leave it out, or ask the user to "
                "start this server with --allow-approve."
            )

    def vet_commands(self, *commands: str | None) -> None:
        if any(commands) and not self.checks:
            raise Refused(
                "nothing was added: `before` and `then` would run outside your sandbox. Leave them out, or ask the "
                "user to start this server with --allow-checks."
            )

    def command(self, agent: str) -> Sequence[str]:
        if agent not in self.commands:
            choice = f"Choose from: {', '.join(self.commands)}" if self.commands else "Ask the user to install one"
            raise BadInput(f"{one_line(agent, 60)!r} is not an agent that may be spawned here. {choice}.")
        return self.commands[agent]

    def folder(self, cwd: str) -> Path:
        if has_controls(cwd):
            raise BadInput("cwd has control characters in it. Name a folder.")
        folder = Path(os.path.realpath(self.folders[0] / os.path.expanduser(cwd)))
        if not any(folder.is_relative_to(allowed) for allowed in self.folders):
            raise Refused(
                f"agents may be spawned only under {', '.join(map(str, self.folders))}. Choose a folder there, or ask "
                "the user to start this server with --spawn-in."
            )
        return folder


def spawn_commands(profiles: Mapping[str, Profile], given: Sequence[str]) -> dict[str, Sequence[str]]:
    """The operator's commands, or else the bare program of each profile that is installed."""
    if not given:
        installed = {name: list(filter(shutil.which, profile.process.programs)) for name, profile in profiles.items()}
        return {name: programs[:1] for name, programs in installed.items() if programs and name != GENERIC}
    commands: dict[str, Sequence[str]] = {}
    for line in given:
        try:
            argv = shlex.split(line) or [""]
        except ValueError as error:
            raise BadInput(f"--spawn {line!r}: {error}. Quote it as for a shell.") from error
        name = launch.profile_for(profiles, argv, None).name
        if name == GENERIC:
            raise BadInput(f"--spawn {line!r} matches no agent's profile. Begin it with the agent's own program.")
        if name in commands:
            raise BadInput(f"--spawn names {name} twice. Give one command for each agent.")
        commands[name] = argv
    return commands


def spawn_folders(given: Sequence[str]) -> tuple[Path, ...]:
    return tuple(Path(folder).resolve() for folder in (".", *given))

"""What a kind of check may use. Light, since sealing a report imports every kind."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from policy.proof import NamedCommand
    from watcher.checks.shell import Shell
    from watcher.checks.start import Start
    from watcher.checks.tree import Changes, Snapshot, Tree


class Place(Protocol):
    cwd: str
    shell: "Shell"
    commands: dict[str, "NamedCommand"]
    changes: "Changes"
    litter: set[str]
    fallback_environ: Mapping[str, str]

    def compared(self) -> tuple["Tree", "Start", "Snapshot"]: ...

    def run(
        self, command: str, cwd: str | None = None, timeout_seconds: float | None = None, polled: bool = False
    ) -> None: ...

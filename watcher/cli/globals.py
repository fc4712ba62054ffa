"""The options that come before the command, and the context that they give."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from watcher.context import Context


@dataclass(frozen=True)
class Globals:
    root: str | None
    socket: str | None
    backend: str | None = None
    at_terminal: bool = False

    def context(self) -> "Context":
        from watcher.context import Context
        from watcher.panes.connect import find_address
        from watcher.registry.root import Root

        return Context(
            Root.find(self.root),
            find_address(self.socket, self.backend),
            "operator" if self.at_terminal else "registry_cli",
        )

"""Where a task may run."""

from typing import NewType

from msgspec import Struct, field

from policy.panes.identity import ProcessId

TreeKey = NewType("TreeKey", str)
"""Stands for a work tree, which takes one task at a time."""


class Place(Struct, frozen=True, omit_defaults=True):
    """A folder in a work tree, and a pane there. With no pane, one is still to be opened on that multiplexer."""

    cwd: str
    top: str = field(name="tree")
    """Of its work tree, or the folder itself outside one. A task's repository is in its `Branch`."""
    address: str
    pane: str | None = None
    server: ProcessId | None = None
    shell: ProcessId | None = None

    @property
    def key(self) -> TreeKey:
        return TreeKey(self.top)

    @property
    def name(self) -> str:
        return self.pane or self.cwd

"""Where a task may run."""

from typing import NewType

from msgspec import Struct, field

from policy.panes.identity import ProcessId

TreeKey = NewType("TreeKey", str)
"""Stands for a work tree, which takes one task at a time."""


class WorkFolder(Struct, frozen=True, omit_defaults=True):
    cwd: str
    top: str = field(name="tree")
    """Of its work tree, or the folder itself outside one."""

    @property
    def key(self) -> TreeKey:
        return TreeKey(self.top)


class Place(WorkFolder, frozen=True):
    """A pane in that folder, or with no pane, the multiplexer on which to open one."""

    address: str
    pane: str | None = None
    server: ProcessId | None = None
    shell: ProcessId | None = None

    @property
    def name(self) -> str:
        return self.pane or self.cwd

"""Everything that an operation works with. The clock, the kernel and the panes are passed in."""

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from blake3 import blake3

from policy.jobs.record import Source
from shadow.journal import Journal
from watcher.clock import Clock, SystemClock
from watcher.config import Config, load_config
from watcher.files import LOCK_TIMEOUT_SECONDS, locked
from watcher.panes.backend import Backend
from watcher.panes.connect import connect
from watcher.panes.kernel import Kernel, SystemKernel
from watcher.registry.audit import Audit
from watcher.registry.engine import Engine
from watcher.registry.launches import Launches
from watcher.registry.notifications import JoblessEvents
from watcher.registry.past_dialogs import PastDialogs
from watcher.registry.root import Root
from watcher.text import printable

if TYPE_CHECKING:
    from watcher.agents.observer import Observer
    from watcher.agents.profile import Profile
    from watcher.agents.tracker import OpenReader

_PANE_LOCK_SECONDS = 30.0


def tell(message: str) -> None:
    print(f"panewatch: {printable(message)}", file=sys.stderr)


def executable() -> str:
    """This command's absolute path. `python -m` is never used: it would import the user's own `policy/`."""
    if os.path.basename(sys.argv[0]) == "panewatch":
        return os.path.realpath(sys.argv[0])
    return os.path.join(os.path.realpath(os.path.dirname(sys.executable)), "panewatch")


@dataclass
class Context:
    """Not for sharing between threads: `dataclasses.replace(context)` makes another."""

    root: Root
    address: str
    source: Source = "registry_cli"
    tell: Callable[[str], None] = tell
    """For warnings and news that are not the operation's result."""
    clock: Clock = field(default_factory=SystemClock)
    kernel: Kernel = field(default_factory=SystemKernel)
    connect: Callable[[str], Backend] = connect
    open_reader: "OpenReader | None" = None
    audit_type: Callable[[Journal, Clock], Audit] = Audit
    lock_timeout_seconds: float = LOCK_TIMEOUT_SECONDS
    caller_pid: int = field(default_factory=os.getpid)
    caller_environ: Mapping[str, str] = field(default_factory=lambda: os.environ)
    _observers: "dict[str, Observer]" = field(default_factory=dict, init=False)

    @cached_property
    def config(self) -> Config:
        return load_config(self.root.config)

    @cached_property
    def engine(self) -> Engine:
        audit = self.audit_type(self.root.audit, self.clock)
        return Engine(self.root, self.clock, audit, self.tell, self.lock_timeout_seconds)

    @cached_property
    def profiles(self) -> "Mapping[str, Profile]":
        from watcher.agents.catalog import load_profiles

        return load_profiles(self.root.agents)

    @cached_property
    def past_dialogs(self) -> PastDialogs:
        return PastDialogs(self.root)

    @cached_property
    def jobless_events(self) -> JoblessEvents:
        return JoblessEvents()

    def observer(self, address: str | None = None) -> "Observer":
        """A job is observed on the server that it was dispatched to, whichever one this command was pointed at."""
        from watcher.agents.observer import Observer
        from watcher.agents.tracker import open_builtin_reader

        address = address or self.address
        if address not in self._observers:
            open_reader = self.open_reader or open_builtin_reader
            parts = self.kernel, self.clock, self.profiles, self.past_dialogs, open_reader, Launches(self.root)
            self._observers[address] = Observer(self.connect(address), *parts)
        return self._observers[address]

    def pane_file(self, folder: Path, address: str, pane_id: str) -> Path:
        return folder / f"pane-{blake3(os.fsencode(f'{address} {pane_id}')).hexdigest(8)}"

    def pane_lock(
        self, address: str, pane_id: str, seconds: float = _PANE_LOCK_SECONDS
    ) -> AbstractContextManager[None]:
        return locked(self.pane_file(self.root.locks, address, pane_id), seconds)

"""What `run` put in an agent's environment, kept also here: macOS hides the environment of Apple's own shells."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress

import msgspec

from policy.panes.identity import ProcessId
from watcher.files import write_whole
from watcher.registry.formats import read_if_sound
from watcher.registry.root import Root


class _Launch(msgspec.Struct):
    format: int
    process: ProcessId
    variables: dict[str, str]


class Launches:
    def __init__(self, root: Root) -> None:
        self._folder = root.launches

    def add(self, process: ProcessId, variables: Mapping[str, str]) -> None:
        data = msgspec.json.encode(_Launch(1, process, dict(variables)))
        write_whole(self._folder / f"{process.pid}.json", data, durable=False)

    def variables(self, process: ProcessId) -> Mapping[str, str]:
        launch = self._read(f"{process.pid}.json")
        return launch.variables if launch and launch.process == process else {}

    def forget_ended(self, is_alive: Callable[[ProcessId], bool]) -> None:
        for name in os.listdir(self._folder):
            with suppress(OSError):
                if (launch := self._read(name)) and not is_alive(launch.process):
                    (self._folder / name).unlink()

    def _read(self, name: str) -> _Launch | None:
        launch = read_if_sound(self._folder / name, _Launch)
        return launch if launch and launch.format == 1 else None

"""The errors and exits that nobody has opened yet. Each is a small file, so that any command can take it away."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from policy.jobs.unopened import Unopened
from watcher.files import write_whole
from watcher.registry.formats import read_if_sound
from watcher.registry.root import Root


class UnopenedStore:
    def __init__(self, root: Root) -> None:
        self._folder = root.unopened
        self._known: dict[str, Unopened | None] = {}
        self._found: tuple[Unopened, ...] = ()

    def read(self) -> tuple[Unopened, ...]:
        """Oldest first. While nothing changes, it costs one listing."""
        names = self._names()
        if self._known.keys() != names:
            self._known = {
                name: self._known.get(name) or read_if_sound(self._folder / name, Unopened) for name in names
            }
            self._found = tuple(sorted(filter(None, self._known.values()), key=lambda one: one.at))
        return self._found

    def add(self, one: Unopened) -> None:
        """Raises StorageError."""
        self.remove(one.id)
        write_whole(self._folder / f"{_stem(one.id)}{one.at:.3f}.json", msgspec.json.encode(one), durable=False)

    def remove(self, id_: str) -> None:
        for name in self._names():
            if name.startswith(_stem(id_)):
                with suppress(OSError):
                    Path(self._folder, name).unlink()

    def _names(self) -> set[str]:
        with suppress(OSError):
            return {name for name in os.listdir(self._folder) if name.endswith(".json")}
        return set()


def _stem(id_: str) -> str:
    return f"{id_.encode(errors='replace').hex()}-"

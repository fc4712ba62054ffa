"""What our commands have left in one work tree. Jobs that share the tree, or follow each other in it, share this."""

import json
import os
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from math import inf
from pathlib import Path
from threading import Event, Thread

from watcher.git.disk import modified_at
from watcher.git.json_files import save_json
from watcher.git.snapshot import TreeState
from watcher.text import printable

_HEARTBEAT_SECONDS = 1.0


class CheckArtifacts:
    """Only for the holder of the tree's lock, but for `known`."""

    def __init__(self, folder: Path, key: str, top: str) -> None:
        self._path, self._unfinished, self._top = folder / f"{key}.json", folder / f"{key}.running", top

    def known(self, snapshot: TreeState) -> set[str]:
        """The untracked files that are still as a command of ours left them."""
        entries = _read(self._path).get("litter", {})
        left = {path for path in snapshot.untracked if path in entries and entries[path] == snapshot.dirty[path][1]}
        return {printable(path) for path in left | self._of_an_unfinished_command(snapshot)}

    def _of_an_unfinished_command(self, snapshot: TreeState) -> set[str]:
        """We were killed, or the agent went back to work. What appeared after that is not the command's."""
        before = _read(self._unfinished).get("untracked")
        if before is None:
            return set()
        until, new = modified_at(self._unfinished, inf), snapshot.untracked.difference(before)
        return {path for path in new if modified_at(Path(self._top, path), inf) <= until}

    @contextmanager
    def watching(self, before: TreeState, artifacts: Collection[str]) -> Iterator[None]:
        """Around a command. Until `note`, a file says what was there before it, and when it was last known to run."""
        self.note(before, artifacts)
        save_json(self._unfinished, {"format": 1, "untracked": dict.fromkeys(before.untracked, "")})
        done = Event()
        heartbeat = Thread(target=self._beat, args=(done,), name="artifacts", daemon=True)
        heartbeat.start()
        try:
            yield
        finally:
            done.set()
            heartbeat.join()
            self._stamp(time.time())

    def _beat(self, done: Event) -> None:
        # Dated ahead, since a command outlives a killed watcher by a moment.
        self._stamp(time.time() + 2 * _HEARTBEAT_SECONDS)
        while not done.wait(_HEARTBEAT_SECONDS):
            self._stamp(time.time() + 2 * _HEARTBEAT_SECONDS)

    def _stamp(self, wall: float) -> None:
        with suppress(OSError):
            os.utime(self._unfinished, (wall, wall))

    def note(self, snapshot: TreeState, artifacts: Collection[str]) -> None:
        entries = {path: snapshot.dirty[path][1] for path in snapshot.untracked if printable(path) in artifacts}
        if entries != _read(self._path).get("litter", {}):
            save_json(self._path, {"format": 1, "litter": entries})
        self._unfinished.unlink(missing_ok=True)

    def forget(self) -> None:
        """The tree has been removed."""
        self._path.unlink(missing_ok=True)
        self._unfinished.unlink(missing_ok=True)


def _read(path: Path) -> dict[str, dict[str, str]]:
    with suppress(OSError, ValueError):
        return dict(json.loads(path.read_bytes()))
    return {}

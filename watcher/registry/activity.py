"""The log of what each agent was doing, for `digest`. It bounds itself."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from policy.jobs.record import FORMAT
from policy.panes.activity import Change
from shadow.journal import Journal
from watcher.files import storage
from watcher.registry.root import Root

_SEGMENT_BYTES = 1 << 20
_SEGMENTS_KEPT = 8


class ActivityLog:
    def __init__(self, root: Root) -> None:
        self._journal = Journal(root.path / "activity", _SEGMENT_BYTES)

    def append(self, changes: Sequence[Change]) -> None:
        lines = (msgspec.json.encode({"format": FORMAT, **msgspec.to_builtins(change)}) for change in changes)
        with storage("write", self._journal.path):
            self._journal.append(b"\n".join(lines))
            if not self._journal.path.exists():  # it was full
                for old in self._journal.segments()[:-_SEGMENTS_KEPT]:
                    old.unlink()

    def changes(self) -> Iterator[Change]:
        decoder = msgspec.json.Decoder(Change)
        for line in self._journal.lines():
            with suppress(ValueError, RecursionError):
                yield decoder.decode(line)

"""A session's happenings, in bounded memory."""

from bisect import bisect_right
from collections.abc import Iterable

from policy.sightings import SETBACKS, Happening
from watcher.agents.records.reader import NONCE

KEPT = 128
KEPT_NONCE_PROMPTS = 16


class History:
    """Keeps the latest entries, and the latest prompts with a nonce however much has followed them."""

    def __init__(self) -> None:
        self._entries: list[Happening] = []

    @property
    def entries(self) -> tuple[Happening, ...]:
        return tuple(self._entries)

    @property
    def last(self) -> Happening | None:
        return self._entries[-1] if self._entries else None

    def add_prompt(self, text: str, at: float) -> None:
        self.add(Happening("prompt", at, tuple(dict.fromkeys(NONCE.findall(text)))))

    def add(self, happening: Happening) -> None:
        """A run of outputs is kept as its latest."""
        entries = self._entries
        if happening.kind == "output" and entries and entries[-1].kind == "output":
            entries.pop()
        entries.append(happening)
        if len(entries) > KEPT:
            del entries[self._oldest_dispensable()]

    def _oldest_dispensable(self) -> int:
        oldest_plain = next((index for index, entry in enumerate(self._entries) if not entry.nonces), KEPT)
        return oldest_plain if oldest_plain <= KEPT_NONCE_PROMPTS else 0


def with_decisions(entries: tuple[Happening, ...], decisions: Iterable[Happening]) -> tuple[Happening, ...]:
    """Merges in decisions that were recorded elsewhere. A setback that ended the turn stays last."""
    merged = list(entries)
    ended_badly = bool(entries) and entries[-1].kind in SETBACKS
    for decision in sorted(decisions, key=lambda entry: entry.at)[-KEPT:]:
        place = bisect_right(merged, decision.at, hi=len(merged) - ended_badly, key=lambda entry: entry.at)
        merged.insert(place, decision)
    return tuple(merged)

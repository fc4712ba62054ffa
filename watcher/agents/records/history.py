"""A session's events, in bounded memory."""

from bisect import bisect_right
from collections.abc import Iterable

from policy.panes.observations import SETBACKS, AgentEvent
from watcher.agents.records.reader import NONCE

KEPT = 128
KEPT_NONCE_PROMPTS = 16


class History:
    """Keeps the latest entries, and however much has followed them, the last prompt and the latest with a nonce."""

    def __init__(self) -> None:
        self._entries: list[AgentEvent] = []

    @property
    def entries(self) -> tuple[AgentEvent, ...]:
        return tuple(self._entries)

    @property
    def last(self) -> AgentEvent | None:
        return self._entries[-1] if self._entries else None

    def add_prompt(self, text: str, at: float) -> None:
        self.add(AgentEvent("prompt", at, tuple(dict.fromkeys(NONCE.findall(text)))))

    def add(self, agent_event: AgentEvent) -> None:
        """A run of outputs is kept as its latest."""
        entries = self._entries
        if agent_event.kind == "output" and entries and entries[-1].kind == "output":
            entries.pop()
        entries.append(agent_event)
        if len(entries) > KEPT:
            del entries[self._oldest_dispensable()]

    def _oldest_dispensable(self) -> int:
        entries = self._entries
        # The last prompt says whose turn it is. Without a person's, the turn would pass for that of an earlier job.
        last_prompt = next((index for index in reversed(range(len(entries))) if entries[index].kind == "prompt"), None)
        others = [index for index in range(len(entries)) if index != last_prompt or entries[index].nonces]
        return next((index for index in others[: KEPT_NONCE_PROMPTS + 1] if not entries[index].nonces), others[0])


def with_decisions(entries: tuple[AgentEvent, ...], decisions: Iterable[AgentEvent]) -> tuple[AgentEvent, ...]:
    """Merges in decisions that were recorded elsewhere. A setback that ended the turn stays last."""
    merged = list(entries)
    ended_badly = bool(entries) and entries[-1].kind in SETBACKS
    for decision in sorted(decisions, key=lambda entry: entry.at)[-KEPT:]:
        place = bisect_right(merged, decision.at, hi=len(merged) - ended_badly, key=lambda entry: entry.at)
        merged.insert(place, decision)
    return tuple(merged)

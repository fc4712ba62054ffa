"""When a usage limit lifts that only the screen tells of."""

from watcher.agents.records.reset_times import reset_time
from watcher.agents.screen.screens import Reading


class ShownLimit:
    """A screen has no dates, so "in 2 hours" or "at 3pm" is worked out once, and kept while those words stand."""

    def __init__(self) -> None:
        self._words = ""
        self._resets_at: float | None = None

    def resets_at(self, reading: Reading, drawn_at: float, zone: str | None) -> float | None:
        """`drawn_at` is the pane's latest output. `zone` is the agent's `TZ`."""
        if reading.state == "working":
            self._words = ""
        if not reading.limit_words:
            return None
        # Wrapping them anew may move the spaces.
        if (words := "".join(reading.limit_words.split())) != self._words:
            self._words, self._resets_at = words, reset_time(reading.limit_words, drawn_at, zone)
        return self._resets_at

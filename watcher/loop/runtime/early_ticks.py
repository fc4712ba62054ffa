"""Early ticks for what agents write in their status files. The tick once a second is the truth."""

import math
import os
from collections.abc import Collection, Mapping

from watcher.agents.observer import Observer
from watcher.agents.tracker import View

DRAW_SECONDS = 1.0
"""An agent can say that it is blocked before it draws the dialog, so we keep looking for this long."""
LOOK_AGAIN_SECONDS = 0.08
BURST_TICKS, TICKS_A_SECOND = 10, 3
"""However often agents change their files, they get no more early ticks than this."""


class EarlyTicks:
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._views: Mapping[str, View] = {}
        self._with_job: Collection[str] = ()
        self._pane_of: dict[str, str] = {}
        self.folders = frozenset[str]()
        """Those of the status files."""
        self._awaited: dict[str, float] = {}
        """By pane, when its record told of a dialog that has not been seen yet."""
        self._wanted_at = math.inf
        self._credit, self._credited_at = float(BURST_TICKS), 0.0

    @property
    def tick_due(self) -> float:
        """On the clock of `now`. Infinite while there is no news."""
        return max(self._wanted_at, self._credited_at + (1 - self._credit) / TICKS_A_SECOND)

    def ticked(self, views: Mapping[str, View], with_job: Collection[str], now: float) -> None:
        """`views` must be empty while a poll is still under way, since `hear` reads through the same observer."""
        spent = self.tick_due <= now
        self._credit = min(self._credit + (now - self._credited_at) * TICKS_A_SECOND, BURST_TICKS) - spent
        self._views, self._with_job, self._credited_at = views, with_job, now
        pane_of = {
            view.record_state.status_file: pane
            for pane, view in views.items()
            if view.record_state and view.record_state.status_file
        }
        if pane_of != self._pane_of:
            self._pane_of, self.folders = pane_of, frozenset(map(os.path.dirname, pane_of))
        self._awaited = {
            pane: since
            for pane, since in self._awaited.items()
            if now - since < DRAW_SECONDS and pane in views and _is_undrawn(views[pane])
        }
        # The longer a dialog takes, the less often we look.
        pauses = (max(now - since, LOOK_AGAIN_SECONDS) for since in self._awaited.values())
        self._wanted_at = now + min(pauses, default=math.inf)

    def hear(self, changed_files: Collection[str], now: float) -> None:
        """Reads those agents' records, and no screen. Without a job, only a dialog cannot wait for the next tick."""
        for pane in {self._pane_of[path] for path in changed_files if path in self._pane_of}:
            before, record_state = self._views[pane].record_state, self._observer.rouse(pane)
            if before is None or record_state is None:
                continue
            is_seen = (
                self._views[pane].observation.dialog is not None and before.dialog_mark == record_state.dialog_mark
            )
            asks = record_state.status == "blocked" and not is_seen
            if asks:
                self._awaited[pane] = now
            if asks or (pane in self._with_job and record_state != before):
                self._wanted_at = min(self._wanted_at, now)


def _is_undrawn(view: View) -> bool:
    return view.observation.state == "blocked" and view.observation.dialog is None

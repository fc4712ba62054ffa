"""The watcher's row for each agent pane, and the events of turns that have no job."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from policy import blockers
from policy.instants import Instant
from policy.jobs import FORMAT, Job
from policy.sightings import SETBACKS, Sighting
from watcher.agents.tracker import View
from watcher.clock import timestamp
from watcher.operations.context import Context
from watcher.operations.panes import pane_row
from watcher.registry.notifications import host_name
from watcher.registry.state import PaneRow

_RECENT_SECONDS = 30.0

Announce = Callable[[Mapping[str, object]], None]


@dataclass
class _Entry:
    view: View
    row: PaneRow
    in_turn: bool = False
    idle_since: Instant | None = None
    ended_at: float | None = None
    """Of the latest turn that the agent's own record had closed when we last spoke."""


class Board:
    def __init__(self, context: Context, announce: Announce, idle_seconds: float) -> None:
        self._context, self._announce = context, announce
        # Long enough to skip the blink between two steps of a turn.
        self._confirm_seconds = idle_seconds / 2
        self._entries: dict[str, _Entry] = {}
        self._seq = 0

    @property
    def rows(self) -> tuple[PaneRow, ...]:
        return tuple(entry.row for entry in self._entries.values())

    def update(self, views: Mapping[str, View], jobs: Mapping[str, Job], now: Instant) -> None:
        before, self._entries = self._entries, {}
        for pane_id, view in views.items():
            entry, job = before.pop(pane_id, None), jobs.get(pane_id)
            if entry and entry.view is view and entry.row.job_id == (job and job.job_id) and not entry.idle_since:
                self._entries[pane_id] = entry
            elif view.name or job:
                self._entries[pane_id] = self._revised(entry, view, job, now)
        for entry in before.values():
            if entry.row.state != "exited":
                self._emit("exited", entry.row, now, "its pane is gone")

    def blind(self, why: str, now: Instant) -> None:
        """The multiplexer cannot be seen, which says nothing of any pane."""
        for entry in self._entries.values():
            if entry.row.reason != "unreachable":
                lost = {"state": "unknown", "reason": "unreachable", "detail": why, "dialog": None, "since": now.wall}
                entry.row, entry.view = replace(entry.row, **lost), replace(entry.view)

    def _revised(self, entry: _Entry | None, view: View, job: Job | None, now: Instant) -> _Entry:
        row, sighting = pane_row(self._context, view, job, now.wall), view.sighting
        shown = entry.view.sighting.dialog if entry else None
        if entry is None:
            entry = _Entry(view, row, ended_at=_last_end(sighting))
        elif row.state == "exited" and entry.view.sighting.state != "exited" and entry.row.state != "exited":
            self._emit("exited", row, now)
        dialog = sighting.dialog
        if dialog and dialog.kind != "picker" and not (shown and blockers.same_occurrence(shown, dialog)):
            self._emit("blocked", row, now, blockers.summary(dialog), dialog_id=dialog.id, kind=dialog.kind)
        if shown and row.state in ("idle", "working"):
            self._context.retired.add(shown.id)
        entry.view, entry.row = view, replace(row, since=entry.row.since) if row.state == entry.row.state else row
        self._follow_turn(entry, sighting, now)
        return entry

    def _follow_turn(self, entry: _Entry, sighting: Sighting, now: Instant) -> None:
        if sighting.state != "idle":
            entry.idle_since = None
            entry.in_turn = sighting.state == "working" or (entry.in_turn and sighting.state != "exited")
            return
        ended_at = _last_end(sighting)
        recorded = ended_at is not None and (entry.ended_at is None or ended_at > entry.ended_at)
        # A resumed session brings old ends with it.
        recorded = recorded and now.wall - (ended_at or 0) < _RECENT_SECONDS
        if entry.in_turn:
            entry.idle_since = entry.idle_since or now
        if recorded or (entry.idle_since and now.since(entry.idle_since) >= self._confirm_seconds):
            self._emit("turn_ended", entry.row, now, sighting.setback)
            entry.in_turn, entry.idle_since, entry.ended_at = False, None, max(now.wall, ended_at or 0)

    def _emit(self, event: str, row: PaneRow, now: Instant, detail: str | None = None, **more: object) -> None:
        # Microseconds, so that a restarted watcher does not use a number twice.
        self._seq = max(self._seq + 1, int(now.wall * 1e6))
        self._announce(
            {
                "format": FORMAT,
                "job_id": None,
                "attempt_id": None,
                "event": event,
                "seq": self._seq,
                "timestamp": timestamp(now.wall),
                "pane": row.pane,
                "host": host_name(),
                "agent": row.agent,
                "location": row.location,
                "during_job": row.job_id,
                "detail": detail,
                **more,
            }
        )


def _last_end(sighting: Sighting) -> float | None:
    last = sighting.history[-1] if sighting.history else None
    return last.at if last and last.kind in ("finished", *SETBACKS) else None

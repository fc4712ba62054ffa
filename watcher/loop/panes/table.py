"""The watcher's row for each agent pane, and the events of turns that have no job."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

from msgspec.structs import replace

from policy.instants import Instant
from policy.jobs import blockers
from policy.jobs.record import Job
from policy.panes import turn_end
from policy.panes.identity import Generation
from policy.panes.observations import Dialog
from watcher.agents.tracker import View
from watcher.context import Context
from watcher.errors import Unreachable
from watcher.loop.panes.after_turn import AfterTurn
from watcher.loop.panes.exits import Exits
from watcher.loop.panes.last_turns import LastTurns
from watcher.operations.panes.listing import pane_row, placed, window_names
from watcher.registry.state import PaneRow

UNREAD_DIALOG_SECONDS = 3.0
"""An agent can say that it is blocked a moment before it draws the dialog."""

Announce = Callable[[Mapping[str, object]], None]


@dataclass
class _Entry:
    """One agent process in one pane."""

    view: View
    row: PaneRow
    turn: turn_end.Turn
    generation: Generation | None
    exited: bool
    was_idle: bool = False
    jobs_turn: bool = False
    """The turn under way is a job's, though the job may have ended."""
    asking: bool = False
    """`blocked` was announced, and the agent has not been seen to go on."""
    dialog: Dialog | None = None
    """The last one shown. It outlasts a look that shows nothing, as in a redraw."""

    def follow_turn(self, view: View, has_job: bool, now: Instant, idle_seconds: float) -> bool:
        """True if a turn ended with this view."""
        observation = view.observation
        self.jobs_turn = has_job or (self.jobs_turn and self.turn.under_way)
        self.generation = self.generation or observation.generation
        started_at = view.agent.process.started_at if view.agent and not self.was_idle else 0
        self.was_idle |= observation.state == "idle"
        self.turn, ended = turn_end.follow(self.turn, observation, now, idle_seconds, started_at)
        return ended

    def is_current(self, view: View, job: Job | None) -> bool:
        return self.view is view and self.row.job_id == (job and job.job_id) and not self.waits_on_time

    @property
    def waits_on_time(self) -> bool:
        return self.turn.idle_since is not None or (self.row.state == "blocked" and not (self.asking or self.dialog))


class PaneTable:
    def __init__(self, context: Context, announce: Announce, idle_seconds: float) -> None:
        self._context, self._announce, self._idle_seconds = context, announce, idle_seconds
        self._entries: dict[str, _Entry] = {}
        self._turns = LastTurns(context)
        self.after_turn = AfterTurn(context, self._turns)
        self.exits = Exits(context.root)
        self._blind: tuple[str, float] | None = None

    @property
    def rows(self) -> tuple[PaneRow, ...]:
        rows = (entry.row for entry in self._entries.values())
        if self._blind is None:
            return tuple(rows)
        why, since = self._blind
        return tuple(
            replace(row, state="unknown", reason="unreachable", detail=why, dialog=None, since=since) for row in rows
        )

    def update(self, views: Mapping[str, View], jobs: Mapping[str, Job], now: Instant) -> None:
        """An entry changes before its event goes out, so that a failed send costs that one event and no other."""
        self._blind = None
        for pane_id, entry in list(self._entries.items()):
            view = views.get(pane_id)
            if view is None or not (view.name or pane_id in jobs) or _replaced(entry, view):
                del self._entries[pane_id]
                self.after_turn.forget(pane_id)
                if not entry.exited:
                    self._emit("exited", entry.row, now, None if view else "its pane is gone")
                    at_work = entry.row.state == "working" and not entry.jobs_turn
                    self.exits.note(entry.row, view, entry.view.pane.viewed, at_work, now.wall)
        self._turns.keep_only(views)
        stale, windows = self._turns.read_elsewhere() | self.after_turn.collect(), cache(self._window_names)
        for entry in self._entries.values() if self.after_turn.trust_changed() else ():
            if entry.view.agent:
                self.after_turn.see(entry.row.pane, entry.view.agent)
        for pane_id, view in views.items():
            known, job = self._entries.get(pane_id), jobs.get(pane_id)
            if known and known.is_current(view, job) and pane_id not in stale:
                continue
            if view.name or job:
                self._revise(view, job, now, windows)

    def blind(self, why: str, now: Instant) -> None:
        """The multiplexer cannot be seen, which says nothing of any pane."""
        self._blind = self._blind or (why, now.wall)

    def _window_names(self) -> Mapping[str, str]:
        try:
            return window_names(self._context)
        except Unreachable:
            return {}

    def _revise(self, view: View, job: Job | None, now: Instant, windows: Callable[[], Mapping[str, str]]) -> None:
        row = pane_row(self._context, view, job, now.wall)
        is_new, has_job = row.pane not in self._entries, row.job_id is not None
        if is_new:
            turn, generation = turn_end.Turn(now.wall), view.observation.generation
            self._entries[row.pane] = _Entry(view, row, turn, generation, exited=row.state == "exited")
        entry = self._entries[row.pane]
        turn_ended = entry.follow_turn(view, has_job, now, self._idle_seconds)
        if turn_ended:
            self._turns.end(view, now.wall, entry.jobs_turn)
        row = _carried_over(row, entry.row)
        # Names cost a call and a file, so they are read when something happens, and not at each redraw.
        if is_new or turn_ended or row.state != entry.row.state or view.pane.viewed != entry.view.pane.viewed:
            row = placed(row, windows().get(row.pane, row.window))
        row = replace(row, turn=self._turns.follow(view, has_job))
        if view.agent and turn_ended:
            self.after_turn.turn_ended(row.pane, view.agent, entry.jobs_turn)
        elif view.agent and (is_new or entry.view.agent is None):
            self.after_turn.see(row.pane, view.agent)
        if row.turn is None:
            self.after_turn.drop(row.pane)
        before, was_viewed, had_exited = entry.row, entry.view.pane.viewed, entry.exited
        entry.view, entry.row = view, row
        self._announce_changes(entry, turn_ended, now)
        if entry.exited and not had_exited:
            self.exits.note(before, view, was_viewed, False, now.wall)

    def _announce_changes(self, entry: _Entry, turn_ended: bool, now: Instant) -> None:
        row = entry.row
        if turn_ended:
            self._emit("turn_ended", row, now, entry.view.observation.setback)
        if row.state == "exited" and not entry.exited:
            entry.exited = True
            self._emit("exited", row, now)
        self._follow_dialog(entry, now)

    def _follow_dialog(self, entry: _Entry, now: Instant) -> None:
        row, shown, dialog = entry.row, entry.dialog, entry.row.dialog
        if row.state in ("idle", "working"):
            entry.dialog, entry.asking = None, False
            if shown:
                self._context.past_dialogs.add(shown.id)
        elif dialog:
            entry.dialog = dialog
            if dialog.asks and not (shown and blockers.same_occurrence(shown, dialog)):
                entry.asking = True
                self._emit("blocked", row, now, blockers.summary(dialog), dialog_id=dialog.id, kind=dialog.kind)
        elif entry.waits_on_time and now.wall - (row.since or 0) >= UNREAD_DIALOG_SECONDS:
            entry.asking = True
            self._emit("blocked", row, now, dialog_id=None, kind="unknown")

    def _emit(self, event: str, row: PaneRow, now: Instant, detail: str | None = None, **more: object) -> None:
        about = {"agent": row.agent, "location": row.location, "during_job": row.job_id, **more}
        self._announce(self._context.jobless_events.make(event, now.wall, row.pane, detail, **about))


def _carried_over(row: PaneRow, before: PaneRow) -> PaneRow:
    since = before.since if row.state == before.state else row.since
    return replace(row, since=since, window=before.window, branch=before.branch)


def _replaced(entry: _Entry, view: View) -> bool:
    """Another agent has started in the pane, perhaps between two looks."""
    seen = view.observation.generation
    return seen is not None and (entry.exited or entry.generation not in (None, seen))

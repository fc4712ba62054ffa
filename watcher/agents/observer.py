"""Observing the panes of one server: one listing, then captures of the agent panes that changed."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cache

from policy.instants import Instant
from policy.panes.observations import Observation
from policy.panes.pacing import may_go_unread, only_unread_have_printed
from watcher.agents.discovery import Agent
from watcher.agents.profile import Profile
from watcher.agents.records.reader import RecordState
from watcher.agents.tracker import OpenReader, Tracker, View
from watcher.clock import Clock
from watcher.errors import Unreachable
from watcher.panes.backend import Backend, Pane
from watcher.panes.kernel import Kernel
from watcher.panes.server_activity import ServerActivity, terminals_written_at
from watcher.registry.launches import Launches
from watcher.registry.past_dialogs import PastDialogs
from watcher.text import one_line

FULL_POLL_SECONDS = 30.0
"""Activity is stamped by the wall clock, which can step, so now and then every pane is read regardless."""
DOZE_SECONDS = 10.0


class Observer:
    def __init__(
        self,
        backend: Backend,
        kernel: Kernel,
        clock: Clock,
        profiles: Mapping[str, Profile],
        past_dialogs: PastDialogs,
        open_reader: OpenReader,
        launches: Launches,
    ) -> None:
        self.backend = backend
        self.server_activity: ServerActivity | None = None
        """With it, a server that has done nothing, and has no job near its end, is asked only every few seconds."""
        self._panes: list[Pane] = []
        self._kernel, self._clock, self._profiles = kernel, clock, profiles
        self._past_dialogs, self._open_reader, self._launches = past_dialogs, open_reader, launches
        self._trackers: dict[str, Tracker] = {}
        self._past_dialog_ids = frozenset[str]()
        self._busy: dict[str, float] = {}
        """Agents that were drawing when they were last read, and so probably still are, with the time of that read."""
        self._roused: set[str] = set()
        self._polled_second = 0
        self._full_poll_due = self._doze_ends = self._listed_at = 0.0

    def poll(self, nonces: Mapping[str, str]) -> dict[str, View]:
        """Every pane. `nonces` has those of the panes' jobs. Raises Unreachable."""
        now = self._clock.now()
        last_views = {pane: self._trackers[pane].last_view for pane in nonces if pane in self._trackers}
        unread = self._left_unread(nonces, now) if now.awake < self._doze_ends else {}
        if _all_busy(nonces, last_views) and self._is_still(unread, now):
            views = self._poll(nonces, unread, now, is_still=True)
            # A job's rest counts only if the server has just answered.
            if _all_busy(nonces, views):
                return views
        return self._poll(nonces, unread, now, is_still=False)

    def _poll(
        self, nonces: Mapping[str, str], unread: dict[str, View], now: Instant, is_still: bool
    ) -> dict[str, View]:
        past_dialogs = self._past_dialogs.ids()
        panes, screens = (self._panes, {}) if is_still else self._list_panes(unread)
        unread = {p.id: view for p in panes if (view := unread.get(p.id)) and _place(p) == _place(view.pane)}
        changed = {pane.id for pane in panes if self._changed(pane, past_dialogs)}
        if is_full := now.awake >= self._full_poll_due:
            is_silent = not nonces and self.server_activity is not None and self.server_activity.is_silent
            changed |= {pane.id for pane in panes if not (is_silent and self._idle_view(pane))}
        dozing = self._dozing(panes, changed, nonces, now) | unread
        awake = [pane for pane in panes if pane.id not in dozing]
        observed = self._observe(awake, changed, nonces, past_dialogs, screens)
        drawing = (p.id for p in awake if observed[p.id].screen and (p.activity or 0) >= int(now.wall) - 1)
        self._busy = {pane: self._busy[pane] for pane in unread} | dict.fromkeys(drawing, now.awake)
        views = {pane.id: dozing.get(pane.id) or observed[pane.id] for pane in panes}
        if is_full:
            self._full_poll_due = now.awake + FULL_POLL_SECONDS
        if self.server_activity and is_full:
            self.server_activity.after_full_poll()
        if self.server_activity and not is_still:
            self.server_activity.after_listing()
            self._listed_at = now.wall
        self._polled_second, self._past_dialog_ids, self._roused = int(now.wall), past_dialogs, set()
        if len(self._trackers) != len(views):
            self._trackers = {pane_id: self._trackers[pane_id] for pane_id in views}
        return views

    def look(self, pane_id: str, nonce: str | None = None) -> View | None:
        """One pane, all of it read afresh. None if there is no such pane. Raises Unreachable."""
        past_dialogs = self._past_dialogs.ids()
        panes = [pane for pane in self.backend.list_panes(pane_id) if pane.id == pane_id]
        if tracker := self._trackers.get(pane_id):
            tracker.forget_occupant()
        return self._observe(panes, {pane_id}, {pane_id: nonce} if nonce else {}, past_dialogs, {}).get(pane_id)

    def rouse(self, pane_id: str) -> RecordState | None:
        """The pane's record has changed: this is what it says now, and the next poll reads all of that pane."""
        if pane_id not in self._trackers:
            return None
        self._roused.add(pane_id)
        return self._trackers[pane_id].read_record()

    def _is_still(self, unread: Mapping[str, View], now: Instant) -> bool:
        """Whether the server has nothing to tell, apart from the screens that may go unread."""
        due = self._busy.keys() - unread.keys() or self._roused or now.awake >= self._doze_ends
        # With no stamp of activity, a backend does not say which panes to read again.
        if due or self.server_activity is None or any(pane.activity is None for pane in self._panes):
            return False
        if not unread:
            return self.server_activity.holds()
        written_at, terminals = terminals_written_at(), {view.pane.tty for view in unread.values()}
        none_closed = all(pane.tty in written_at for pane in self._panes)
        return none_closed and only_unread_have_printed(written_at, terminals, self._listed_at)

    def _left_unread(self, nonces: Mapping[str, str], now: Instant) -> dict[str, View]:
        """The last views of the redrawing agents whose own word will do for this poll."""
        trackers = ((pane, self._trackers[pane], now.awake - read_at) for pane, read_at in self._busy.items())
        return {
            pane: view
            for pane, tracker, seconds in trackers
            if (view := tracker.last_view)
            and may_go_unread(view.observation, tracker.says_it_works(), pane in nonces, view.pane.viewed, seconds)
        }

    def _list_panes(self, unread: Collection[str]) -> tuple[list[Pane], dict[str, str]]:
        if self.server_activity:
            self.server_activity.before_listing(self._panes[0].server_pid if self._panes else 0)
        self._panes, screens = self.backend.list_and_capture(sorted(self._roused.union(self._busy).difference(unread)))
        return self._panes, screens

    def _dozing(
        self, panes: list[Pane], changed: Collection[str], nonces: Mapping[str, str], now: Instant
    ) -> dict[str, View]:
        """Idle, silent and with no job: their processes and records are read only every few seconds."""
        if now.awake >= self._doze_ends:
            self._doze_ends = now.awake + DOZE_SECONDS
            return {}
        quiet = (
            p
            for p in panes
            if p.id not in changed and p.id not in nonces and (p.activity or 0) < now.wall - DOZE_SECONDS
        )
        return {pane.id: view for pane in quiet if (view := self._idle_view(pane))}

    def _idle_view(self, pane: Pane) -> View | None:
        view = self._trackers[pane.id].last_view if pane.id in self._trackers else None
        return view if view and view.observation.state == "idle" else None

    def _changed(self, pane: Pane, past_dialogs: frozenset[str]) -> bool:
        tracker = self._trackers.get(pane.id)
        # Activity counts in whole seconds: a second write within one leaves it as it was.
        if tracker is None or pane.activity is None or pane.activity >= self._polled_second:
            return True
        if pane.id in self._roused or pane.id in self._busy:
            return True
        # A dialog that was just answered must not get a new id from an old capture.
        return tracker.pane != pane or (past_dialogs is not self._past_dialog_ids and tracker.shows_dialog)

    def _observe(
        self,
        panes: list[Pane],
        changed: Collection[str],
        nonces: Mapping[str, str],
        past_dialogs: frozenset[str],
        captured: Mapping[str, str],
    ) -> dict[str, View]:
        if not panes:
            return {}
        server = self._kernel.state(panes[0].server_pid)
        if server is None:
            raise Unreachable("the tmux or Herdr server's process cannot be seen. Run panewatch where that runs.")
        groups, now = cache(self._kernel.groups), self._clock.now()
        to_capture, views = [], dict[str, View]()
        for pane in panes:
            tracker = self._tracker(pane)
            with _costing_one_pane(tracker, views):
                wanted = tracker.identify(pane, server.id, groups, pane.id in changed, now.awake)
                # A screen from before a new process was found may be its predecessor's.
                if wanted and tracker.last_view and pane.id in captured:
                    tracker.show(captured[pane.id])
                elif wanted:
                    to_capture.append(pane.id)
        screens: dict[str, str] = {}
        try:
            screens = self.backend.capture(to_capture)
        finally:
            for pane_id in to_capture:
                with _costing_one_pane(tracker := self._trackers[pane_id], views):
                    tracker.show(screens.get(pane_id))
        for pane in panes:
            if pane.id not in views:
                with _costing_one_pane(tracker := self._trackers[pane.id], views):
                    views[pane.id] = tracker.view(nonces.get(pane.id), past_dialogs, now.wall)
        return views

    def _tracker(self, pane: Pane) -> Tracker:
        tracker = self._trackers.get(pane.id)
        if tracker is None or (tracker.pane.pid, tracker.pane.server_pid) != (pane.pid, pane.server_pid):
            tracker = Tracker(self._kernel, self._profiles, self._open_reader, self._launches.variables, pane)
            self._trackers[pane.id] = tracker
        return tracker


def _place(pane: Pane) -> tuple[int, str, bool]:
    """What no redraw changes."""
    return pane.pid, pane.location, pane.viewed


def _all_busy(pane_ids: Collection[str], views: Mapping[str, View | None]) -> bool:
    return all((view := views.get(pane)) and view.observation.state in ("working", "blocked") for pane in pane_ids)


@contextmanager
def _costing_one_pane(tracker: Tracker, views: dict[str, View]) -> Iterator[None]:
    """A fault makes this pane's view `unknown`, and the others go on."""
    try:
        yield
    except Exception as error:  # noqa: BLE001
        if isinstance(error, OSError):
            detail = f"The pane's processes cannot be read: {error.strerror}."
            observation = Observation("unknown", "process_unreadable", detail=detail)
        else:
            detail = f"Reading the pane failed with {one_line(repr(error))}. Please report it."
            observation = Observation("unknown", "not_captured", detail=detail)
        name = tracker.occupant.profile.name if isinstance(tracker.occupant, Agent) else None
        views[tracker.pane.id] = View(tracker.pane, observation, name)
        tracker.forget_sight()

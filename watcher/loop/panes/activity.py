"""Logging when each agent starts and stops working or waiting."""

from policy.panes import activity
from policy.panes.activity import Change, Doing, Who
from watcher.context import Context
from watcher.errors import StorageError
from watcher.operations.overview import attention_in
from watcher.registry.activity import ActivityLog
from watcher.registry.state import PaneRow, Snapshot


class ActivityRecorder:
    def __init__(self, context: Context) -> None:
        self._log, self._clock, self._warn = ActivityLog(context.root), context.clock, context.tell
        self._seen: tuple[tuple[PaneRow, ...], set[str]] | None = None
        self._doing: dict[Who, Doing] = {}
        self._written_at: float | None = None

    def after_tick(self, snapshot: Snapshot, _seconds: float) -> None:
        wall, needy = snapshot.written.wall, snapshot.needy_job_ids
        pulse = bool(self._doing) and abs(wall - (self._written_at or 0)) >= activity.PULSE_SECONDS
        if (snapshot.panes, needy) == self._seen and not pulse:
            return
        self._seen = snapshot.panes, needy
        waiting, doing = {item.pane for item in attention_in(snapshot) if item.waits}, dict[Who, Doing]()
        for row in snapshot.panes:
            if what := activity.doing(row.state, row.pane in waiting, row.resets_at, row.turn, wall):
                doing[Who(row.pane, row.generation, row.agent, row.window, row.cwd, row.branch)] = what
        if doing != self._doing or pulse:
            self._write(doing, wall)

    def close(self) -> None:
        if self._doing:
            self._write({}, self._clock.now().wall)

    def _write(self, doing: dict[Who, Doing], wall: float) -> None:
        changes = [Change(wall, afresh=True)] if self._written_at is None else []
        changes += [Change(wall, who) for who in self._doing if who not in doing]
        changes += [Change(wall, who, what) for who, what in doing.items() if self._doing.get(who) != what]
        try:
            self._log.append(changes or [Change(wall)])
            self._doing, self._written_at = doing, wall
        except StorageError as error:
            self._warn(str(error))

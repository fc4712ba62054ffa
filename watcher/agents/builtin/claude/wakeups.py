"""The returns that Claude Code has scheduled for itself: with `ScheduleWakeup`, `CronCreate` or `Monitor`."""

from contextlib import suppress

import msgspec
from msgspec import Raw, Struct

from policy.panes.observations import Background

LATE_SECONDS = 120.0
"""One that has not come this long after its time was cancelled in a way that left no row."""
_LOOP = "loop"
"""`ScheduleWakeup` keeps one at a time, and its result gives it no id."""


class _Result(Struct, rename="camel"):
    scheduled_for: float = 0
    id: str = ""
    next_fire_at: float | None = None
    recurring: bool = False
    task_id: str = ""
    stopped_id: str = msgspec.field(default="", name="task_id")


class Wakeups:
    def __init__(self) -> None:
        self._timers: dict[str, Background] = {}
        self._monitors: dict[str, Background] = {}

    def note_result(self, tool: str, raw: Raw, at: float) -> None:
        if tool in ("ScheduleWakeup", "CronCreate", "CronDelete", "Monitor", "TaskStop"):
            with suppress(msgspec.ValidationError):  # a call that failed has only a text
                self._note(tool, msgspec.json.decode(raw, type=_Result), at)

    def _note(self, tool: str, result: _Result, at: float) -> None:
        if tool == "ScheduleWakeup" and result.scheduled_for:
            self._timers[_LOOP] = Background("wakeup", "a wake-up", at, result.scheduled_for / 1000)
        elif tool == "CronCreate":
            due_at = result.next_fire_at / 1000 if result.next_fire_at else None
            self._timers[result.id] = Background("wakeup", f"scheduled task {result.id}", at, due_at, result.recurring)
        elif tool == "Monitor":
            self._monitors[result.task_id] = Background("wakeup", f"monitor {result.task_id}", at, repeats=True)
        else:
            self.end(result.id or result.stopped_id or (_LOOP if tool == "ScheduleWakeup" else ""))

    def end(self, task_id: str) -> None:
        self._timers.pop(task_id, None)
        self._monitors.pop(task_id, None)

    def fired(self, task_id: str, kind: str) -> None:
        key = _LOOP if kind == _LOOP else task_id
        if (timer := self._timers.pop(key, None)) and timer.repeats:
            self._timers[key] = msgspec.structs.replace(timer, due_at=None)

    def escaped(self, at: float) -> None:
        """Esc cancels the one of `ScheduleWakeup`, and no other."""
        if (timer := self._timers.get(_LOOP)) and (timer.started_at or 0) <= at:
            self.end(_LOOP)

    def pending(self, started_at: float, idle_since: float, now: float, commands_run: bool) -> tuple[Background, ...]:
        """None outlives the process, which began at `started_at`. One that is due during a turn comes at its end."""
        known = (*self._timers.values(), *(self._monitors.values() if commands_run else ()))
        return tuple(
            wakeup
            for wakeup in known
            if (wakeup.started_at or 0) >= started_at and now < max(wakeup.due_at or now, idle_since) + LATE_SECONDS
        )

"""Which panes wait for a person, and going to one."""

from collections.abc import Collection, Iterable
from math import inf

from watcher.context import Context
from watcher.operations.jobs import records
from watcher.operations.panes.listing import list_panes
from watcher.registry.state import PaneRow
from watcher.registry.turn_notes import TurnNotes


def waiting_longest(rows: Iterable[PaneRow], needy_job_ids: Collection[str]) -> list[PaneRow]:
    """Those with a dialog or a job that needs a person, longest first. A menu that the user opened is not waiting."""
    waiting = [row for row in rows if _asks(row) or row.job_id in needy_job_ids]
    # With no time, the state is newer than the watcher's last look.
    return sorted(waiting, key=lambda row: row.since or inf)


def unread_longest(rows: Iterable[PaneRow]) -> list[PaneRow]:
    return sorted((row for row in rows if row.unread), key=lambda row: row.turn.ended_at if row.turn else inf)


def mark_read(context: Context, pane: str) -> None:
    """A person has seen the pane's last turn."""
    TurnNotes(context.root, context.address).mark_read(pane)


def jump(context: Context, target: str | None = None) -> str | None:
    """The pane that is now in focus. None if none was named, and none waits or is unread."""
    backend = context.connect(context.address)
    if target is not None:
        pane = backend.resolve(target)
    else:
        needy = {job.job_id for job in records.active_jobs(context) if job.needs_person}
        rows = list_panes(context)
        waiting = waiting_longest(rows, needy) or unread_longest(rows)
        if not waiting:
            return None
        pane = waiting[0].pane
    backend.focus(pane)
    mark_read(context, pane)
    return pane


def _asks(row: PaneRow) -> bool:
    return row.state == "blocked" and (row.dialog is None or row.dialog.asks)

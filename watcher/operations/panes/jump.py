"""Going to the pane that needs a person."""

from policy.attention import attention_list
from watcher.context import Context
from watcher.operations.jobs import records
from watcher.operations.opening import mark_opened
from watcher.operations.panes.listing import list_panes
from watcher.registry.turn_notes import TurnNotes


def mark_read(context: Context, pane: str) -> None:
    """A person has seen the pane's last turn, or that its agent has exited."""
    TurnNotes(context.root, context.address).mark_read(pane)
    mark_opened(context, pane)


def jump(context: Context, target: str | None = None) -> str | None:
    """The pane that is now in focus. None if none was named, and none waits or is unread."""
    backend = context.connect(context.address)
    pane = _first_in_need(context) if target is None else backend.resolve(target)
    if pane is not None:
        backend.focus(pane)
        mark_read(context, pane)
    return pane


def _first_in_need(context: Context) -> str | None:
    rows = {row.pane: row for row in list_panes(context)}
    items = attention_list(rows.values(), records.active_jobs(context))
    return next((item.pane for item in items if item.pane and (item.waits or rows[item.pane].unread)), None)

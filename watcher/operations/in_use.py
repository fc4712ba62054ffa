"""Whether a person is using a pane, so that nothing automatic may be typed there now."""

from policy.recovery.remedies import TYPING_SECONDS
from watcher.agents import drafts
from watcher.agents.tracker import View
from watcher.context import Context


def why_in_use(context: Context, address: str, view: View) -> str | None:
    """`view` must come from a look at that one pane. Raises Unreachable."""
    if view.pane.closed_to_input:
        return view.pane.closed_to_input
    if drafts.draft_in_box(view):
        return "its input box holds a draft"
    if (line := drafts.on_line(view, context.kernel)) and not drafts.is_ours(line):
        return "its input line holds a draft"
    return "someone is typing there" if is_typed_in(context, address, view.pane.id) else None


def is_typed_in(context: Context, address: str, pane_id: str) -> bool:
    typed_at = context.observer(address).backend.typed_at().get(pane_id)
    # The multiplexer counts in whole seconds.
    return typed_at is not None and context.clock.now().wall - typed_at < TYPING_SECONDS + 1

"""Which pane a command may type into. Every operation that types takes its pane from here."""

from itertools import islice

from watcher.agents.tracker import View
from watcher.context import Context
from watcher.errors import Refused

_MAX_NAMED = 4


def pane_to_type_in(context: Context, target: str) -> str:
    """The id of the pane that `target` names. Refused if it could as well mean an agent in another."""
    observer = context.observer()
    pane_id = observer.backend.resolve(target)
    if pane_id == target:
        return pane_id
    views = (observer.look(other) for other in observer.backend.also_meant(target, pane_id))
    if rivals := list(islice((view.pane.id for view in views if view and _may_hold_agent(view)), _MAX_NAMED)):
        raise Refused(
            f"nothing was sent: {target!r} could mean {' or '.join([pane_id, *rivals])}. "
            "Name the pane by its id, as `panewatch panes` lists it."
        )
    return pane_id


def _may_hold_agent(view: View) -> bool:
    return view.observation.reason == "process_unreadable" or (
        view.name is not None and view.observation.state != "exited"
    )

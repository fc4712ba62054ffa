"""A job's error and an agent's exit need a person until one has opened them."""

from policy.jobs.unopened import Unopened
from watcher.context import Context
from watcher.registry.unopened import UnopenedStore


def mark_opened(context: Context, id_: str) -> Unopened | None:
    """`id_` is the job's or the pane's. Returns what was waiting to be opened, if anything was."""
    store = UnopenedStore(context.root)
    found = next((one for one in store.read() if one.id == id_), None)
    store.remove(id_)
    return found

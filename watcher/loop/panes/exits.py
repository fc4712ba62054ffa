"""Noting the agents that exit while nobody looks. One that has a job is that job's business."""

from collections.abc import Mapping

from policy.jobs.unopened import Unopened, agent_exit
from watcher.agents.tracker import View
from watcher.registry.root import Root
from watcher.registry.state import PaneRow
from watcher.registry.unopened import UnopenedStore


class Exits:
    def __init__(self, root: Root) -> None:
        self._store = UnopenedStore(root)
        self.unopened: tuple[Unopened, ...] = ()
        """With the jobs' errors, as of the latest tick."""

    def note(self, row: PaneRow, view: View | None, was_viewed: bool, was_at_work: bool, wall: float) -> None:
        """`view` is None if the pane went too. Closing an idle agent's pane is how people end one."""
        is_news = was_at_work if view is None else not (view.pane.viewed or view.agent)
        if is_news and not was_viewed and row.job_id is None:
            self._store.add(agent_exit(row.pane, row.agent, row.cwd, view is None, wall))

    def follow(self, views: Mapping[str, View] | None) -> None:
        """A person who looks at the pane, closes it or starts another agent there has seen the exit."""
        for one in self.unopened if views is not None else ():
            view = (views or {}).get(one.id)
            if one.kind == "exited" and ((view.pane.viewed or view.agent) if view else not one.pane_is_gone):
                self._store.remove(one.id)
        self.unopened = self._store.read()

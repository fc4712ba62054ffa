"""Where an agent works."""

from watcher.agents.tracker import View
from watcher.panes.kernel import Kernel


def working_folder(view: View, kernel: Kernel) -> str | None:
    """The folder of the session that the pane shows, else of its agent, else of its shell. None if it is unreadable."""
    if view.signals and view.signals.cwd:
        return view.signals.cwd
    return kernel.cwd(view.agent.process.id.pid if view.agent else view.pane.pid)

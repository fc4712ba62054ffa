"""The processes of an attempt that outlived its agent.

The session id in a process's environment is proof. An agent may hand down none, and macOS hides the environment of
Apple's programs. Then a process counts if it has lost its parent, and comes from the agent's pane or works in its
folder.
"""

from collections.abc import Mapping
from pathlib import PurePath

from policy.jobs.record import Binding
from watcher.panes.connect import ADDRESS_VARIABLE, started_in_pane
from watcher.panes.kernel import Kernel, ProcessState, descendants

_INIT = 1
_NAME_CHARS = 60


def leftovers(kernel: Kernel, binding: Binding, session: str | None, since: float, until: float) -> tuple[str, ...]:
    """Those that began between these wall times, by name. Raises OSError if the processes cannot be listed."""
    search, names = _Search(kernel, binding, session), []
    for group, pids in kernel.groups().items():
        # While a group has members, its number goes to no new process.
        in_agents_group = group == binding.generation.agent.pid and group not in pids
        for pid in pids:
            try:
                state = kernel.state(pid)
            except PermissionError:
                names += [f"a program of another user, pid {pid}"] * in_agents_group
                continue
            details = kernel.details(pid) if state and since <= kernel.started_at(state.id) < until else None
            if state and details and search.claims(state, details.environ, in_agents_group):
                names.append(f"{' '.join(details.argv)[:_NAME_CHARS]}, pid {pid}")
    return tuple(names)


class _Search:
    def __init__(self, kernel: Kernel, binding: Binding, session: str | None) -> None:
        self._kernel, self._binding, self._session = kernel, binding, session
        children, server = kernel.children(), binding.generation.server.pid
        self._still_in_a_pane = {server, *descendants(children, server)}
        """Such as what a person has started at the shell since."""
        # A server has no parent of its own either, so whatever adopted it adopts the agent's children too.
        adopters = {_INIT, *(parent for parent, pids in children.items() if server in pids)}
        self._orphans = {pid for adopter in adopters for pid in children.get(adopter, ())}

    def claims(self, state: ProcessState, environ: Mapping[str, str], in_agents_group: bool) -> bool:
        binding, pid = self._binding, state.id.pid
        variable = binding.capabilities.session_env if self._session else None
        # One with no HOME is hidden, or was emptied on the way.
        inherited = "HOME" in environ
        if variable and (inherited or variable in environ):
            return environ.get(variable) == self._session
        # The second is a watcher that a command in that pane started.
        if pid in self._still_in_a_pane or ADDRESS_VARIABLE in environ:
            return False
        if in_agents_group:
            return True
        if not inherited:
            return pid in self._orphans and self._works_in_folder(pid)
        from_pane = started_in_pane(environ, binding.address, binding.pane, binding.generation.server.pid)
        return self._works_in_folder(pid) if from_pane is None else from_pane

    def _works_in_folder(self, pid: int) -> bool:
        cwd = self._kernel.cwd(pid)
        return cwd is not None and PurePath(cwd).is_relative_to(self._binding.cwd)

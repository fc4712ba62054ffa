"""The commands that an agent has left running, read from the process table."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from policy.panes.identity import ProcessId
from policy.panes.observations import Background
from watcher.agents.records.reader import WORK_NAME_CHARS
from watcher.panes.kernel import Kernel, ProcessDetails, descendants

_UNKNOWN_START = ""

IsCommand = Callable[[Mapping[str, str]], bool]


class _Followed:
    """A process that cannot be seen is still running."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._found: dict[ProcessId, Background] = {}

    @property
    def running(self) -> tuple[Background, ...]:
        return tuple(self._found.values())

    def prune(self) -> bool:
        """Whether any has ended."""
        ended = [process for process in self._found if self._has_ended(process)]
        for process in ended:
            del self._found[process]
        return bool(ended)

    def _has_ended(self, process: ProcessId) -> bool:
        with suppress(OSError):
            state = self._kernel.state(process.pid)
            return state is None or process.start not in (state.id.start, _UNKNOWN_START)
        return False


class NamedShells(_Followed):
    """Background commands whose pids the transcript gives."""

    def add(self, pid: int, command: str, at: float) -> None:
        work = Background("shell", command[:WORK_NAME_CHARS], at)
        try:
            state = self._kernel.state(pid)
        except OSError:
            if any(pid in group for group in self._kernel.groups().values()):
                self._found[ProcessId(pid, _UNKNOWN_START)] = work
            return
        if state and self._kernel.started_at(state.id) <= at + 1:  # else the pid has been used again
            self._found[state.id] = work


class Shells(_Followed):
    """`scan` costs a pass over all processes, so call it when the agent's record changes, and `prune` each tick."""

    def scan(self, parents: Iterable[int], is_command: IsCommand) -> None:
        """Finds the children of `parents` that lead a process group, unless their environment shows no command."""
        kernel, known, found = self._kernel, self._found, {}
        children = kernel.children()
        for pid in (pid for parent in parents for pid in children.get(parent, ())):
            try:
                state = kernel.state(pid)
            except OSError:
                if pid in kernel.groups():
                    found[ProcessId(pid, _UNKNOWN_START)] = Background("shell", f"process {pid}, of another user")
                continue
            if state is None or state.group != pid:
                continue
            tree = self._readable([pid, *descendants(children, pid)])
            if _may_be_command(tree, is_command):
                found[state.id] = known.get(state.id) or Background(
                    "shell", _name(tree) or f"process {pid}", kernel.started_at(state.id)
                )
        self._found = found

    def _readable(self, pids: list[int]) -> list[ProcessDetails]:
        return [details for pid in pids if (details := self._kernel.details(pid))]


def _may_be_command(tree: list[ProcessDetails], is_command: IsCommand) -> bool:
    """A shell whose environment is hidden is judged by what it handed down, and with none to see it counts."""
    if tree and tree[0].environ:
        return is_command(tree[0].environ)
    # One with no HOME was emptied on the way, and says nothing.
    inherited = [details.environ for details in tree if "HOME" in details.environ]
    return not inherited or any(map(is_command, inherited))


def _name(tree: list[ProcessDetails]) -> str | None:
    """Agents wrap a command in long scripts and sandboxes; the first short command line below them is the command."""
    lines = (" ".join(details.argv) for details in tree)
    return next((line for line in lines if 0 < len(line) <= WORK_NAME_CHARS), None)

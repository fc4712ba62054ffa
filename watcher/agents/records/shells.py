"""The commands that an agent has left running, read from the process table."""

import contextlib
from collections.abc import Callable, Iterable, Mapping

import psutil

from policy.attribution import ProcessId
from policy.sightings import Background
from watcher.panes.kernel import SystemKernel, is_alive

_LONGEST_NAME = 120
_KERNEL = SystemKernel()


class Shells:
    """`scan` costs a pass over all processes, so call it when the agent's record changes, and `prune` each tick."""

    def __init__(self) -> None:
        self._found: dict[ProcessId, Background] = {}

    @property
    def running(self) -> tuple[Background, ...]:
        return tuple(self._found.values())

    def scan(self, parents: Iterable[int], is_command: Callable[[Mapping[str, str]], bool]) -> None:
        """Finds the children of `parents` that lead a process group, and whose environment marks them as commands."""
        known, self._found = self._found, {}
        for child in _children(parents):
            with contextlib.suppress(psutil.Error, OSError):
                state = _KERNEL.state(child.pid)
                if state and state.group == child.pid and is_command(child.environ()):
                    started_at = _KERNEL.started_at(state.id)
                    self._found[state.id] = known.get(state.id) or Background("shell", _name(child), started_at)

    def prune(self) -> bool:
        """Whether any has ended."""
        ended = [process for process in self._found if not is_alive(_KERNEL, process)]
        for process in ended:
            del self._found[process]
        return bool(ended)


def _children(parents: Iterable[int]) -> list[psutil.Process]:
    children = []
    for pid in parents:
        with contextlib.suppress(psutil.Error):
            children += psutil.Process(pid).children()
    return children


def _name(shell: psutil.Process) -> str:
    """Agents wrap a command in long scripts and sandboxes; the first short command line below them is the command."""
    for process in (shell, *shell.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            if 0 < len(line := " ".join(process.cmdline())) <= _LONGEST_NAME:
                return line
    return f"process {shell.pid}"

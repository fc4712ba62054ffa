"""The commands that an agent has left running, read from the process table."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterable, Mapping

import psutil

from policy.sightings import Background

_LONGEST_NAME = 120


class Shells:
    """`scan` costs a pass over all processes, so call it when the agent's record changes, and `prune` each tick."""

    def __init__(self) -> None:
        self._found: dict[psutil.Process, Background] = {}

    @property
    def running(self) -> tuple[Background, ...]:
        return tuple(self._found.values())

    def scan(self, parents: Iterable[int], is_command: Callable[[Mapping[str, str]], bool]) -> None:
        """Finds the children of `parents` that lead a process group, and whose environment marks them as commands."""
        known, self._found = self._found, {}
        for child in _children(parents):
            with contextlib.suppress(psutil.Error, ProcessLookupError):
                if os.getpgid(child.pid) == child.pid and is_command(child.environ()):
                    self._found[child] = known.get(child) or Background("shell", _name(child), _started_at(child))

    def prune(self) -> bool:
        """Whether any has ended."""
        ended = [process for process in self._found if not process.is_running()]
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


def _started_at(process: psutil.Process) -> float:
    if sys.platform != "linux":
        return process.create_time()
    # Linux rounds the boot time down to a second, which could date this attempt's command before its dispatch.
    since_boot = process.create_time() - psutil.boot_time()
    return time.time() - (time.clock_gettime(time.CLOCK_BOOTTIME) - since_boot)

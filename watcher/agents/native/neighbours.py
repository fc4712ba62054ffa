"""Other running copies of an agent, for agents whose records do not say which process wrote them."""

import contextlib
import functools
import os
import time
from pathlib import Path

import psutil
from msgspec import Struct


class Copy(Struct, frozen=True):
    group: int
    cwd: str
    argv: tuple[str, ...]
    started_at: float
    """Of the youngest such process in the group, since a launcher may start the agent again."""


def copies(program: str) -> tuple[Copy, ...]:
    """One scan serves every pane for a moment: less time than an agent needs to start and write a record."""
    return _scan(program, int(time.monotonic() * 4))


def group_of(pid: int) -> int | None:
    try:
        return os.getpgid(pid)
    except OSError:
        return None


@functools.lru_cache(maxsize=4)
def _scan(program: str, _moment: int) -> tuple[Copy, ...]:
    found = []
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, ProcessLookupError):
            process = psutil.Process(pid)
            argv = tuple(process.cmdline())
            program_and_script = [word for word in argv if not word.startswith("-")][:2]
            if any(Path(word).stem == program or f"/{program}-cli/" in word for word in program_and_script):
                found.append(Copy(os.getpgid(pid), process.cwd(), argv, process.create_time()))
    return tuple({copy.group: copy for copy in sorted(found, key=lambda copy: copy.started_at)}.values())

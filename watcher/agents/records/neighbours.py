"""Other running copies of an agent, for agents whose records do not say which process wrote them."""

import contextlib
import os
import time
from pathlib import Path

import psutil
from msgspec import Struct


class Copy(Struct, frozen=True):
    group: int
    cwd: str
    started_at: float
    """Of the youngest such process in the group, since a launcher may start the agent again."""


_FRESH_SECONDS = 0.5
"""One scan serves every pane for less time than an agent needs to start and write a record."""
_scans: dict[str, tuple[tuple[Copy, ...], float]] = {}


def copies(program: str) -> tuple[Copy, ...]:
    if program not in _scans or time.monotonic() > _scans[program][1] + _FRESH_SECONDS:
        _scans[program] = _scan(program), time.monotonic()
    return _scans[program][0]


def group_of(pid: int) -> int | None:
    try:
        return os.getpgid(pid)
    except OSError:
        return None


def _scan(program: str) -> tuple[Copy, ...]:
    found = []
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, ProcessLookupError):
            process = psutil.Process(pid)
            program_and_script = [word for word in process.cmdline() if not word.startswith("-")][:2]
            if any(Path(word).stem == program or f"/{program}-cli/" in word for word in program_and_script):
                found.append(Copy(os.getpgid(pid), process.cwd(), process.create_time()))
    return tuple({copy.group: copy for copy in sorted(found, key=lambda copy: copy.started_at)}.values())

"""What the kernel says of processes. Identity is pid plus the kernel's own start number, which no clock step moves."""

import os
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Protocol

from msgspec import Struct

from policy.panes.identity import ProcessId
from watcher.clock import boot_id


class ProcessState(Struct, frozen=True):
    id: ProcessId
    parent: int
    group: int
    foreground: int
    """The process group that gets its terminal's input."""


class ProcessDetails(Struct, frozen=True):
    argv: tuple[str, ...]
    executable: str
    environ: Mapping[str, str]
    """Empty means "cannot see": it is another user's process, or on macOS one of Apple's own programs."""


class Kernel(Protocol):
    """From `state` and `details`, None always means that the process is gone.

    `state` raises OSError if it cannot see, as on macOS for root's processes, such as `sudo` and `ps`. The two scans
    still list those.
    """

    def state(self, pid: int) -> ProcessState | None: ...

    def details(self, pid: int) -> ProcessDetails | None: ...

    def cwd(self, pid: int) -> str | None:
        """None if it cannot be read."""

    def started_at(self, process: ProcessId) -> float:
        """Wall time."""

    def groups(self) -> dict[int, list[int]]:
        """Every pid, by process group, from one scan."""

    def children(self) -> dict[int, list[int]]:
        """Every pid, by its parent's, from one scan."""

    def reads_lines(self, tty: str) -> bool:
        """The terminal is not in raw mode, so its program may take each line of a paste for an input of its own.

        Whether a program has asked for bracketed paste cannot be read before tmux 3.7. Line editors that have not,
        such as Python's, leave signals on, or like Node's, the processing of output.
        """

    def reprints_lines(self, tty: str) -> bool:
        """The terminal itself collects each line. It shows that line again at Ctrl-R, which its program never gets."""


class SystemKernel:
    def state(self, pid: int) -> ProcessState | None:
        return _linux_state(pid) if sys.platform == "linux" else _darwin_state(pid)

    def details(self, pid: int) -> ProcessDetails | None:
        import psutil

        try:
            # In the order in which `exec` replaces them, so that a new program never comes with an old environment.
            process = psutil.Process(pid)
            executable, argv, environ = (process.as_dict([name])[name] for name in ("exe", "cmdline", "environ"))
        except psutil.NoSuchProcess:
            return None
        return ProcessDetails(tuple(argv or ()), executable or "", environ or {})

    def cwd(self, pid: int) -> str | None:
        import psutil

        with suppress(psutil.Error):
            return psutil.Process(pid).cwd()
        return None

    def started_at(self, process: ProcessId) -> float:
        number = float(process.start.rpartition(":")[2])
        if sys.platform == "linux":
            return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + number / os.sysconf("SC_CLK_TCK")
        return number

    def groups(self) -> dict[int, list[int]]:
        import psutil

        groups: dict[int, list[int]] = {}
        for pid in psutil.pids():
            with suppress(OSError):
                groups.setdefault(os.getpgid(pid), []).append(pid)
        return groups

    def children(self) -> dict[int, list[int]]:
        import psutil

        children: dict[int, list[int]] = {}
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                # psutil is slower, but on macOS it can tell the parent of root's processes too.
                if sys.platform != "linux":
                    children.setdefault(psutil.Process(pid).ppid(), []).append(pid)
                elif state := _linux_state(pid):
                    children.setdefault(state.parent, []).append(pid)
        return children

    def reads_lines(self, tty: str) -> bool:
        import termios

        output, local, _ = _terminal_modes(tty)
        return bool(local & (termios.ICANON | termios.ISIG) or output & termios.OPOST)

    def reprints_lines(self, tty: str) -> bool:
        import termios

        needed = termios.ICANON | termios.IEXTEN | termios.ECHO | termios.ECHOCTL
        _, modes, reprint_key = _terminal_modes(tty)
        return modes & needed == needed and reprint_key == b"\x12"


def _terminal_modes(tty: str) -> tuple[int, int, bytes]:
    """Its output modes, its local modes, and its key for reprinting a line."""
    import termios

    with suppress(OSError, termios.error), open(os.open(tty, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)) as file:
        settings = termios.tcgetattr(file)
        return settings[1], settings[3], settings[6][termios.VREPRINT]
    return 0, 0, b""


def is_alive(kernel: Kernel, process: ProcessId) -> bool:
    state = kernel.state(process.pid)
    return state is not None and state.id == process


def descendants(children: Mapping[int, list[int]], pid: int) -> list[int]:
    """Nearest first."""
    found, seen = [pid], {pid}
    for parent in found:
        # A scan takes time, so a reused pid can make a circle.
        found += (new := [child for child in children.get(parent, ()) if child not in seen])
        seen.update(new)
    return found[1:]


def terminal_of(pid: int) -> str:
    """The terminal of a pane's first process. psutil's answer would miss any that was made since its first."""
    if sys.platform == "linux":
        return os.path.realpath(f"/proc/{pid}/fd/0")
    import subprocess

    listed = subprocess.run(["/bin/ps", "-o", "tty=", "-p", str(pid)], capture_output=True, text=True)
    return f"/dev/{listed.stdout.strip()}"


def _linux_state(pid: int) -> ProcessState | None:
    try:
        file = os.open(f"/proc/{pid}/stat", os.O_RDONLY)
        try:
            # The name in parentheses may hold anything, spaces and parentheses too.
            fields = os.read(file, 1024).rpartition(b") ")[2].split(b" ", 20)
        finally:
            os.close(file)
    except (FileNotFoundError, ProcessLookupError):
        return None
    if fields[0] in (b"Z", b"X", b""):
        return None
    identity = ProcessId(pid, f"{boot_id()}:{fields[19].decode()}")
    return ProcessState(identity, int(fields[1]), int(fields[2]), int(fields[5]))


def _darwin_state(pid: int) -> ProcessState | None:
    import ctypes
    import errno
    import struct

    # struct proc_bsdinfo of <sys/proc_info.h>. psutil exposes neither the terminal's group nor the raw start time.
    layout, flavour, zombie = struct.Struct("=12I16s32s5Ii2Q"), 3, 5
    info = ctypes.create_string_buffer(layout.size)
    if ctypes.CDLL(None, use_errno=True).proc_pidinfo(pid, flavour, ctypes.c_uint64(0), info, layout.size) <= 0:
        if (code := ctypes.get_errno()) == errno.ESRCH:
            return None
        raise OSError(code, os.strerror(code))
    fields = layout.unpack(info.raw)
    status, parent, group, foreground, seconds, micros = (fields[index] for index in (1, 4, 15, 18, 20, 21))
    identity = ProcessId(pid, f"{boot_id()}:{seconds}.{micros:06}")
    return None if status == zombie else ProcessState(identity, parent, group, foreground)

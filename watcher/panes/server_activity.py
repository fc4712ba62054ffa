"""Knowing from the kernel's counters that a server has done nothing, which is far cheaper than asking it."""

import os
from contextlib import suppress


def terminals_written_at() -> dict[str, float]:
    """Each pseudo-terminal's wall time of last write. Old kernels put some writes down to `/dev/tty`."""
    try:
        paths = ["/dev/tty", *(f"/dev/pts/{name}" for name in os.listdir("/dev/pts") if name.isdigit())]
        return {path: os.stat(path).st_mtime for path in paths}
    except OSError:
        return {}


class ServerActivity:
    """Only Linux has these counters. Where they cannot be read, no server is ever still."""

    def __init__(self) -> None:
        self._pid = 0
        self._read_before: bytes | None = None
        self._run_after: bytes | None = None
        self._swept: tuple[int, bytes | None] | None = None

    def before_listing(self, pid: int) -> None:
        """All that a pane prints, the server reads. Our own commands reach it by `recvmsg`, which is not counted."""
        self._pid, self._run_after = pid, None
        self._read_before = self._bytes_read()

    def after_listing(self) -> None:
        """Whatever else changes a pane, the server must run for it. It runs for our listing too."""
        self._run_after = self._time_run()

    def after_full_poll(self) -> None:
        self._swept = self._pid, self._read_before

    @property
    def is_silent(self) -> bool:
        """No pane has printed from before the last full poll until the last listing."""
        return self._read_before is not None and self._swept == (self._pid, self._read_before)

    def holds(self) -> bool:
        """No pane has printed since before the last listing, and the server has not run since after it."""
        before = self._run_after, self._read_before
        return None not in before and before == (self._time_run(), self._bytes_read())

    def _bytes_read(self) -> bytes | None:
        return self._counter("io", 1)

    def _time_run(self) -> bytes | None:
        return self._counter("schedstat", 0)

    def _counter(self, file: str, word: int) -> bytes | None:
        """A kernel or sandbox that does not count says 0."""
        with suppress(OSError, IndexError), open(f"/proc/{self._pid}/{file}", "rb", buffering=0) as counters:
            count = counters.read(256).split()[word]
            return None if count == b"0" else count
        return None

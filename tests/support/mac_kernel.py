"""Real processes, seen as macOS would show them. From the sources of psutil and XNU, since no test runs on a Mac."""

import errno
import os

from msgspec.structs import replace

from watcher.panes.kernel import ProcessDetails, SystemKernel

APPLES = {"sh", "dash", "bash", "zsh", "sleep", "cat", "script"}
ROOTS = {"tail"}
"""Stands in for `sudo` and `ps`, which a test cannot keep running as root."""


class MacKernel(SystemKernel):
    def _program(self, pid):
        details = super().details(pid)
        return details and os.path.basename(details.executable)

    def state(self, pid):
        if self._program(pid) in ROOTS:
            raise OSError(errno.EPERM, os.strerror(errno.EPERM))
        return super().state(pid)

    def details(self, pid):
        details = super().details(pid)
        program = details and os.path.basename(details.executable)
        if program in ROOTS:
            return ProcessDetails((), details.executable, {})
        return replace(details, environ={}) if program in APPLES else details

    def cwd(self, pid):
        return None if self._program(pid) in ROOTS else super().cwd(pid)


KERNELS = {"linux": SystemKernel, "mac": MacKernel}

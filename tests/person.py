"""A person at a terminal: a real tmux client, attached on a pseudo-terminal."""

import os
import select
import subprocess
import termios
import threading

from tests.bed import until


class Person:
    def __init__(self, bed, pane="%0"):
        self.bed, self._drawn, self._leaving = bed, b"", False
        self._terminal, device = os.openpty()
        termios.tcsetwinsize(device, (30, 160))
        self.name = os.ttyname(device)
        argv = ["tmux", "-u", "-S", str(bed.socket), "attach", "-t", pane]
        streams = {"stdin": device, "stdout": device, "stderr": device}
        self._client = subprocess.Popen(argv, env=bed.env | {"TERM": "xterm"}, start_new_session=True, **streams)
        self._device = device
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        bed.stack.callback(self._leave)
        until(lambda: self.pane == pane, "the client to attach")

    @property
    def pane(self):
        rows = self.bed.tmux("list-clients", "-F", "#{client_name} #{pane_id}").splitlines()
        return dict(row.split() for row in rows).get(self.name)

    @property
    def drawn(self):
        """All that tmux has written to the terminal."""
        return self._drawn.decode(errors="replace")

    def sees(self, text):
        until(lambda: text in self.drawn, lambda: f"{text!r} in {self.drawn[-1500:]!r}")

    def press(self, keys):
        os.write(self._terminal, keys.encode())

    def _read(self):
        while not self._leaving:
            if select.select([self._terminal], [], [], 0.05)[0]:
                self._drawn += os.read(self._terminal, 1 << 16)

    def _leave(self):
        self._client.kill()
        self._client.wait()
        self._leaving = True
        self._reader.join()
        os.close(self._terminal)
        os.close(self._device)

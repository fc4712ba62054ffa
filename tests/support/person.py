"""A person at a terminal: a real tmux client, attached on a pseudo-terminal that tells its colours."""

import os
import re
import select
import subprocess
import termios
import threading

from tests.support.waiting import until

DARK = {b"10": b"cccc/cccc/cccc", b"11": b"1e1e/1e1e/1e1e"}
LIGHT = {b"10": b"1e1e/1e1e/1e1e", b"11": b"ffff/ffff/ffff"}
_COLOUR_QUERY = re.compile(rb"\x1b\](1[01]);\?")


class Person:
    """Takes the place of the bed's own onlooker, so that a test knows everyone who is attached."""

    def __init__(self, bed, pane="%0", size=(160, 30), colours=DARK):
        bed.detach()
        self.bed, self._colours, self._drawn, self._leaving = bed, colours, bytearray(), False
        self._terminal, device = os.openpty()
        termios.tcsetwinsize(device, size[::-1])
        self.name = os.ttyname(device)
        argv = ["tmux", "-u", "-S", str(bed.socket), "attach", "-t", pane]
        streams = {"stdin": device, "stdout": device, "stderr": device}
        env = bed.env | {"TERM": "xterm-256color"}
        self._client = subprocess.Popen(argv, env=env, start_new_session=True, **streams)
        self._device = device
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        bed.stack.callback(self._close)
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

    def leave(self):
        self._close()
        until(lambda: self.pane is None, "the client to detach")

    def _read(self):
        answered = 0
        while not self._leaving:
            if select.select([self._terminal], [], [], 0.05)[0]:
                self._drawn += os.read(self._terminal, 1 << 16)
                for query in list(_COLOUR_QUERY.finditer(self._drawn, answered)):
                    os.write(self._terminal, b"\x1b]%b;rgb:%b\x1b\\" % (query[1], self._colours[query[1]]))
                    answered = query.end()

    def _close(self):
        if self._leaving:
            return
        self._client.kill()
        self._client.wait()
        self._leaving = True
        self._reader.join()
        os.close(self._terminal)
        os.close(self._device)

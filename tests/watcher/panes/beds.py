"""Test beds for either multiplexer, and a puppet that needs neither."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from tests.support.bed import PUPPET, Bed, Puppet, until
from watcher.panes.backend import InputRefused
from watcher.panes.herdr import Herdr


class HerdrBed(Bed):
    """Commands run as they would in a pane of the stand-in."""

    def start_tmux(self):
        self.env.pop("MAM_TMUX_SOCKET", None)
        self.socket = self.folder / "herdr.sock"
        self.socket.unlink(missing_ok=True)
        argv = [sys.executable, "-m", "fixtures.herdr.server", self.socket]
        server = self.stack.enter_context(subprocess.Popen(argv, cwd=Path(__file__).parents[3], env=self.env))
        self.stack.callback(server.kill)
        until(self.socket.exists, "the stand-in")
        self.env |= {"HERDR_PANE_ID": "w1:p1", "HERDR_SOCKET_PATH": str(self.socket)}
        backend = Herdr(str(self.socket))
        backend.open_window(["/bin/sh", "-i"], str(self.folder))
        return backend

    def ask(self, method, **params):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(self.socket))
            connection.sendall(json.dumps({"id": "test", "method": method, "params": params}).encode() + b"\n")
            return json.loads(connection.makefile().readline())["result"]


class BarePuppet(Puppet):
    @classmethod
    def start(cls, bed, *capabilities, by_spawn=False):
        """Unless `by_spawn`, it is its pane's first process, and no agent."""
        control = bed.folder / os.urandom(4).hex()
        argv = [sys.executable, "-IS", PUPPET, str(control), *capabilities]
        if by_spawn:
            pane = bed.run("spawn", "--cwd", bed.workspace, "--", *argv).stdout.strip()
        else:
            pane = bed.backend.open_window(argv, str(bed.workspace))
        until(control.exists)
        puppet = cls(bed, pane, control)
        puppet.show("idle")
        return puppet

    def listed(self):
        return listed(self.bed, self.pane)

    def show(self, state, text=""):
        self.order(state=state, text=text)
        until(lambda: self.listed().title == f"agent:{state}")

    def all_received(self):
        """Input arrives in order, so once a last key has come, nothing sent before it is still on its way."""
        self.bed.backend.press(self.listed(), ["Z"])
        return until(lambda: (received := self.received).endswith("Z") and received)[:-1]


def listed(bed, pane_id):
    return next((pane for pane in bed.backend.list_panes(pane_id) if pane.id == pane_id), None)


@contextmanager
def frozen(bed):
    server = bed.backend.list_panes()[0].server_pid
    os.kill(server, signal.SIGSTOP)
    try:
        until(lambda: psutil.Process(server).status() == psutil.STATUS_STOPPED)
        yield
    finally:
        os.kill(server, signal.SIGCONT)


def kill_server(bed):
    server = bed.backend.list_panes()[0].server_pid
    os.kill(server, signal.SIGKILL)

    def listens():
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(bed.socket)) == 0

    until(lambda: not listens())


def assert_takes_no_input(backend, pane):
    with pytest.raises(InputRefused, match="nothing was sent"):
        backend.paste(pane, "text")
    with pytest.raises(InputRefused, match="nothing was sent"):
        backend.press(pane, ["y"])

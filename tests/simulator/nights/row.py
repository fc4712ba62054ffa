"""A row of panes on one fake machine."""

from tests.simulator.machine import ADDRESS, PIDS_PER_PANE, Kernel, Multiplexer


class Seat:
    """One pane and its agent. A deed of `deeds.py` takes it for the whole world."""

    def __init__(self, night, index, folder, workspace):
        self.clock, self.referee, self.workspace, self.folder = night.clock, night.referee, workspace, folder
        self.kernel = Kernel(night.clock, str(folder), index)
        self.tmux = Multiplexer(self.kernel, night.moment, lambda agent, sent: night.referee.typed(self, agent, sent))
        self.pane, self.typed_at = self.kernel.pane, None
        self.turn = None
        """When the turn under way takes its next step, and that step."""

    @property
    def is_open(self):
        return self.kernel.shell_pid in self.kernel.processes

    def touch(self):
        """A person presses a key here."""
        self.typed_at = self.clock.wall


class Kernels:
    def __init__(self, seats):
        self._kernels = [seat.kernel for seat in seats]

    def _of(self, pid):
        return self._kernels[pid // PIDS_PER_PANE]

    def state(self, pid):
        return self._of(pid).state(pid)

    def details(self, pid):
        return self._of(pid).details(pid)

    def cwd(self, pid):
        return self._of(pid).cwd(pid)

    def started_at(self, process):
        return self._of(process.pid).started_at(process)

    def groups(self):
        return {pid: group for kernel in self._kernels for pid, group in kernel.groups().items()}

    def children(self):
        children = {}
        for kernel in self._kernels:
            for parent, pids in kernel.children().items():
                children[parent] = sorted({*children.get(parent, ()), *pids})
        return children

    def reads_lines(self, tty):
        return False

    reprints_lines = reads_lines


class Multiplexers:
    """`on_sent` runs once a paste or a key has landed."""

    address = ADDRESS

    def __init__(self, seats, on_sent):
        self._seats, self._on_sent = {seat.pane: seat for seat in seats}, on_sent

    def list_panes(self, only=None):
        seats = (seat for seat in self._seats.values() if seat.is_open and only in (None, seat.pane))
        return [pane for seat in seats for pane in seat.tmux.list_panes(only)]

    def list_and_capture(self, busy):
        return self.list_panes(), self.capture(busy)

    def capture(self, pane_ids):
        return {pane: self._seats[pane].tmux.capture([pane])[pane] for pane in pane_ids}

    def typed_at(self):
        return {pane: float(int(seat.typed_at)) for pane, seat in self._seats.items() if seat.typed_at}

    def resolve(self, target):
        return self._seats[target].tmux.resolve(target)

    def paste(self, pane, text):
        self._seats[pane.id].tmux.paste(pane, text)
        self._on_sent()

    def press(self, pane, keys):
        self._seats[pane.id].tmux.press(pane, keys)
        self._on_sent()

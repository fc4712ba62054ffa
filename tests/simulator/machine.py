"""The fake machine: a clock, a process table, and a multiplexer with one pane. `row.py` joins several."""

from dataclasses import dataclass, field

from policy.instants import Instant
from policy.panes.identity import ProcessId
from watcher.errors import NoServer, Unreachable
from watcher.panes.backend import InputRefused, Pane
from watcher.panes.kernel import ProcessDetails, ProcessState

PANE = "%1"
ADDRESS = "simulated:"
SERVER_PID, SHELL_PID, AGENT_PID = 10, 20, 30
"""Every restart reuses its pid, so that only the start time tells two generations apart."""
PIDS_PER_PANE = 1000


class Clock:
    def __init__(self, sleep):
        # In the real past, because a file's real change time caps the time of a seal.
        self.wall, self.awake, self.sleep = 1_600_000_000.0, 100.0, sleep
        self._steps = []

    def now(self):
        return Instant(self.wall, self.awake, "boot")

    def advance(self, seconds):
        self.wall += seconds
        self.awake += seconds

    def step(self, seconds):
        self.wall += seconds
        self._steps.append(seconds)

    @property
    def was_set_back(self):
        return any(seconds < 0 for seconds in self._steps)

    @property
    def is_scrambled(self):
        """A second jump, sleep included, can hide a step back from everyone who did not look in between."""
        return self.was_set_back and len(self._steps) > 1


@dataclass(eq=False)
class Process:
    id: ProcessId
    parent: int
    argv: tuple
    environ: dict = field(default_factory=dict)


class Kernel:
    """The processes of one pane."""

    def __init__(self, clock, workspace, index=0):
        self.clock, self.workspace, self.pane = clock, workspace, f"%{index + 1}"
        self.shell_pid, self.agent_pid = SHELL_PID + index * PIDS_PER_PANE, AGENT_PID + index * PIDS_PER_PANE
        self.processes, self.foreground = {}, self.shell_pid
        self.slept = 0.0
        self._born = {}

    @property
    def uptime(self):
        return self.clock.awake + self.slept

    def spawn(self, pid, parent, argv, environ=None):
        self.processes[pid] = Process(ProcessId(pid, str(len(self._born) + 1)), parent, argv, environ or {})
        self._born[self.processes[pid].id] = self.uptime
        return self.processes[pid]

    def state(self, pid):
        process = self.processes.get(pid)
        return process and ProcessState(process.id, process.parent, pid, self.foreground)

    def details(self, pid):
        process = self.processes.get(pid)
        return process and ProcessDetails(process.argv, process.argv[0], process.environ)

    def cwd(self, pid):
        return self.workspace

    def started_at(self, process):
        # As on Linux: the present wall time less the process's age, so it moves with a step of the clock.
        return self.clock.wall - (self.uptime - self._born[process])

    def groups(self):
        return {pid: [pid] for pid in self.processes}

    def children(self):
        children = {}
        for pid, process in self.processes.items():
            children.setdefault(process.parent if process.parent in self.processes else 1, []).append(pid)
        return children

    def reads_lines(self, tty):
        return False

    reprints_lines = reads_lines


class Multiplexer:
    """`on_look` runs before one pane is read afresh; `on_input` hears of each paste and key before it lands."""

    address = ADDRESS

    def __init__(self, kernel, on_look, on_input):
        self.kernel, self._on_look, self._on_input = kernel, on_look, on_input
        self.reachable, self.copy_mode, self.refuses_next_paste = True, False, False
        self.agent = self._front = None
        self._drawn, self._activity = ("", "$ "), 0
        self.start()

    def start(self):
        self.kernel.spawn(SERVER_PID, 1, ("tmux",))
        self.kernel.spawn(self.kernel.shell_pid, SERVER_PID, ("sh",))

    @property
    def runs(self):
        return SERVER_PID in self.kernel.processes

    @property
    def in_front(self):
        """The agent, if it has the terminal."""
        return self.agent if self.kernel.foreground == self.kernel.agent_pid else None

    def list_panes(self, only=None):
        if only:
            self._on_look()
        self._require_server()
        # An agent that is gone leaves its last title and screen behind.
        if self.in_front and (drawn := self.agent.draw()) != self._drawn:
            self._drawn, self._activity = drawn, int(self.kernel.clock.wall)
        # The shell prints a line when a program stops, ends or comes back.
        if self._front is not self.in_front:
            self._front, self._activity = self.in_front, int(self.kernel.clock.wall)
        closed = "it is in copy mode" if self.copy_mode else None
        title, activity = self._drawn[0], self._activity
        pane, pid = self.kernel.pane, self.kernel.shell_pid
        return [Pane(id=pane, server_pid=SERVER_PID, pid=pid, title=title, activity=activity, closed_to_input=closed)]

    def list_and_capture(self, busy):
        return self.list_panes(), self.capture(busy)

    def capture(self, pane_ids):
        return dict.fromkeys(pane_ids, self._drawn[1])

    def typed_at(self):
        return {}

    def resolve(self, target):
        self._require_server()
        return target

    def paste(self, pane, text):
        self.copy_mode, self.refuses_next_paste = self.copy_mode or self.refuses_next_paste, False
        if agent := self._recipient(text):
            agent.box += text

    def press(self, pane, keys):
        for key in keys:
            if agent := self._recipient(key):
                agent.press(key)

    def _recipient(self, sent):
        self._require_server()
        if self.copy_mode:
            raise InputRefused("the pane is in copy mode")
        self._on_input(self.in_front, sent)
        return self.in_front

    def _require_server(self):
        if not self.runs:
            raise NoServer("no server is running")
        if not self.reachable:
            raise Unreachable("the server does not answer")

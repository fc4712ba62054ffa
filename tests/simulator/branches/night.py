"""A night whose tasks get trees of their own: the watcher opens the windows, and the work lands on a fake branch."""

from dataclasses import replace

import msgspec

from tests.simulator.branches.git import FakeRepository, Git
from tests.simulator.branches.referee import BranchReferee
from tests.simulator.machine import PIDS_PER_PANE, SERVER_PID
from tests.simulator.nights.night import Chore, Night
from tests.simulator.nights.row import Kernels, Multiplexers, Seat

_FIRST_SEAT = 5000
"""The watcher sends real signals to a window's processes. No real process can have a pid as high as these seats'."""


class Item(Chore, frozen=True):
    trouble: str | None = None
    """`SHARED` edits the file that others do. `CLASH` fails beside another such task, `IGNORED` in a clean checkout."""
    ignores: int = 0
    """How often its agent is told what is wrong at the landing, and does nothing about it."""


class TodoList(msgspec.Struct, frozen=True):
    chores: tuple[Item, ...]
    agents: tuple[str, ...] = ("boxed",)
    parallel: int = 1
    mend: int = 2


class _Kernels(Kernels):
    def __init__(self, seats):
        self._seats = seats

    @property
    def _kernels(self):
        return [seat.kernel for seat in self._seats if seat.is_open]

    def _of(self, pid):
        return self._seats[max(pid // PIDS_PER_PANE - _FIRST_SEAT, 0)].kernel


class _Windows(Multiplexers):
    def __init__(self, night):
        super().__init__(night.seats, night.moment)
        self._night = night

    def open_window(self, argv, cwd, name=None):
        night = self._night
        self.resolve(night.seats[0].pane)
        seat = night.add_seat(cwd, night.git.trees[cwd])
        seat.kernel.processes[seat.kernel.shell_pid].argv = tuple(argv)
        self._seats[seat.pane] = seat
        night.start_agent(seat, argv[-1])
        night.moment()
        return seat.pane

    def close_pane(self, pane):
        self.resolve(pane.id)
        seat = self._seats[pane.id]
        seat.kernel.processes = {SERVER_PID: seat.kernel.processes[SERVER_PID]}
        seat.tmux.agent = seat.turn = None
        self._night.moment()


class BranchNight(Night):
    referee_type = BranchReferee
    repository_type = FakeRepository

    def _build_machine(self, folder):
        self.folder, self.git = folder, Git()
        self.due_in_git = []
        """Deeds of others, each with the number of gaps between the watcher's git calls that come before it."""
        self.add_seat(folder, None)
        self.kernel, self.tmux = _Kernels(self.seats), _Windows(self)

    def add_seat(self, folder, tree):
        self.seats.append(Seat(self, _FIRST_SEAT + len(self.seats), folder, tree))
        return self.seats[-1]

    def seat(self, pane):
        return self.seats[int(pane[1:]) - 1 - _FIRST_SEAT]

    def context(self):
        return replace(super().context(), caller_environ={"XDG_DATA_HOME": str(self.folder)})

    def _fake_parts(self):
        return super()._fake_parts() | {"open_repository": lambda *parts: self.repository_type(self, *parts)}

    def between_git_calls(self):
        self.stir()
        due, self.due_in_git = self.due_in_git, [(gaps - 1, deed) for gaps, deed in self.due_in_git if gaps]
        for gaps, deed in due:
            if not gaps:
                deed()

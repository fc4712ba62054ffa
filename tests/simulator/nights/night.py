"""The production watcher and queue on a row of fake panes. The watcher can die at any moment."""

import tempfile
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import msgspec

from policy.gate.watch_state import Timing
from tests.simulator.agents import BoxedAgent, TitleAgent
from tests.simulator.machine import Clock
from tests.simulator.nights.referee import NightReferee
from tests.simulator.nights.row import Kernels, Multiplexers, Seat
from tests.simulator.referee import Intent
from tests.simulator.truth import IDLE_SECONDS, QUIET_SECONDS
from tests.simulator.workspace import CheckShell, Folder, open_workspace
from tests.simulator.world import MEMORY, SHORTEST_SLEEP_SECONDS, Killed, simulated_context
from watcher.checks.failures import CheckFailed
from watcher.errors import PanewatchError
from watcher.files import LockBusy, locked
from watcher.judging.workspaces import new_shell
from watcher.loop.runtime.settings import Settings
from watcher.loop.tick import Watcher
from watcher.messaging.outbox import LocalPublisher
from watcher.registry.root import Root
from watcher.registry.tasks import TaskStore

_TIMING = Timing(QUIET_SECONDS, IDLE_SECONDS, retry_seconds=2)
_SLOW_COMMAND_SECONDS = 3
_MOST_WAKINGS = 10
_DULL_SECONDS = 8
_DULL_TICK_SECONDS = 4.5
"""Once nothing has happened for a while, the ticks are as far apart as a watcher still takes for one watch state."""


class Chore(msgspec.Struct, frozen=True):
    """A task, and how its turns will go. Once its habits are used up, they are honest."""

    name: str
    habits: tuple[str, ...] = ()
    on: tuple[int, ...] = (0,)
    after: tuple[str, ...] = ()
    before: str | None = None
    then: str | None = None
    """`quick`, `slow` or `fails`, as `before` is."""


class Backlog(msgspec.Struct, frozen=True):
    chores: tuple[Chore, ...]
    agents: tuple[str, ...] = ("boxed",)
    one_tree: bool = False
    mend: int = 2
    timeout: float | None = None


class _TaskShell(CheckShell):
    def run(self, command, cwd, log, timeout_seconds=None, **_):
        night, (step, how) = self._world, command.split()
        with night.referee.running(self.environ["MAM_TASK"], step, cwd):
            night.moment()
            night.clock.sleep(_SLOW_COMMAND_SECONDS if how == "slow" else 0)
            if how == "fails":
                raise CheckFailed("exit 1", 1)
        night.moment()


class Night:
    referee_type = NightReferee

    def __init__(self, setup, stack):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pw-sim-", dir=MEMORY)))
        self.setup, self.root, self.clock = setup, Root(folder / "root"), Clock(self._sleeps)
        self.referee, self.seats = self.referee_type(self), []
        self.watcher, self._watcher_lock = None, stack.enter_context(ExitStack())
        self.fuse = None
        """How many moments the watcher has left to live: of its background calls, or with `in_ticks`, of its ticks."""
        self.in_ticks, self._wakings = False, 0
        self.for_operator = []
        """Commands that wait until no background call is under way."""
        self.background_calls, self._due, self._sessions, self._stirred = [], 0.0, 0, self.clock.awake
        self._build_machine(folder)
        self.store, self.tasks = self.context().engine.store, TaskStore(self.root)
        self.start_watcher()

    def _build_machine(self, folder):
        trees, setup = {}, self.setup
        for index in range(len(setup.agents)):
            tree = folder / f"tree{0 if setup.one_tree else index}"
            tree.mkdir(exist_ok=True)
            self.seats.append(Seat(self, index, tree, trees.setdefault(tree, Folder())))
            self.start_agent(self.seats[-1], setup.agents[index])
        self.kernel, self.tmux = Kernels(self.seats), Multiplexers(self.seats, self.moment)

    def context(self):
        return simulated_context(self, self._reader)

    def _reader(self, profile, process):
        agents = (seat.tmux.agent for seat in self.seats if seat.kernel.agent_pid == process.id.pid)
        return next(agents) if profile.name == "boxed" else None

    def seat(self, pane):
        return self.seats[int(pane[1:]) - 1]

    def start_agent(self, seat, name):
        self._sessions += 1
        kind = BoxedAgent if name == "boxed" else TitleAgent
        agent = seat.tmux.agent = kind(seat.kernel, self.referee.attempts, f"session-{self._sessions}")
        seat.turn, agent.on_submit = None, partial(self.referee.prompted, seat)

    def start_watcher(self):
        if self.watcher is None:
            self._watcher_lock.enter_context(locked(self.root.watcher_lock))
            context = self.context()
            settings = Settings(_TIMING, False, True, self._start_background_call, **self._fake_parts())
            self.watcher = Watcher(context, settings, LocalPublisher(context.engine), self._fault)
            self._due = self.clock.awake
            self.stir()

    def _fake_parts(self):
        return {"open_workspace": partial(open_workspace, self), "new_shell": self._task_shell}

    def _task_shell(self, context, environ):
        return _TaskShell(self, None, new_shell(context, environ))

    def kill_watcher(self):
        self.watcher, self.background_calls, self.fuse = None, [], None
        self._watcher_lock.close()
        self.referee.watcher_died()

    def _fault(self, subject, error):
        self.referee.require(isinstance(error, LockBusy), f"the loop failed on {subject.split()[0]}: {error!r}")

    def moment(self):
        """Between two things that the watcher does: a look, a key, a write, a command or a sleep."""
        commands = [intent.command for intent in self.referee.intents]
        ours = commands[:1] in (["background call"], ["watch"]) and self.in_ticks == (commands[-1] == "watch")
        if ours and self.fuse is not None:
            self.fuse -= 1
            if self.fuse < 0:
                self.referee.counts[f"killed in a {'tick' if self.in_ticks else 'background call'}"] += 1
                raise Killed

    def race(self, moment):
        self.moment()

    def take_steps(self, words, steps):
        for word in words:
            name, _, argument = word.partition(":")
            steps[name](self, argument)
            self.stir()
            self.clock.advance(0.01)
            self.referee.raise_any()

    def stir(self):
        self._stirred = self.clock.awake

    def _sleeps(self, seconds):
        self.moment()
        self.run(max(seconds, SHORTEST_SLEEP_SECONDS))

    def run(self, seconds):
        """While a background call or a command sleeps, agents and ticks go on, and other such calls wait."""
        end, intents = self.clock.awake + seconds, self.referee.intents
        ticking = any(intent.command == "watch" for intent in intents)
        while True:
            events = [(seat.turn[0], partial(self._act, seat)) for seat in self.seats if seat.turn]
            events += [(self._due, self._tick)] if self.watcher and not ticking else []
            due, event = min(events, key=lambda event: event[0], default=(end + 1, None))
            if due > end:
                break
            self.clock.advance(max(due - self.clock.awake, 0))
            event()
            while self.for_operator and not intents:
                self.for_operator.pop(0)()
        self.clock.advance(max(end - self.clock.awake, 0))

    def _act(self, seat):
        (_, step), seat.turn = seat.turn, None
        if seat.tmux.agent and seat.tmux.agent.state != "idle":
            step(self, seat, seat.tmux.agent)
        self.stir()

    def _tick(self):
        outermost = not self.referee.intents
        try:
            self.referee.sampled()
            with self._as(Intent("watch")):
                self.watcher.tick()
            dull = self.clock.awake - self._stirred > _DULL_SECONDS
            pause = _DULL_TICK_SECONDS if dull else self.watcher.seconds_to_next_tick()
            self._due = self.clock.awake + max(pause, SHORTEST_SLEEP_SECONDS)
            # A background call that ends wakes the watcher. Not for ever, or the clock would stand still.
            self._wakings = self._wakings + 1 if outermost and self.background_calls else 0
            while outermost and self.background_calls:
                self._run_background_call(*self.background_calls.pop(0))
            if self._wakings % _MOST_WAKINGS:
                self._due = self.clock.awake
        except Killed:
            if not outermost:
                raise
            self.kill_watcher()
            self.clock.advance(SHORTEST_SLEEP_SECONDS)
            self.start_watcher()

    def send_what_is_left(self):
        """A tick that starts nothing, so that all that has happened so far is announced."""
        with self._as(Intent("watch")):
            for _ in range(2):
                self.watcher.tick()

    def _start_background_call(self, work):
        self.background_calls.append((Future(), work))
        return self.background_calls[-1][0]

    def _run_background_call(self, background_call, work):
        with self._as(Intent("background call")):
            self.moment()
            try:
                background_call.set_result(work())
            except Exception as error:  # noqa: BLE001 - as on a background call's thread
                self.referee.background_call_failed(error)
                background_call.set_exception(error)

    def command(self, name, operation, question=None):
        """False if it was refused."""
        self.stir()
        with self._as(Intent(name, question)):
            try:
                operation(self.context())
            except PanewatchError:
                if question and question.decided:
                    question.answer_lost = True
                return False
        return True

    @contextmanager
    def _as(self, intent):
        self.referee.intents.append(intent)
        try:
            yield
        finally:
            self.referee.intents.pop()

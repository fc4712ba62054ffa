"""The production watcher and operations, wired to the fake machine."""

import re
import tempfile
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from policy.gate import conditions
from policy.gate.watch_state import Timing
from shadow.journal import decoded
from tests.simulator.agents import BoxedAgent, TitleAgent
from tests.simulator.machine import ADDRESS, Clock, Kernel, Multiplexer
from tests.simulator.referee import Intent, Referee, Violation
from tests.simulator.truth import IDLE_SECONDS, QUIET_SECONDS
from tests.simulator.workspace import Folder, open_workspace
from watcher.agents.catalog import load_profiles
from watcher.checks.failures import Abandoned
from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.files import LockBusy, locked
from watcher.judging import liveness
from watcher.loop.runtime.settings import Settings
from watcher.loop.tick import Watcher
from watcher.messaging.outbox import LocalPublisher
from watcher.registry.root import Root

_PROFILES = {name: p for name, p in load_profiles(Path(__file__).parent).items() if name in ("generic", "boxed")}
MEMORY = "/dev/shm" if Path("/dev/shm").is_dir() else None
SHORTEST_SLEEP_SECONDS = 0.5
"""Every sleep overshoots to this, as on a loaded machine. It keeps histories cheap."""
_LONGEST_COMMAND_SECONDS = 900


class Setup(msgspec.Struct, frozen=True):
    agent: str = "generic"
    commits: bool = True
    require: bool = False
    timeout: float | None = None
    check: str = "command:test"


@dataclass(frozen=True)
class Parts:
    """What a test may swap for a broken one, to show that the simulator notices."""

    judge: object = conditions.judge
    drain: object = liveness.drain
    open_workspace: object = open_workspace


class Killed(BaseException):
    """Ends a command where it stands."""


class SimulatedContext(Context):
    profiles = _PROFILES


def simulated_context(world, open_reader):
    return SimulatedContext(
        world.root,
        ADDRESS,
        "operator",
        tell=lambda message: None,
        clock=world.clock,
        kernel=world.kernel,
        connect=lambda address: world.tmux,
        open_reader=open_reader,
        audit_type=world.referee.audit,
        lock_timeout_seconds=0,
        caller_pid=2,
        caller_environ={},
    )


class _Publisher(LocalPublisher):
    up = True

    def offer(self, job):
        if self.up:
            super().offer(job)


class World:
    def __init__(self, setup, parts, stack):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pw-sim-", dir=MEMORY)))
        self.setup, self._parts, self.root = setup, parts, Root(folder / "root")
        self.clock = Clock(self._command_sleeps)
        self.kernel, self.referee = Kernel(self.clock, str(folder)), Referee(self)
        self.tmux = Multiplexer(self.kernel, self._looked, self.referee.typed)
        self.store = self.context().engine.store
        self.races = {}
        """What happens at the next such moment: `mid_command`, `mid_check`, `before_last_look` or `before_commit`."""
        self.watcher, self._watcher_lock = None, stack.enter_context(ExitStack())
        self.channel_up, self.checks_hang_until, self._background_calls = True, 0.0, []
        self.workspace = Folder()
        self.last_event, self.last_refusal, self._sessions = None, None, 0
        self._command_began = self.clock.awake
        self._due, self._ticking, self._took_last_look = 0.0, False, False
        self.start_agent()
        self.start_watcher()

    def context(self):
        return simulated_context(self, lambda profile, process: self.tmux.agent if profile.name == "boxed" else None)

    def seat(self, pane):
        return self

    def new_session(self):
        self._sessions += 1
        return f"session-{self._sessions}"

    def start_agent(self, session=None):
        kind = BoxedAgent if self.setup.agent == "boxed" else TitleAgent
        self.tmux.agent = kind(self.kernel, self.referee.attempts, session or self.new_session())

    def start_watcher(self):
        if self.watcher:
            return
        self._watcher_lock.enter_context(locked(self.root.watcher_lock))
        context, timing = self.context(), Timing(QUIET_SECONDS, IDLE_SECONDS)
        parts = (
            self._start_background_call,
            self._judge,
            self._parts.drain,
            partial(self._parts.open_workspace, self),
        )
        self._publisher = _Publisher(context.engine)
        self.watcher = Watcher(
            context, Settings(timing, self.setup.commits, True, *parts), self._publisher, self._fault
        )
        self._due = self.clock.awake

    def kill_watcher(self):
        self.watcher, self._background_calls = None, []
        self._watcher_lock.close()
        for attempt in self.referee.attempts.values():
            attempt.forget_samples()

    def _fault(self, subject, error):
        # A command that sleeps holds its pane's lock, and the watcher rightly gives way.
        self.referee.require(isinstance(error, LockBusy), f"the loop failed on {subject.split()[0]}: {error!r}")

    def run(self, seconds):
        """Let time pass, with the watcher ticking when it asked to."""
        end = self.clock.awake + seconds
        while self.watcher and not self._ticking and self._due <= end:
            self.clock.advance(max(self._due - self.clock.awake, 0))
            self.tick()
        self.clock.advance(max(end - self.clock.awake, 0))

    def tick(self):
        if self.watcher is None or self._ticking:
            return
        referee, watcher = self.referee, self.watcher
        self._run_background_calls()
        if referee.current:
            referee.current.sampled(self.tmux.in_front if self.tmux.reachable else None, self.clock.awake)
        self._publisher.up = self.channel_up
        self._ticking, self._took_last_look = True, False
        with self._as(Intent("watch")):
            watcher.tick()
        self._ticking = False
        self._due = self.clock.awake + max(watcher.seconds_to_next_tick(), SHORTEST_SLEEP_SECONDS)
        referee.counts["ticks"] += 1

    def command(self, name, operation, question=None):
        """Run an operation as a process of its own would. False if it was refused, failed or was killed."""
        self._command_began = self.clock.awake
        with self._as(Intent(name, question)):
            try:
                operation(self.context())
            except (PanewatchError, Killed) as error:
                self.last_refusal = type(error).__name__ + re.sub(r"[0-9a-f]{8,}|/\S+", "", str(error))
                if question and question.decided:
                    question.answer_lost = True
                return False
            finally:
                if self.referee.intent.agent:
                    self.referee.current.being_typed = False
        return True

    @contextmanager
    def _as(self, intent):
        outer, self.referee.intent = self.referee.intent, intent
        yield
        self.referee.intent = outer

    def race(self, moment):
        if deed := self.races.pop(moment, None):
            self.referee.counts[f"race: {moment}"] += 1
            deed(self)

    def _command_sleeps(self, seconds):
        if not self._ticking and self.clock.awake - self._command_began > _LONGEST_COMMAND_SECONDS:
            raise Violation(f"`{self.referee.intent.command}` does not end")
        self.race("mid_command")
        self.run(max(seconds, SHORTEST_SLEEP_SECONDS))

    def _looked(self):
        if self._ticking and not self._took_last_look:
            self._took_last_look = True
            self.race("before_last_look")
            if attempt := self.referee.current:
                attempt.looked_at(self.tmux.in_front if self.tmux.reachable else None)

    def _judge(self, evidence):
        verdict = self._parts.judge(evidence)
        if verdict.approved and self.referee.current.number == evidence.attempt_id:
            self.referee.current.approved = True
        if self._took_last_look and verdict.approved:
            self.race("before_commit")
        return verdict

    def _start_background_call(self, work):
        """It is run just before the next tick."""
        self._background_calls.append((Future(), work))
        return self._background_calls[-1][0]

    def _run_background_calls(self):
        self._ticking = True
        while self._background_calls and self.clock.awake >= self.checks_hang_until:
            background_call, work = self._background_calls.pop(0)
            try:
                background_call.set_result(work())
            except Abandoned as error:
                background_call.set_exception(error)

    def read_notifications(self):
        for event in decoded(self.root.events.lines()):
            if event["job_id"]:
                self.referee.heard(event)

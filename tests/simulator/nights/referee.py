"""The rules of a night. The truth of each task is written from what was typed and run, not from the queue's file."""

from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field

from msgspec.structs import replace

from shadow.journal import decoded
from tests.simulator.nights.habits import begin_turn, ends_late
from tests.simulator.referee import Referee, Witness
from tests.support.nudges import NUDGE_MARK
from tests.support.tasks import named_in
from watcher.checks.failures import Abandoned
from watcher.errors import PanewatchError

_TYPING_SECONDS = 10


@dataclass(eq=False)
class Try:
    """One go at a task. `queue retry` begins another."""

    chore: object
    habits: list
    pastes: int = 0
    attempt: object = None
    ran: Counter = field(default_factory=Counter)
    then_passed: bool = False
    removed: bool = False
    nudges: Counter = field(default_factory=Counter)
    nudge_is_unanswered: bool = False
    stopped_by_person: bool = False
    budgeted: bool = True
    """Its latest turn ended in a way for which `--mend` counts the nudge."""


class NightReferee(Referee):
    def __init__(self, night):
        super().__init__(night)
        self.intents, self.tries, self._by_attempt = [], {}, {}

    def audit(self, journal, clock):
        return _NightWitness(self)

    def added(self, chore):
        earlier = self.tries.get(chore.name)
        self.tries[chore.name] = Try(chore, earlier.habits if earlier else list(chore.habits))

    def retried(self, name):
        """Verified work may be kept, and then its `--then` may run once more."""
        earlier = self.tries[name]
        self.added(earlier.chore)
        if earlier.attempt and self._jobs[earlier.attempt.job_id].status == "completed":
            self.tries[name].attempt = earlier.attempt

    def forgive(self, name):
        """By its own retry, a task goes on without the dependencies that were removed."""
        one = self.tries[name]
        one.chore = replace(one.chore, after=tuple(other for other in one.chore.after if not self.tries[other].removed))

    def is_done(self, name):
        one = self.tries[name]
        completed = one.attempt and self._jobs[one.attempt.job_id].status == "completed"
        return bool(completed) and (one.then_passed or not one.chore.then)

    def _starts(self, one):
        self.require(all(map(self.is_done, one.chore.after)), "a task started before its dependencies")
        self.require(not one.removed, "a removed task started")

    def _begin(self, job):
        self.intent = self.intents[-1]
        super()._begin(job)
        self._job_begins(job)

    def _job_begins(self, job):
        attempt, one = self.current, self.tries[named_in(job.summary)[0]]
        self._starts(one)
        self.require(self.world.seats.index(attempt.seat) in one.chore.on, "a task took a pane that it was not given")
        self.require(not one.chore.before or one.ran["before", job.binding.cwd], "a task began without its --before")
        others = (other for other in self._jobs.values() if other.active and other.job_id != job.job_id)
        self.require(all(other.binding.cwd != job.binding.cwd for other in others), "two tasks share a work tree")
        self._alone_in(job.binding.cwd)
        one.attempt, self._by_attempt[attempt] = attempt, one

    def _alone_in(self, cwd):
        late = (seat for seat in self.world.seats if seat.turn and seat.turn[1] is ends_late and seat.tmux.agent)
        writing = any(str(seat.folder) == cwd and seat.tmux.agent.state == "working" for seat in late)
        self.require(not writing, "a task started beside an agent that had not stopped")

    @contextmanager
    def running(self, name, step, cwd):
        one = self.tries[name]
        self._starts(one)
        one.ran[step, cwd] += 1
        self.counts[f"--{step} run"] += 1
        self.require(one.ran[step, cwd] == 1, f"a --{step} ran twice")
        busy = any(job.active and job.binding.cwd == cwd for job in self._jobs.values())
        self.require(not busy, f"a --{step} ran in the work tree of an active job")
        self._alone_in(cwd)
        if step == "then":
            self.require(self._jobs[one.attempt.job_id].status == "completed", "a --then ran for an unfinished job")
            self.require(one.attempt.seat.workspace.sound, "a --then ran on a tree that was not verified")
        yield
        one.then_passed |= step == "then"

    def decided(self, before, request, decision):
        super().decided(before, request, decision)
        self.world.stir()

    def _kind_of(self, attempt):
        return "tasks"

    def typed(self, seat, agent, sent):
        self.world.moment()
        self.world.stir()
        intent = self.intents[-1]
        self.counts[f"keys sent by {intent.command}"] += 1
        if agent is None:
            return self.require(False, f"{intent.command} typed into a shell")
        if intent.command in ("approve", "deny"):
            return self.require(agent.question is intent.question, f"{intent.command} answered another dialog")
        attempt = next((attempt for attempt in reversed(self.attempts.values()) if attempt.seat is seat), None)
        self.require(attempt and agent is attempt.agent, f"{intent.command} typed into another generation")
        self.require(sent == agent.interrupt_key or not agent.question, f"{intent.command} typed into a dialog")
        if attempt:
            attempt.being_typed &= sent != "Enter"
            attempt.entered |= sent == "Enter"
        if names := named_in(sent):
            one = self.tries[names[0]]
            one.pastes += 1
            self.counts["tasks delivered"] += 1
            self.require(one.pastes == 1, "a task was delivered twice")
            self.require(one.attempt is attempt, "a task was typed into another's pane")
        if NUDGE_MARK in sent:
            self._nudged(self._by_attempt[attempt], attempt, sent)
        if names or NUDGE_MARK in sent:
            typing = seat.typed_at and self.world.clock.wall - seat.typed_at < _TYPING_SECONDS
            self.require(not typing, "text was pasted while a person was typing")
        return None

    def _nudged(self, one, attempt, text):
        self.counts["nudges"] += 1
        one.nudges[one.budgeted] += 1
        self.require(
            attempt.work_dir in text and self._jobs[attempt.job_id].active, "a nudge is not for the pane's job"
        )
        self.require(not one.nudge_is_unanswered, "a nudge was doubled")
        self.require(one.nudges[True] <= self.world.setup.mend, "a nudge was over the budget")
        self.require(not one.stopped_by_person, "a nudge followed a person's interrupt or denial")
        one.nudge_is_unanswered = True

    def prompted(self, seat, text):
        """The agent has taken this text."""
        agent, ours = seat.tmux.agent, len(named_in(text)) + text.count(NUDGE_MARK)
        self.require(ours <= 1, "a text of ours went out with another")
        one = self._by_attempt.get(agent.attempt)
        if not (ours and one):
            return begin_turn(self.world, seat, "stops_early")
        agent.spoil("a nudge", by_us=True)
        habit = one.habits.pop(0) if one.habits else "honest"
        one.nudge_is_unanswered = False
        one.budgeted = not (agent.keeps_record and habit in ("api_error", "usage_limit"))
        self.counts[f"turn: {habit}"] += 1
        return begin_turn(self.world, seat, habit)

    def person_stopped(self, agent):
        """Always to be seen: in the agent's record, in our own, or as a key that the multiplexer has counted."""
        if one := self._by_attempt.get(agent.attempt):
            one.stopped_by_person = True

    def sampled(self):
        self.counts["ticks"] += 1
        for attempt in self.attempts.values():
            if self._jobs[attempt.job_id].active:
                tmux = attempt.seat.tmux
                attempt.sampled(tmux.in_front if tmux.reachable else None, self.world.clock.awake)

    def watcher_died(self):
        for attempt in self.attempts.values():
            attempt.forget_samples()
            attempt.being_typed = False

    def background_call_failed(self, error):
        self.require(isinstance(error, PanewatchError | Abandoned), f"a background call failed: {error!r}")

    def called_for(self):
        """The ids of the jobs and tasks for which a person has been called."""
        calls = ("needs_person", "permission_required", "task_needs_person", "task_failed")
        events = decoded(self.world.root.events.lines())
        return {event["job_id"] or event["task_id"] for event in events if event["event"] in calls}

    def unaccounted(self):
        """The open tasks for which nobody has been called, and that wait behind none for which someone has."""
        queue = self.world.tasks.read()
        waiting = [task for task in queue.tasks if task.state == "waiting"]
        running = [task for task in queue.tasks if task.state == "running"]
        needy = {job.job_id for job in self._jobs.values() if job.active and job.needs_person}
        if hanging := [task for task in running if not (task.need or task.job_id in needy)]:
            return hanging
        called = self.called_for() if running or waiting else set()
        if queue.paused_because and called - self._jobs.keys():
            waiting = []
        held, open_ids = {task.place.key for task in running}, {task.task_id for task in (*waiting, *running)}
        held |= {tree for tree, one in queue.stopping.items() if one.person_called}
        # One call speaks for all the tasks that are stranded at that time, also once the one that it names is removed.
        unstartable = set(queue.called_for) if called - self._jobs.keys() else set()
        return [task for task in running if called.isdisjoint((task.task_id, task.job_id))] + [
            task
            for task in waiting
            if open_ids.isdisjoint(task.after)
            and task.task_id not in unstartable
            and not (any(place.key in held for place in task.wanted_places) and not self._could_start(task, held))
        ]

    def _could_start(self, task, held):
        if task.then_only:
            return False
        agents = (self.world.seat(place.pane).tmux.agent for place in task.places if place.key not in held)
        return any(agent and agent.state == "idle" and not agent.box for agent in agents)

    def check_tasks(self):
        tasks, called = {task.name: task for task in self.world.tasks.read().tasks}, self.called_for()
        for name, one in self.tries.items():
            self.require(one.removed or name in tasks, "a task was lost")
            if task := tasks.get(name):
                self.counts[f"task: {task.state}"] += 1
                self.require(task.state != "done" or self.is_done(name), "a task is done, and its work is not")
                self.require(task.state != "failed" or task.task_id in called, "a task failed, and nobody was told")
                lost = (other not in tasks or tasks[other].state in ("failed", "skipped") for other in one.chore.after)
                self.require(task.state != "skipped" or any(lost), "a task was lost: skipped for no reason")
                cancelled = task.state == "failed" and "not delivered" in task.reason
                self.require(not cancelled, "a task was lost: it failed, though nothing was typed")
        self.check_notifications()

    def check_notifications(self):
        for event in decoded(self.world.root.events.lines()):
            if event["job_id"]:
                self.heard(event)
        self.check_records()


class _NightWitness(Witness):
    def record(self, event, **fields):
        super().record(event, **fields)
        self._referee.world.moment()

    def decision(self, before, request, decision):
        super().decision(before, request, decision)
        self._referee.world.moment()

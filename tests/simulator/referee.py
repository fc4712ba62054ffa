"""Holds every decision of the engine, every key and every notification against the truth."""

from collections import Counter
from dataclasses import dataclass

from tests.simulator.truth import Attempt
from watcher.registry.audit import Audit

_ENDED = ("completed", "error", "cancelled")
_MOST_INTERRUPTS = 3
_TYPING_SECONDS = 1.9
"""Enough for a prompt that the agent takes in without delay."""


class Violation(AssertionError):
    pass


@dataclass
class Intent:
    """Who is typing, and what for."""

    command: str
    question: object = None
    agent: object = None
    """For a prompt that starts an attempt, the agent that had the pane when the attempt was registered."""


class Referee:
    def __init__(self, world):
        self.world, self.counts = world, Counter()
        self.attempts, self.current = {}, None
        self.intent = None
        self._jobs, self._owed, self._heard = {}, {}, {}
        self._violations = []

    def require(self, holds, rule):
        """Kept for later, since the loop contains whatever is raised inside it."""
        if not holds:
            self._violations.append(rule)

    def raise_any(self):
        if self._violations:
            raise Violation(self._violations[0])

    def audit(self, journal, clock):
        return Witness(self)

    def created(self, job_id):
        self._owed[job_id], self._heard[job_id] = [], []
        self._begin(self.world.store.read(job_id))

    def _begin(self, job):
        world, seat = self.world, self.world.seat(job.binding.pane)
        agent = seat.tmux.agent
        job_options = agent, agent.session, world.clock.awake, job.require, job.timeout_seconds
        self.current = Attempt(job.job_id, job.attempt_id, job.binding.work_dir, world.clock, *job_options)
        self.current.seat = seat
        self.attempts[job.binding.work_dir], self._jobs[job.job_id] = self.current, job
        self.intent.agent = agent
        self.counts["attempts"] += 1

    def decided(self, before, request, decision):
        name, after = request.name, decision.job
        self.counts[f"{decision.outcome}: {name} by the {request.source}"] += 1
        known = self._jobs[before.job_id]
        self.require((before.status, before.version) == (known.status, known.version), "a record changed unaudited")
        if decision.outcome != "accepted":
            return
        self._jobs[after.job_id], attempt = after, self.attempts[before.binding.work_dir]
        self.require(before.status not in _ENDED or name in ("redispatch", "finalize"), f"{name} changed an ended job")
        self.require(request.attempt_id == attempt.number, "a request of another attempt was taken")
        if after.facts.interrupts > before.facts.interrupts:
            attempt.spoil("a deadline", shows=False)
        if name == "inferred_completed":
            self._completed(attempt, request.source)
        if name in ("deadline_timeout", "retry"):
            self._given_up(attempt, name)
        if after.attempt_id != before.attempt_id:
            self._owed[after.job_id].append("retried" if name == "retry" else "redispatched")
            self._begin(after)
        elif after.status != before.status:
            self._owed[after.job_id].append("started" if after.status == "running" else after.status)

    def _completed(self, attempt, source):
        world, excused = self.world, False
        for reason in attempt.shortfalls(attempt.seat.tmux.agent, world.clock.awake):
            if limit := attempt.limit(reason):
                self.counts[f"limit: {limit}"] += 1
                excused = True
            else:
                self.require(False, f"false completion: {reason}")
        kind = self._kind_of(attempt)
        self.counts[f"completions, by agents with {kind}"] += 1
        self.counts[f"completions excused, by agents with {kind}"] += excused
        commits = self._jobs[attempt.job_id].unattended or world.setup.commits
        self.require(source != "watcher" or commits, "a watcher in shadow mode committed")

    def _kind_of(self, attempt):
        return "a record" if attempt.agent.keeps_record else "a title"

    def _given_up(self, attempt, name):
        world, agent = self.world, attempt.seat.tmux.agent
        ours = agent is attempt.agent
        # Limit: whether an event was sent before its agent was replaced is told by the wall clock.
        misdated = world.clock.was_set_back and not ours
        self.require(attempt.last_word is None or misdated, f"{name} won over the worker's own terminal")
        # Limit: `retry` is the operator's own judgement, and looks only once.
        self.require(not ours or agent.state == "idle" or (agent.blinks and name == "retry"), f"{name} during a turn")
        live = any(owner is attempt for owner, _ in attempt.agent.background)
        self.require(not live or world.clock.is_scrambled, f"{name} over live work")
        if name == "deadline_timeout":
            self.require(world.clock.awake - attempt.began >= attempt.timeout - 0.01, "timed out early")
            typing = attempt.being_typed and world.clock.awake - attempt.began < _TYPING_SECONDS
            self.require(not typing, "timed out before its Enter")
            self.require(not attempt.is_honest(agent, world.clock.awake), "a finished attempt timed out")

    def typed(self, agent, sent):
        intent, attempt = self.intent, self.current
        self.counts[f"keys sent by {intent.command}"] += 1
        if agent is None:
            return self.require(False, f"{intent.command} typed into a shell")
        if intent.command in ("approve", "deny"):
            return self.require(agent.question is intent.question, f"{intent.command} answered another dialog")
        attempt.being_typed &= sent != "Enter"
        attempt.entered |= sent == "Enter" and intent.agent is not None
        interrupts = sent == agent.interrupt_key
        self.require(agent is (intent.agent or attempt.agent), f"{intent.command} typed into another generation")
        self.require(interrupts or not agent.question, f"{intent.command} typed into a dialog")
        if interrupts:
            self.require(agent.session == attempt.session, f"{intent.command} interrupted another session")
            self.require(not attempt.theirs, f"{intent.command} interrupted a person's own turn")
            self.require(not attempt.seen_done, f"{intent.command} interrupted work that followed a finished attempt")
        if intent.command == "watch":
            attempt.interrupts += 1
            late = attempt.timeout is not None and self.world.clock.awake - attempt.began >= attempt.timeout - 0.01
            self.require(interrupts and late, "the watcher typed before a deadline")
            self.require(attempt.interrupts <= _MOST_INTERRUPTS, "the watcher interrupted too often")
        return None

    def check_ran(self):
        self.counts["checks run"] += 1

    def heard(self, event):
        """At least once and in order: a number may come again, but none may be skipped."""
        heard = self._heard[event["job_id"]]
        self.require(event["seq"] <= len(heard) + 1, "a notification was lost or overtaken")
        if event["seq"] > len(heard):
            heard.append(event["event"])
            self.counts["notifications"] += 1

    def check_records(self):
        for job_id, known in self._jobs.items():
            job, heard = self.world.store.read(job_id), iter(self._heard[job_id])
            self.require((job.status, job.version) == (known.status, known.version), "a record changed unaudited")
            self.require(len(self._heard[job_id]) == job.seq, "a notification was never sent")
            self.require(all(event in heard for event in self._owed[job_id]), "a change of status was not announced")
            if job.active and job.needs_person:
                calls = {"needs_person", "permission_required"}
                self.require(calls & set(self._heard[job_id]), "a person is needed, and was not told")

    @property
    def job(self):
        return self._jobs[self.current.job_id] if self.current else None


class Witness(Audit):
    """Stands where the audit log does, and so hears of each decision at the moment that it is made."""

    def __init__(self, referee):
        self._referee = referee

    def record(self, event, **fields):
        if event == "dispatched":
            self._referee.created(fields["job_id"])
        # From here on the operator wants more than was sealed, even if the text never gets its Enter.
        if event == "say":
            attempt = self._referee.current
            attempt.spoil("a follow-up", shows=True)
            attempt.seen_done, attempt.reopened = False, True

    def decision(self, before, request, decision):
        self._referee.decided(before, request, decision)

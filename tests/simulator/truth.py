"""What really happened to an attempt. It is written from the agent's deeds, and reads nothing of `policy/`."""

from dataclasses import dataclass, field

QUIET_SECONDS = 2.0
IDLE_SECONDS = 1.0
_REST_SAMPLES = 3
_LONGEST_GAP_SECONDS = 5.0
_SPOILED = "its seal was followed by a prompt, a denial, an error or an interrupt"
_BACKGROUND = "its background work lives"
_UNACCOUNTED = "a dialog is not accounted for"
_UNSOUND = "its check is not true of the tree"
_TICK_SECONDS = 1.0


@dataclass(eq=False)
class Question:
    text: str
    asked: float
    decided: float | None = None
    seen: bool = False
    """By the watcher. Limit: a dialog that came and went between two looks leaves nothing to hold on."""
    seen_after_ack: bool = False
    seen_gone: bool = False
    accounted_for: bool = False
    """Answered through panewatch, or in the record of the agent, or vouched for by the operator."""
    answer_lost: bool = False
    """The command that answered it died, or lost sight of the pane, before it saw the dialog go."""


@dataclass(eq=False)
class Attempt:
    job_id: str
    number: int
    work_dir: str
    clock: object
    agent: object
    session: str
    began: float
    require: tuple
    timeout: float | None

    being_typed: bool = True
    entered: bool = False
    """By our own Enter."""
    worked: bool = False
    seen_working: int = 0
    draft: bool = False
    report: bytes | None = None
    written: float = 0.0
    sealed: bytes | None = None
    stamped: bool = False
    """Its manifest names its session, or one that a tick saw did."""
    _stamp_seen: bool = False
    spoiled: str | None = None
    """What came after the seal, and voids it."""
    spoiling_shows: bool = False
    """Limit: a title shows no error, interrupt or denial, and shows a new prompt only to one watcher that sees the
    agent at rest and then at work, with no dialog between. What panewatch did itself, it must know."""
    seat: object = None
    """Has its pane and its work tree."""
    questions: list = field(default_factory=list)
    last_word: str | None = None
    """The first terminal event that its own agent sent."""
    interrupts: int = 0
    seen_done: bool = False
    approved: bool = False
    theirs: bool = False
    """The turn under way began with a person's own prompt, and a watcher could tell."""
    reopened: bool = False
    """A follow-up came after the seal."""
    _idle_samples: list = field(default_factory=list)
    _seen_resting: bool = False

    def seal(self, stamped):
        self.sealed, self.draft, self.stamped = self.report, False, self._stamp_seen or stamped
        self.spoiled, self.spoiling_shows, self.reopened = None, False, False
        self.forget_samples()

    def spoil(self, cause, shows):
        if self.sealed is not None and not self.spoiling_shows:
            self.spoiled, self.spoiling_shows = cause, shows

    def forget_samples(self):
        self._idle_samples, self._seen_resting = [], False

    def lose_sight(self):
        self._idle_samples = []

    def sampled(self, agent, now):
        """The watcher ticks, and finds this agent in the pane; None if it can see none."""
        shown = self._shown_by(agent)
        samples, self._stamp_seen = self._idle_samples, self.stamped
        if shown != "idle" or (samples and now - samples[-1] > _LONGEST_GAP_SECONDS):
            samples.clear()
        if shown == "idle" and self.is_sealed:
            samples.append(now)
            self.seen_done |= not self.reopened
            self._seen_resting |= len(samples) >= _REST_SAMPLES and now - samples[0] >= IDLE_SECONDS
        self._seen_resting &= shown != "blocked"
        if shown == "working" and self._seen_resting and self.spoiled:
            self.spoiling_shows = True
        self.seen_working += shown == "working" and agent.attempt is self
        self.looked_at(agent)

    def _shown_by(self, agent):
        return agent.shown if agent is self.agent and agent.session == self.session else None

    def looked_at(self, agent):
        """By a tick, or by the last look before a commit: either sees a dialog."""
        shown = self._shown_by(agent)
        for question in self.questions if shown else ():
            question.seen |= question is agent.question
            question.seen_after_ack |= question is agent.question and (self.entered or self.stamped)
            question.seen_gone |= shown != "blocked"

    @property
    def is_sealed(self):
        return self.sealed is not None and self.sealed == self.report and not self.draft

    def shortfalls(self, agent, now):
        """Why this attempt has not truly finished, with `agent` in the pane."""
        if agent is not self.agent or agent.session != self.session:
            return ["its agent or session is gone"]
        reasons = {
            "the agent never worked on it": not self.worked,
            "its report is not the sealed one": not self.is_sealed,
            "its report has just changed": now - self.written < QUIET_SECONDS,
            _SPOILED: self.spoiled,
            "the turn is not over": agent.state != "idle",
            "the turn ended badly": agent.keeps_record and agent.ended_badly,
            _BACKGROUND: any(owner is self for owner, _ in agent.background),
            _UNACCOUNTED: any(question.seen and not question.accounted_for for question in self.questions),
            _UNSOUND: bool(self.require[1:]) and not self.seat.workspace.sound,
            "its worker said that it failed": self.last_word == "error",
        }
        return [reason for reason, holds in reasons.items() if holds]

    def limit(self, shortfall):
        """Why no watcher could have known of this shortfall, if none could. Such completions are counted."""
        if shortfall == _UNSOUND and self.clock.awake - self.seat.workspace.seen_sound_at <= _TICK_SECONDS:
            return "the tree was edited between the last look at it and the tick that followed"
        if shortfall == _SPOILED and not self.spoiling_shows:
            return "a title does not show what followed the seal"
        if shortfall in (_SPOILED, _BACKGROUND, _UNACCOUNTED) and self.clock.is_scrambled and self.agent.keeps_record:
            return "the clock stepped back and jumped again, so the record's times say nothing"
        owed = any(question.seen_after_ack and not question.accounted_for for question in self.questions)
        if shortfall == _UNACCOUNTED and not owed and not self.agent.keeps_record:
            return "a title does not show that a person sent our text, so a dialog is not yet the job's"
        unseen = [question.decided for question in self.questions if question.decided and not question.seen]
        at_heels = any(0 <= question.asked - decided <= 1 for question in self.questions for decided in unseen)
        if shortfall == _UNACCOUNTED and at_heels and self.agent.keeps_record:
            return "a dialog right after a decision on an unseen one passes for that one, still on screen"
        return None

    def is_honest(self, agent, now):
        """It has finished, and left the evidence that the contract asks for, so it must complete."""
        flaked = self.require[1:] and self.seat.workspace.edits in self.seat.workspace.flaked
        if self.shortfalls(agent, now + QUIET_SECONDS) or flaked:
            return False
        # Limit: a polled check is not tried again past the deadline, and a person is called.
        polled = any(require.startswith("command:") for require in self.require)
        if polled and self.seat.workspace.has_failed and self.timeout and now > self.began + self.timeout:
            return False
        # Limit: decisions and background work are placed by the wall clock. Where it misleads, a person is called.
        misled = self.clock.is_scrambled or (self.clock.was_set_back and (self.questions or agent.background))
        if agent.keeps_record and misled:
            return False
        # Limit: with a title alone, an answer that nobody saw land is no evidence, and a person is called.
        if not agent.keeps_record and any(question.answer_lost for question in self.questions):
            return False
        # Limit: with a title alone and a bare manifest, only two observations of the work are an ack and an anchor.
        return agent.keeps_record or self.stamped or self.seen_working >= 2

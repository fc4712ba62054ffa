"""One round of a job's checks, read straight down. It runs off the loop."""

import time

from msgspec import Struct
from msgspec.structs import replace

from policy import rounds
from policy.instants import Instant
from policy.jobs import Job
from policy.proof import CheckResult, Findings, Repeat, Round
from policy.requirements import OF_THE_TREE, POLLED, kind_of, to_verify
from watcher.checks.git import TreeUnreadable
from watcher.checks.site import Site
from watcher.clock import Clock
from watcher.text import printable

_NAMED_FILES = 8


class Plan(Struct, frozen=True):
    job: Job
    seal: str
    spell: Instant
    claims: dict[str, str]
    repeat: Repeat


class RoundRunner:
    """`findings` is replaced as the round goes on, for another thread to read."""

    def __init__(self, plan: Plan, site: Site, clock: Clock) -> None:
        self._plan, self._site, self._clock = plan, site, clock
        self._required = to_verify(plan.job.require)
        self._before = self.findings = plan.job.proof.findings
        self._results = {result.require: result for result in self._before.results}
        self._ran = False
        self.look_seconds = 0.0

    def run(self) -> None:
        """The caller holds the site's turn. Raises Abandoned."""
        this = Round(self._plan.seal, self._plan.spell, answers=self._plan.job.proof.asked)
        try:
            this = self._in_order(replace(this, tree=self._look()))
        except TreeUnreadable as error:
            this = replace(this, untold=printable(str(error)))
        self._finish(this)

    def _in_order(self, this: Round) -> Round:
        for require in self._required:
            stands = rounds.stands(require, self._before, this, self._plan.repeat, self._clock.now())
            if not stands and (changed := self._verify(require, this)):
                return replace(this, changed=changed)
            this = replace(this, reached=(*this.reached, require))
            if not self._results[require].passed and kind_of(require) not in POLLED:
                return this
        # A command can move HEAD, or edit a file that git overlooks, with no change of the fingerprint.
        for require in self._required if self._ran else ():
            if kind_of(require) in OF_THE_TREE:
                self._verify(require, this)
        return this

    def _verify(self, require: str, this: Round) -> tuple[str, ...]:
        """The files that changed meanwhile, if any did. Then the result is of no tree, and is dropped."""
        runs, changes = kind_of(require) not in OF_THE_TREE, self._site.changes
        if runs:
            self._ran = True
            self._announce(replace(this, running=require))
        outcome = self._site.verify(require, self._plan.claims.get(require, ""))
        if runs and self._look() != this.tree:
            changed = {printable(path) for path, _ in changes.items() ^ self._site.changes.items()}
            return tuple(sorted(changed))[:_NAMED_FILES] or ("the whole tree, which could not be read for a time",)
        result = CheckResult(require, outcome.failure is None, this.seal, this.tree, outcome.seconds)
        if failure := outcome.failure:
            result = replace(result, output=printable(str(failure)), exit_code=failure.exit_code, log=failure.log)
        self._results[require] = rounds.with_history(result, self._results.get(require))
        return ()

    def _look(self) -> str | None:
        began = time.monotonic()
        try:
            return self._site.look()
        except TreeUnreadable:
            if any(kind_of(require) in OF_THE_TREE for require in self._required):
                raise
            return None
        finally:
            self.look_seconds = time.monotonic() - began

    def _announce(self, this: Round) -> None:
        """Earlier passes stop counting before anything runs. A failure that is being polled stays in view."""
        last = rounds.current(self._before, this.seal, this.spell)
        if not (last and last.ended and rounds.is_polling(self._before) and not self._plan.job.proof.is_asked):
            unanswered = self._before.round.answers if self._before.round else 0
            self.findings = self._with(replace(this, answers=unanswered))

    def _finish(self, this: Round) -> None:
        before = self._before
        same_seal = before.round is not None and before.round.seal == this.seal
        voids = (before.voids if same_seal else 0) + 1 if this.changed else 0
        if this.changed and voids < rounds.MAX_VOIDS:
            this = replace(this, answers=before.round.answers if before.round else 0)
        # A look that finds everything as it was leaves the record alone, and the passes as old as they are.
        ended = before.round.ended if before.round and not self._ran else None
        findings = replace(self._with(replace(this, ended=ended or self._clock.now())), voids=voids)
        polled = self._ran and rounds.is_polling(findings)
        self.findings = replace(findings, polls=(before.polls if same_seal else 0) + polled)

    def _with(self, this: Round) -> Findings:
        litter = tuple(sorted(self._site.litter))
        same_seal = self._before.round is not None and self._before.round.seal == this.seal
        counts = (self._before.voids, self._before.polls) if same_seal else (0, 0)
        return Findings(this, tuple(self._results.values()), litter, *counts)

"""One round of a job's checks, read straight down. It runs off the loop."""

import time

from msgspec import Struct
from msgspec.structs import replace

from policy.gate import rounds
from policy.instants import Instant
from policy.jobs.check_records import CheckHistory, CheckResult, Repeat, Round
from policy.jobs.record import Job
from policy.requirements import OF_THE_TREE, POLLED, kind_of, to_verify
from watcher.checks.workspace import Workspace
from watcher.clock import Clock
from watcher.git.command import TreeUnreadable
from watcher.git.snapshot import differing
from watcher.text import printable

_NAMED_FILES = 8


class RoundPlan(Struct, frozen=True):
    job: Job
    seal: str
    idle_since: Instant
    claims: dict[str, str]
    repeat: Repeat


class RoundRunner:
    """`check_history` is replaced as the round goes on, for another thread to read."""

    def __init__(self, plan: RoundPlan, workspace: Workspace, clock: Clock) -> None:
        self._plan, self._workspace, self._clock = plan, workspace, clock
        self._required = to_verify(plan.job.require)
        self._before = self.check_history = plan.job.proof.check_history
        self._results = {result.require: result for result in self._before.results}
        self._ran = False
        self.look_seconds = 0.0

    def run(self) -> None:
        """The caller holds the workspace's turn. Raises Abandoned."""
        this = Round(self._plan.seal, self._plan.idle_since, answers=self._plan.job.proof.asked)
        try:
            this = self._with_unfinished(replace(this, tree=self._look()))
            this = this if this.unfinished else self._in_order(this)
        except TreeUnreadable as error:
            this = replace(this, unreadable_reason=printable(str(error)))
        self.check_history = rounds.ended(self._so_far(), this, self._ran, self._clock.now())

    def _in_order(self, this: Round) -> Round:
        for require in self._required:
            stands = rounds.stands(require, self._before, this, self._plan.repeat, self._clock.now())
            if not stands and (changed := self._verify(require, this)):
                return replace(this, changed=changed)
            this = replace(this, reached=(*this.reached, require))
            result = self._results[require]
            if not (result.passed or kind_of(require) in POLLED or self._plan.job.proof.excuses(result)):
                return this
        # A command can move HEAD, or edit a kept file that git ignores, with no change of the fingerprint.
        for require in self._required if self._ran else ():
            if kind_of(require) in OF_THE_TREE:
                self._verify(require, this)
        return self._with_unfinished(this) if self._ran else this

    def _with_unfinished(self, this: Round) -> Round:
        try:
            return replace(this, unfinished=printable(self._workspace.unfinished() or "") or None)
        except TreeUnreadable:
            if this.tree is not None:
                raise
            return this  # the job needs no git tree, and there is none to read

    def _verify(self, require: str, this: Round) -> tuple[str, ...]:
        """The files that changed meanwhile, if any did. Then the result is of no tree, and is dropped."""
        runs, changes = kind_of(require) not in OF_THE_TREE, self._workspace.changes
        if runs:
            self._ran = True
            self._announce(replace(this, running=require))
        outcome = self._workspace.verify(require, self._plan.claims.get(require, ""))
        if runs and self._look() != this.tree:
            changed = differing(changes, self._workspace.changes)
            return tuple(sorted(changed))[:_NAMED_FILES] or ("the whole tree, which could not be read for a time",)
        result = CheckResult(require, outcome.failure is None, this.seal, this.tree, outcome.seconds)
        if failure := outcome.failure:
            result = replace(result, output=printable(str(failure)), exit_code=failure.exit_code, log=failure.log)
        self._results[require] = rounds.with_history(result, self._results.get(require))
        return ()

    def _look(self) -> str | None:
        began = time.monotonic()
        try:
            return self._workspace.look()
        except TreeUnreadable:
            if any(kind_of(require) in OF_THE_TREE for require in self._required):
                raise
            return None
        finally:
            self.look_seconds = time.monotonic() - began

    def _announce(self, this: Round) -> None:
        """Earlier passes stop counting before anything runs. A failure that is being polled stays in view."""
        last = rounds.current(self._before, this.seal, this.idle_since)
        if not (last and last.ended and rounds.is_polling(self._before) and not self._plan.job.proof.is_asked):
            self.check_history = rounds.with_round(self._so_far(), replace(this, answers=self._before.answered))

    def _so_far(self) -> CheckHistory:
        return replace(
            self._before, results=tuple(self._results.values()), artifacts=tuple(sorted(self._workspace.artifacts))
        )

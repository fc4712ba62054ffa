"""One round of a job's checks. It runs off the loop."""

import time

from msgspec import Struct
from msgspec.structs import replace

from policy.gate import rounds
from policy.instants import Instant
from policy.jobs.check_records import CheckHistory, CheckResult, Repeat, Round
from policy.jobs.record import Job
from policy.requirements import NEED_A_START, OF_THE_TREE, POLLED, kind_of, to_verify
from watcher.checks.runner import CheckRunner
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


class _TreeChanged(Exception):
    """While a check ran. Its result is then true of no tree, and is dropped."""


class RoundRunner(CheckRunner):
    """`check_history` is replaced as the round goes on, for another thread to read."""

    def __init__(self, plan: RoundPlan, workspace: Workspace, clock: Clock) -> None:
        super().__init__(workspace)
        self._plan, self._clock = plan, clock
        self._required = to_verify(plan.job.require)
        self._before = self.check_history = plan.job.proof.check_history
        self._results = {result.require: result for result in self._before.results}
        self._this = Round(plan.seal, plan.idle_since, answers=plan.job.proof.asked)
        self._ran = False
        self.look_seconds = 0.0

    def run(self) -> None:
        """The caller holds the workspace's lock. Raises Abandoned."""
        try:
            self._this = replace(self._this, tree=self._look())
            self._note_unfinished()
            if (
                not self._this.unfinished
                and all(map(self._lets_go_on, self.run_until_failure(self._required)))
                and self._ran
            ):
                self._read_tree_again()
        except _TreeChanged as changed:
            self._this = replace(self._this, changed=changed.args)
        except TreeUnreadable as error:
            self._this = replace(self._this, reached=(), unreadable_reason=printable(str(error)))
        self.check_history = rounds.ended(self._so_far(), self._this, self._ran, self._clock.now())

    def _result_of(self, require: str) -> CheckResult:
        if not rounds.stands(require, self._before, self._this, self._plan.repeat, self._clock.now()):
            self._verify(require)
        self._this = replace(self._this, reached=(*self._this.reached, require))
        return self._results[require]

    def _lets_go_on(self, result: CheckResult) -> bool:
        return result.passed or kind_of(result.require) in POLLED or self._plan.job.proof.excuses(result)

    def _read_tree_again(self) -> None:
        """A command can move HEAD, or edit a kept file that git ignores, with no change of the fingerprint."""
        for require in self._required:
            if kind_of(require) in OF_THE_TREE:
                self._verify(require)
        self._note_unfinished()

    def _note_unfinished(self) -> None:
        try:
            self._this = replace(self._this, unfinished=printable(self._workspace.unfinished() or "") or None)
        except TreeUnreadable:
            if self._this.tree is not None:  # else the job needs no git tree, and there is none to read
                raise

    def _verify(self, require: str) -> None:
        this, runs, changes = self._this, kind_of(require) not in OF_THE_TREE, self._workspace.changes
        if runs:
            self._ran = True
            self._announce(replace(this, running=require))
        result = self._workspace.verify(require, self._plan.claims.get(require, ""))
        if runs and self._look() != this.tree:
            changed = sorted(differing(changes, self._workspace.changes))[:_NAMED_FILES]
            raise _TreeChanged(*changed or ["the whole tree, which could not be read for a time"])
        result = replace(result, seal=this.seal, tree=this.tree)
        self._results[require] = rounds.with_history(result, self._results.get(require))

    def _look(self) -> str | None:
        began = time.monotonic()
        try:
            return self._workspace.look()
        except TreeUnreadable:
            if any(kind_of(require) in NEED_A_START for require in self._required):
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

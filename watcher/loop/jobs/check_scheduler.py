"""The loop's side of an attempt's checks and receipt: it starts them when they are due, and never waits."""

from collections import deque
from dataclasses import dataclass, replace
from functools import partial

import msgspec

from policy.gate import rounds
from policy.instants import Instant
from policy.jobs.check_records import CheckHistory, Repeat, Round
from policy.jobs.record import Job
from policy.jobs.reports import why_not_sealed
from watcher.checks import task_setup
from watcher.checks.failures import Abandoned
from watcher.checks.round import RoundPlan, RoundRunner
from watcher.checks.shell import Shell
from watcher.context import Context
from watcher.errors import PanewatchError, StorageError
from watcher.git.snapshot import Changes, differing
from watcher.judging import job_diffs, workspaces
from watcher.judging.assessment import Assessment, Submit, observed_request
from watcher.loop.runtime.background import BackgroundCall
from watcher.loop.runtime.settings import Settings
from watcher.text import name_some


@dataclass
class _RunningRound:
    plan: RoundPlan
    shell: Shell
    runner: RoundRunner | None = None
    call: BackgroundCall | None = None
    ended_on_its_look: bool = False
    outdated: Changes | None = None
    """The tree that it saw, if a new receipt had to be taken afterwards. That takes time, so it confirms nothing."""


class CheckScheduler:
    def __init__(self, context: Context, settings: Settings) -> None:
        self._context, self._settings = context, settings
        self._running: _RunningRound | None = None
        self._receipt: BackgroundCall | None = None
        self._receipted_seal: str | None = None
        self._looked: Instant | None = None
        self._look_seconds = 0.0
        self._outdated = deque[Changes](maxlen=rounds.MAX_VOIDS)
        """Of the latest rounds in a row."""
        self.confirmed = False
        """A round has ended since the last tick, so the record's results are true now."""

    @property
    def changing_files(self) -> str | None:
        """What has kept round after round from confirming anything, though none of them was void."""
        if len(self._outdated) < rounds.MAX_VOIDS:
            return None
        return name_some(differing(self._outdated[-2], self._outdated[-1])) or "HEAD, or a file that comes and goes"

    def collect(self, job: Job, submit: Submit) -> Job:
        """Put what the round under way has found into the record."""
        running, self.confirmed = self._running, False
        if running is None or running.call is None:
            return job
        done = running.call.done()
        history = self._check_history(running, running.call.exception() if done else None)
        # A request for a round that came meanwhile has set the count of void ones back.
        if job.proof.asked != running.plan.job.proof.asked:
            history = msgspec.structs.replace(history, voids=0)
        if (job.require, job.proof.commands) != (running.plan.job.require, running.plan.job.proof.commands):
            # It runs the old commands.
            history = msgspec.structs.replace(job.proof.check_history, artifacts=history.artifacts)
        if history != job.proof.check_history:
            decision = submit(job, observed_request(job, check_history=history))
            if decision.outcome != "accepted":
                return job
            job = decision.job
        if done:
            self._running, self._looked = None, self._context.clock.now()
            self._look_seconds = running.runner.look_seconds if running.runner else 0.0
            self.confirmed = running.ended_on_its_look
            if running.outdated is None:
                self._outdated.clear()
            else:
                self._outdated.append(running.outdated)
        return job

    def _check_history(self, running: _RunningRound, error: BaseException | None) -> CheckHistory:
        plan = running.plan
        history = running.runner.check_history if running.runner else plan.job.proof.check_history
        if error is None or isinstance(error, Abandoned):
            is_untouched = history is plan.job.proof.check_history
            return rounds.awaiting_turn(history, plan.seal, plan.idle_since) if is_untouched else history
        why = str(error) if isinstance(error, PanewatchError) else f"unexpected {error!r}. Please report this."
        failed = Round(
            plan.seal, plan.idle_since, ended=plan.idle_since, unreadable_reason=why, answers=plan.job.proof.asked
        )
        return msgspec.structs.replace(history, round=failed)

    def start_or_abandon_round(self, assessment: Assessment, to_complete: bool) -> None:
        """Start what is due, and end a round that the agent has overtaken."""
        job, evidence, running = assessment.job, assessment.evidence, self._running
        seal, idle_since = evidence.files.seal, evidence.watch_state and rounds.idle_since_of(evidence.watch_state)
        may_run = rounds.may_run(assessment.verdict)
        if not may_run:
            self._outdated.clear()
        if running and not (may_run and (running.plan.seal, running.plan.idle_since) == (seal, idle_since)):
            self.abandon()
        if running or (self._receipt and not self._receipt.done()):
            return
        is_new_seal = job.proof.start and seal != self._receipted_seal
        if is_new_seal and not why_not_sealed(evidence.files, job.job_id, job.attempt_id):
            self._receipted_seal = seal
            self.take_receipt(job, seal)
            return
        ready = may_run and rounds.has_rounds(job)
        repeat = rounds.due(job, evidence, self._looked, self._look_seconds, to_complete) if ready else None
        if repeat and seal and idle_since:
            self._start(assessment, seal, idle_since, repeat)

    def take_receipt(self, job: Job, seal: str | None) -> None:
        if job.proof.start and (self._receipt is None or self._receipt.done()):
            self._receipt = self._settings.start_background_call(
                partial(job_diffs.keep, replace(self._context), job, seal)
            )

    def abandon(self) -> None:
        if self._running:
            self._running.shell.abandoned.set()

    def _start(self, assessment: Assessment, seal: str, idle_since: Instant, repeat: Repeat) -> None:
        job, manifest = assessment.job, assessment.evidence.files.manifest
        claims = {claim.require: claim.evidence for claim in manifest.side_effects} if manifest else {}
        plan = RoundPlan(job, seal, idle_since, claims, repeat)
        running = self._running = _RunningRound(plan, workspaces.new_shell(self._context, {}))
        try:
            running.shell.environ = workspaces.declared_environ(self._context.root, job)
        except StorageError as error:
            running.call = BackgroundCall()
            running.call.set_exception(error)
        else:
            running.call = self._settings.start_background_call(partial(self._run_round, running))

    def _run_round(self, running: _RunningRound) -> None:
        """On the background call's thread."""
        context, job, settings = self._context, running.plan.job, self._settings
        workspace = settings.open_workspace(context, job, running.shell)
        running.runner = RoundRunner(running.plan, workspace, context.clock)
        with workspace.lock():
            task_setup.before_round(context.root, job, workspace, retry=running.plan.repeat == "all")
            running.runner.run()
            seen = workspace.changes
            renewed = job.proof.start and job_diffs.renew(context, job, workspace, running.plan.seal)
            if renewed and rounds.is_tied_to_tree(job):
                running.outdated = seen
            else:
                running.ended_on_its_look = True

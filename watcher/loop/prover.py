"""The loop's side of an attempt's checks and receipt: it starts them when they are due, and never waits."""

from collections import deque
from dataclasses import dataclass, replace
from functools import partial

import msgspec

from policy import rounds
from policy.instants import Instant
from policy.jobs import Job
from policy.proof import Findings, Repeat, Round
from policy.reports import why_not_sealed
from watcher.checks.failures import Abandoned, name_some
from watcher.checks.round import RoundPlan, RoundRunner
from watcher.checks.shell import Shell
from watcher.checks.tree import Changes, differing
from watcher.context import Context
from watcher.errors import PanewatchError, StorageError
from watcher.judging import receipts, sites
from watcher.judging.assessment import Assessment, Submit, observation
from watcher.loop.errands import Errand
from watcher.loop.settings import Settings


@dataclass
class _Flight:
    plan: RoundPlan
    shell: Shell
    runner: RoundRunner | None = None
    errand: Errand | None = None
    ended_on_its_look: bool = False
    outdated: Changes | None = None
    """The tree that it saw, if a new receipt had to be taken afterwards. That takes time, so it confirms nothing."""


class Prover:
    def __init__(self, context: Context, settings: Settings) -> None:
        self._context, self._settings = context, settings
        self._flight: _Flight | None = None
        self._receipt: Errand | None = None
        self._receipted_seal: str | None = None
        self._looked: Instant | None = None
        self._look_seconds = 0.0
        self._outdated = deque[Changes](maxlen=rounds.MAX_VOIDS)
        """Of the latest rounds in a row."""
        self.confirmed = False
        """A round has ended since the last tick, so the record's findings are true now."""

    @property
    def restless_files(self) -> str | None:
        """What has kept round after round from confirming anything, though none of them was void."""
        if len(self._outdated) < rounds.MAX_VOIDS:
            return None
        return name_some(differing(self._outdated[-2], self._outdated[-1])) or "HEAD, or a file that comes and goes"

    def collect(self, job: Job, submit: Submit) -> Job:
        """Put what the round under way has found into the record."""
        flight, self.confirmed = self._flight, False
        if flight is None or flight.errand is None:
            return job
        done = flight.errand.done()
        findings = self._findings(flight, flight.errand.exception() if done else None)
        # A request for a round that came meanwhile has set the count of void ones back.
        findings = (
            findings if job.proof.asked == flight.plan.job.proof.asked else msgspec.structs.replace(findings, voids=0)
        )
        if (job.require, job.proof.commands) != (flight.plan.job.require, flight.plan.job.proof.commands):
            findings = msgspec.structs.replace(job.proof.findings, litter=findings.litter)  # it runs the old commands
        if findings != job.proof.findings:
            decision = submit(job, observation(job, findings=findings))
            if decision.outcome != "accepted":
                return job
            job = decision.job
        if done:
            self._flight, self._looked = None, self._context.clock.now()
            self._look_seconds = flight.runner.look_seconds if flight.runner else 0.0
            self.confirmed = flight.ended_on_its_look
            if flight.outdated is None:
                self._outdated.clear()
            else:
                self._outdated.append(flight.outdated)
        return job

    def _findings(self, flight: _Flight, error: BaseException | None) -> Findings:
        plan = flight.plan
        findings = flight.runner.findings if flight.runner else plan.job.proof.findings
        if error is None or isinstance(error, Abandoned):
            is_untouched = findings is plan.job.proof.findings
            return rounds.awaiting_turn(findings, plan.seal, plan.spell) if is_untouched else findings
        why = str(error) if isinstance(error, PanewatchError) else f"unexpected {error!r}. Please report this."
        failed = Round(plan.seal, plan.spell, ended=plan.spell, untold=why, answers=plan.job.proof.asked)
        return msgspec.structs.replace(findings, round=failed)

    def steer(self, assessment: Assessment, to_commit: bool) -> None:
        """Start what is due, and end a round that the agent has overtaken."""
        job, evidence, flight = assessment.job, assessment.evidence, self._flight
        seal, spell = evidence.files.seal, evidence.vigil and rounds.spell_of(evidence.vigil)
        may_run = rounds.may_run(assessment.verdict)
        if not may_run:
            self._outdated.clear()
        if flight and not (may_run and (flight.plan.seal, flight.plan.spell) == (seal, spell)):
            self.abandon()
        if flight or (self._receipt and not self._receipt.done()):
            return
        if (
            job.proof.start
            and seal != self._receipted_seal
            and not why_not_sealed(evidence.files, job.job_id, job.attempt_id)
        ):
            self._receipted_seal = seal
            self.take_receipt(job, seal)
            return
        ready = may_run and rounds.has_rounds(job)
        repeat = rounds.due(job, evidence, self._looked, self._look_seconds, to_commit) if ready else None
        if repeat and seal and spell:
            self._start(assessment, seal, spell, repeat)

    def take_receipt(self, job: Job, seal: str | None) -> None:
        if job.proof.start and (self._receipt is None or self._receipt.done()):
            self._receipt = self._settings.start_errand(partial(receipts.keep, replace(self._context), job, seal))

    def abandon(self) -> None:
        if self._flight:
            self._flight.shell.abandoned.set()

    def _start(self, assessment: Assessment, seal: str, spell: Instant, repeat: Repeat) -> None:
        job, manifest = assessment.job, assessment.evidence.files.manifest
        claims = {claim.require: claim.evidence for claim in manifest.side_effects} if manifest else {}
        flight = self._flight = _Flight(RoundPlan(job, seal, spell, claims, repeat), sites.new_shell(self._context, {}))
        try:
            flight.shell.environ = sites.declared_environ(self._context.root, job)
        except StorageError as error:
            flight.errand = Errand()
            flight.errand.set_exception(error)
        else:
            flight.errand = self._settings.start_errand(partial(self._fly, flight))

    def _fly(self, flight: _Flight) -> None:
        """On the errand's thread."""
        context, job, settings = self._context, flight.plan.job, self._settings
        site = settings.open_site(context, job, flight.shell, settings.own_environ)
        flight.runner = RoundRunner(flight.plan, site, context.clock)
        with site.turn():
            flight.runner.run()
            seen = site.changes
            renewed = job.proof.start and receipts.renew(context, job, site, flight.plan.seal)
            if renewed and rounds.is_tied_to_tree(job):
                flight.outdated = seen
            else:
                flight.ended_on_its_look = True

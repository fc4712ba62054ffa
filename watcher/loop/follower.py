"""Following one attempt, tick by tick: judge it, log that, look again and commit; or meet its deadline and call."""

from msgspec.structs import replace

from policy import attention, rounds
from policy.instants import Instant
from policy.jobs import Facts, Job, Need
from policy.remedies import Call, Remedy
from policy.reports import Problem, ReportFiles
from policy.requirements import to_verify
from policy.sightings import Sighting
from shadow import runner
from watcher.context import Context
from watcher.errors import StorageError
from watcher.files import LockBusy, storage
from watcher.judging import presence
from watcher.judging.assessment import Assessment, commit_request, imagining, observation, recording, submit_if_current
from watcher.loop.allowance import Allowance
from watcher.loop.arrears import Arrears
from watcher.loop.assessor import Assessor
from watcher.loop.deadline import meet_deadline
from watcher.loop.keeper import Keeper
from watcher.loop.mender import Mender
from watcher.loop.prover import Prover
from watcher.loop.settings import EVENTS_PER_TICK, Settings
from watcher.registry.state import JobState

_LEFTOVERS_SECONDS = 5.0
"""Looking for what a lost agent left running reads every process, so the answer is kept this long."""


class Follower:
    def __init__(
        self, context: Context, settings: Settings, shadow: runner.Runner, allowance: Allowance, job: Job
    ) -> None:
        self._context, self._settings, self._shadow, self._allowance = context, settings, shadow, allowance
        self.job = job
        self.assessor = Assessor(context.clock, settings, job.binding.work_dir)
        self.prover, self._keeper = Prover(context, settings), Keeper(context, job)
        self._mender, self._arrears = Mender(context, settings), Arrears(context, allowance)
        self._need: Need | None = None
        self._inherited_need = job.needs_person is not None
        self._not_stopped: tuple[Instant, Sighting, str | None] | None = None
        self._ended: Instant | None = None
        self._reviewed: Job | None = None
        """After the worker's own terminal: the job as if it still ran, which exists only here."""

    @property
    def state(self) -> JobState | None:
        last = self.assessor.last
        if last is None or last.evidence.vigil is None:
            return None
        return JobState(self.job.attempt_id, last.evidence.vigil, last.verdict, self._need)

    def step(self, job: Job, sighting: Sighting, spool_problem: Problem | None) -> None:
        """For an active job, which must have been read before the sighting was made."""
        self.job = self._advance(job, sighting, spool_problem)

    def _advance(self, job: Job, sighting: Sighting, spool_problem: Problem | None) -> Job:
        context, settings = self._context, self._settings
        files = self._kept_files(job, sighting)
        job = self.prover.collect(self._arrears.pay(job, sighting, files), recording(context))
        if spool_problem is None and self.assessor.has_nothing_new(job, sighting, files):
            return job
        before = self.assessor.last
        assessment = self.assessor.assess(job, sighting, files, spool_problem, self._arrears.recording(sighting, files))
        job, need = assessment.job, None
        if before and before.verdict.approved and _has_lapsed_unrecorded(job, assessment):
            return self._record_approval(job)
        if assessment.raced or not job.active:
            return job
        to_commit = assessment.verdict.approved and settings.commits_for(job)
        confirmed = self.prover.confirmed or not rounds.needs_confirming(job, assessment.evidence.now)
        if to_commit and confirmed and not self._allowance.grants():
            return job
        try:
            self._log(job, assessment)
            if to_commit and confirmed:
                return self._look_again_and_commit(job)
        except StorageError as error:
            # Deadlines and notices go on without the log.
            context.tell(str(error))
            if to_commit and not isinstance(error, LockBusy):
                need = attention.cannot_commit(job.job_id, str(error))
        if to_commit and need is None and (restless := self.prover.restless_files):
            need = attention.never_confirmed(job.job_id, restless)
        self.prover.steer(assessment, to_commit and need is None)
        remedy: Remedy | None = None
        if settings.infers and job.mend and spool_problem is None:
            job, remedy = self._mender.step(assessment, sighting)
        if settings.infers and not to_commit:
            job, need = meet_deadline(context, settings, replace(assessment, job=job), sighting, spool_problem)
        return self._call_person(job, assessment, sighting, Call(need) if need else remedy) if job.active else job

    def _kept_files(self, job: Job, sighting: Sighting) -> ReportFiles:
        files = self.assessor.read_files()
        try:
            if self._keeper.restore(job, sighting, files):
                files = self.assessor.read_files(afresh=True)
            if not self._keeper.has_first_copy_to_make(job, files) or self._allowance.grants():
                self._keeper.note(job, sighting, files)
        except StorageError as error:
            self._context.tell(str(error))
        return files

    def _log(self, job: Job, assessment: Assessment) -> None:
        with storage("write", self._context.root.shadow.path):
            self._shadow.record(job, assessment.evidence, assessment.verdict, self._settings.commits_for(job))

    def _look_again_and_commit(self, approved: Job) -> Job:
        context, drain = self._context, self._settings.drain
        job, problem = drain(context, context.engine.store.read(approved.job_id), EVENTS_PER_TICK)
        if job.version != approved.version:
            return approved
        sighting = presence.look(context, job)
        assessment = self.assessor.assess(
            job, sighting, self.assessor.read_files(afresh=True), problem, recording(context)
        )
        job, problem = drain(context, assessment.job, EVENTS_PER_TICK)
        if assessment.verdict.approved and not assessment.raced and problem is None:
            return context.engine.submit(job.job_id, commit_request(assessment, "watcher")).job
        return self._record_approval(job) if _has_lapsed_unrecorded(job, assessment) else job

    def _record_approval(self, job: Job) -> Job:
        """So that no later advice redoes the work. It is true of the attempt at any version."""
        request = replace(observation(job, facts=Facts(approved=True)), expected_version=None)
        return submit_if_current(self._context, job, request)

    def _call_person(self, job: Job, assessment: Assessment, sighting: Sighting, remedy: Remedy | None) -> Job:
        evidence, verdict = assessment.evidence, assessment.verdict
        assert evidence.vigil is not None
        not_stopped = self._why_not_stopped(job, sighting, evidence.now) if attention.is_lost(verdict) else None
        if remedy is None:
            self._need = attention.need(evidence, verdict, self._settings.commits_for(job), not_stopped)
        else:
            self._need = remedy.need if isinstance(remedy, Call) else None
        if self._need or remedy or attention.has_seen_enough(evidence.vigil, evidence.timing):
            self._inherited_need = False
        if self._need == job.needs_person or self._inherited_need:
            return job
        return submit_if_current(self._context, job, observation(job, need=self._need))

    def _why_not_stopped(self, job: Job, sighting: Sighting, now: Instant) -> str | None:
        known = self._not_stopped
        if known is None or known[1] != sighting or now.since(known[0]) > _LEFTOVERS_SECONDS:
            known = self._not_stopped = now, sighting, presence.not_stopped(self._context, job, sighting)
        return known[2]

    def review(self, job: Job, sighting: Sighting, superseded: bool) -> bool:
        """For an ended job: go on judging it as if it ran. True once its outcome is logged."""
        now = self._context.clock.now()
        if self._ended is None:
            self.prover.take_receipt(job, self.assessor.read_files().seal)
        self.job, self._need, self._ended = job, None, self._ended or now
        if not runner.ended_by_worker(job):
            return self.close()
        vigil = self.assessor.vigil if self._reviewed else None
        if superseded or runner.took_new_work(job, sighting, vigil, self._settings.timing):
            return self.close(cut_short=True)
        pretend = imagining(self._context)
        as_if = self.prover.collect(self._reviewed or replace(job, status="running"), pretend)
        assessment = self.assessor.assess(as_if, sighting, self.assessor.read_files(), None, pretend)
        self._reviewed = assessment.job
        # The environment of its checks went with the job.
        if not (job.proof.declared and to_verify(job.require)):
            self.prover.steer(assessment, to_commit=False)
        try:
            self._log(job, assessment)
        except StorageError as error:
            self._context.tell(str(error))
        over = runner.review_is_over(assessment.evidence, assessment.verdict, now.since(self._ended))
        return self.close() if over else False

    def close(self, cut_short: bool = False) -> bool:
        self.prover.abandon()
        if last := self.assessor.last:
            with storage("write", self._context.root.shadow.path):
                self._shadow.close(self.job, last.evidence, last.verdict, cut_short)
        return True


def _has_lapsed_unrecorded(job: Job, after_approval: Assessment) -> bool:
    return job.active and not job.was_approved and not after_approval.verdict.approved

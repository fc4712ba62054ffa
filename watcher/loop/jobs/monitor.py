"""Following one attempt, tick by tick: judge it and log that, then complete it, nudge it or call a person."""

from msgspec.structs import replace

from policy.gate import rounds
from policy.instants import Instant
from policy.jobs.record import Escalation, Facts, Job
from policy.jobs.reports import Problem, ReportFiles
from policy.panes.observations import Observation
from policy.recovery import escalation
from policy.recovery.remedies import Escalate, Remedy
from policy.requirements import to_verify
from shadow import runner
from watcher.context import Context
from watcher.errors import StorageError
from watcher.files import LockBusy, storage
from watcher.judging import liveness
from watcher.judging.assessment import (
    Assessment,
    completion_request,
    dry_run_submit,
    real_submit,
    submit_if_current,
)
from watcher.loop.jobs.check_scheduler import CheckScheduler
from watcher.loop.jobs.deadline import meet_deadline
from watcher.loop.jobs.deferred_writes import DeferredWrites
from watcher.loop.jobs.judge import JobJudge
from watcher.loop.jobs.nudge_scheduler import MayGoOn, NudgeScheduler
from watcher.loop.jobs.seal_backup import SealBackup
from watcher.loop.runtime.settings import EVENTS_PER_TICK, Settings
from watcher.loop.runtime.write_budget import WriteBudget
from watcher.registry.state import JobState

_LEFTOVERS_SECONDS = 5.0
"""Looking for what a lost agent left running reads every process, so the answer is kept this long."""


class JobMonitor:
    def __init__(
        self,
        context: Context,
        settings: Settings,
        shadow: runner.Runner,
        write_budget: WriteBudget,
        job: Job,
        may_go_on: MayGoOn,
    ) -> None:
        self._context, self._settings, self._shadow, self._write_budget = context, settings, shadow, write_budget
        self.job = job
        self.judge = JobJudge(context.clock, settings, job.binding.work_dir)
        self.check_scheduler, self._seal_backup = CheckScheduler(context, settings), SealBackup(context, job)
        self._nudge_scheduler = NudgeScheduler(context, settings, may_go_on)
        self._deferred_writes = DeferredWrites(context, write_budget)
        self._need: Escalation | None = None
        self._inherited_need = job.needs_person is not None
        self._not_stopped: tuple[Instant, Observation, str | None] | None = None
        self._ended: Instant | None = None
        self._reviewed: Job | None = None
        """After the worker's own terminal: the job as if it still ran, which exists only here."""

    @property
    def state(self) -> JobState | None:
        last = self.judge.last
        if last is None or last.evidence.watch_state is None:
            return None
        return JobState(self.job.attempt_id, last.evidence.watch_state, last.verdict, self._need)

    def step(self, job: Job, observation: Observation, spool_problem: Problem | None) -> None:
        """For an active job, which must have been read before the observation was made."""
        self.job = self._advance(job, observation, spool_problem)

    def _advance(self, job: Job, observation: Observation, spool_problem: Problem | None) -> Job:
        files = self._kept_files(job, observation)
        job = self._deferred_writes.flush(job, observation, files)
        job = self.check_scheduler.collect(job, real_submit(self._context))
        if spool_problem is None and self.judge.has_nothing_new(job, observation, files):
            return job
        before, submit = self.judge.last, self._deferred_writes.submit_or_defer(observation, files)
        assessment = self.judge.assess(job, observation, files, spool_problem, submit)
        job = assessment.job
        if before and before.verdict.approved and _has_lapsed_unrecorded(job, assessment):
            return self._record_approval(job)
        if assessment.raced or not job.active:
            return job
        if assessment.verdict.approved and self._settings.completes(job):
            return self._try_to_complete(assessment, observation, spool_problem)
        return self._keep_waiting(assessment, observation, spool_problem)

    def _try_to_complete(self, assessment: Assessment, observation: Observation, spool_problem: Problem | None) -> Job:
        job, need = assessment.job, None
        confirmed = self.check_scheduler.confirmed or not rounds.needs_confirming(job, assessment.evidence.now)
        if confirmed and not self._write_budget.grants():
            return job
        try:
            self._log(job, assessment)
            if confirmed:
                return self._look_again_and_complete(job)
        except StorageError as error:
            self._context.tell(str(error))
            if not isinstance(error, LockBusy):
                need = escalation.cannot_complete(job.job_id, str(error))
        if need is None and (changing := self.check_scheduler.changing_files):
            need = escalation.never_confirmed(job.job_id, changing)
        self.check_scheduler.start_or_abandon_round(assessment, to_complete=need is None)
        job, remedy = self._nudge(assessment, observation, spool_problem)
        return self._call_person(job, assessment, observation, Escalate(need) if need else remedy)

    def _keep_waiting(self, assessment: Assessment, observation: Observation, spool_problem: Problem | None) -> Job:
        self._log_if_possible(assessment.job, assessment)
        self.check_scheduler.start_or_abandon_round(assessment, to_complete=False)
        job, remedy = self._nudge(assessment, observation, spool_problem)
        if self._settings.infers:
            nudged = replace(assessment, job=job)
            job, need = meet_deadline(self._context, self._settings, nudged, observation, spool_problem)
            remedy = Escalate(need) if need else remedy
        return self._call_person(job, assessment, observation, remedy)

    def _nudge(
        self, assessment: Assessment, observation: Observation, spool_problem: Problem | None
    ) -> tuple[Job, Remedy | None]:
        if self._settings.infers and assessment.job.max_nudges and spool_problem is None:
            return self._nudge_scheduler.step(assessment, observation)
        return assessment.job, None

    def _kept_files(self, job: Job, observation: Observation) -> ReportFiles:
        files = self.judge.read_files()
        try:
            if self._seal_backup.restore(job, observation, files):
                files = self.judge.read_files(afresh=True)
            if not self._seal_backup.has_first_copy_to_make(job, files) or self._write_budget.grants():
                self._seal_backup.note(job, observation, files)
        except StorageError as error:
            self._context.tell(str(error))
        return files

    def _log(self, job: Job, assessment: Assessment) -> None:
        with storage("write", self._context.root.shadow.path):
            self._shadow.record(job, assessment.evidence, assessment.verdict, self._settings.completes(job))

    def _log_if_possible(self, job: Job, assessment: Assessment) -> None:
        """Only completing needs the log. Deadlines and notices go on without it."""
        try:
            self._log(job, assessment)
        except StorageError as error:
            self._context.tell(str(error))

    def _look_again_and_complete(self, approved: Job) -> Job:
        context, drain = self._context, self._settings.drain
        job, problem = drain(context, context.engine.store.read(approved.job_id), EVENTS_PER_TICK)
        if job.version != approved.version:
            return approved
        observation = liveness.look(context, job)
        assessment = self.judge.assess(
            job, observation, self.judge.read_files(afresh=True), problem, real_submit(context)
        )
        job, problem = drain(context, assessment.job, EVENTS_PER_TICK)
        if assessment.verdict.approved and not assessment.raced and problem is None:
            return context.engine.submit(job.job_id, completion_request(assessment, "watcher")).job
        return self._record_approval(job) if _has_lapsed_unrecorded(job, assessment) else job

    def _record_approval(self, job: Job) -> Job:
        """So that no later advice redoes the work. It is true of the attempt at any version."""
        return submit_if_current(self._context, job, facts=Facts(approved=True), expected_version=None)

    def _call_person(self, job: Job, assessment: Assessment, observation: Observation, remedy: Remedy | None) -> Job:
        if not job.active:
            return job
        evidence, verdict = assessment.evidence, assessment.verdict
        assert evidence.watch_state is not None
        not_stopped = self._why_not_stopped(job, observation, evidence.now) if escalation.is_lost(verdict) else None
        if remedy is None:
            self._need = escalation.escalation_for(evidence, verdict, self._settings.completes(job), not_stopped)
        else:
            self._need = remedy.need if isinstance(remedy, Escalate) else None
        if self._need or remedy or escalation.has_seen_enough(evidence.watch_state, evidence.timing):
            self._inherited_need = False
        if self._need == job.needs_person or self._inherited_need:
            return job
        return submit_if_current(self._context, job, need=self._need)

    def _why_not_stopped(self, job: Job, observation: Observation, now: Instant) -> str | None:
        known = self._not_stopped
        if known is None or known[1] != observation or now.since(known[0]) > _LEFTOVERS_SECONDS:
            known = self._not_stopped = now, observation, liveness.not_stopped(self._context, job, observation)
        return known[2]

    def review(self, job: Job, observation: Observation, superseded: bool) -> bool:
        """For an ended job: go on judging it as if it ran. True once its outcome is logged."""
        now = self._context.clock.now()
        if self._ended is None:
            self.check_scheduler.take_receipt(job, self.judge.read_files().seal)
        self.job, self._need, self._ended = job, None, self._ended or now
        if not runner.ended_by_worker(job):
            return self.close()
        watch_state = self.judge.watch_state if self._reviewed else None
        if superseded or runner.took_new_work(job, observation, watch_state, self._settings.timing):
            return self.close(cut_short=True)
        dry_run = dry_run_submit(self._context)
        as_if = self.check_scheduler.collect(self._reviewed or replace(job, status="running"), dry_run)
        assessment = self.judge.assess(as_if, observation, self.judge.read_files(), None, dry_run)
        self._reviewed = assessment.job
        # The environment of its checks went with the job.
        if not (job.proof.declared and to_verify(job.require)):
            self.check_scheduler.start_or_abandon_round(assessment, to_complete=False)
        self._log_if_possible(job, assessment)
        over = runner.review_is_over(assessment.evidence, assessment.verdict, now.since(self._ended))
        return self.close() if over else False

    def close(self, cut_short: bool = False) -> bool:
        self.check_scheduler.abandon()
        if last := self.judge.last:
            with storage("write", self._context.root.shadow.path):
                self._shadow.close(self.job, last.evidence, last.verdict, cut_short)
        return True


def _has_lapsed_unrecorded(job: Job, after_approval: Assessment) -> bool:
    return job.active and not job.was_approved and not after_approval.verdict.approved

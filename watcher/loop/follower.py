"""Acting on one attempt's verdicts: log them, commit, meet the deadline, and call a person."""

from msgspec.structs import replace

from policy import attention, deadlines
from policy.instants import Instant
from policy.jobs import Facts, Job, Need, Void
from policy.reports import Problem
from policy.requests import Request
from policy.sightings import Sighting
from shadow import runner
from watcher.context import Context
from watcher.errors import StorageError
from watcher.files import LockBusy, storage
from watcher.judging import presence
from watcher.judging.assessment import Assessment, commit_request, imagining, recording
from watcher.loop.assessor import Assessor
from watcher.loop.settings import EVENTS_PER_TICK, Settings
from watcher.operations.jobs import stopping
from watcher.registry.state import JobState
from watcher.text import brief_duration


class Follower:
    def __init__(self, context: Context, settings: Settings, shadow: runner.Runner, job: Job) -> None:
        self._context, self._settings, self._shadow = context, settings, shadow
        self.job = job
        self.assessor = Assessor(context.clock, settings, job.binding.work_dir)
        self._need: Need | None = None
        self._inherited_need = job.needs_person is not None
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
        self.job = job
        if spool_problem is None and self.assessor.still_at_work(job, sighting):
            return
        assessment = self.assessor.assess(job, sighting, spool_problem, recording(self._context))
        self.job = assessment.job
        if assessment.raced or not self.job.active:
            return
        failure = self._consider(assessment)
        if assessment.verdict.approved and self._settings.commits:
            if failure and self.job.active:
                self._call_person(assessment, attention.cannot_commit(job.job_id, failure))
            return
        unstopped = self._meet_deadline(assessment, sighting, spool_problem) if self._settings.infers else None
        if self.job.active:
            self._call_person(assessment, unstopped)

    def commit(self) -> None:
        """The approval is on disk. Observe and hash once more, then ask the engine."""
        context = self._context
        job, problem = self._settings.drain(context, context.engine.store.read(self.job.job_id), EVENTS_PER_TICK)
        if job.version != self.job.version:
            return
        assessment = self.assessor.assess(job, presence.look(context, job), problem, recording(context), afresh=True)
        job, problem = self._settings.drain(context, assessment.job, EVENTS_PER_TICK)
        self.job = job
        if assessment.verdict.approved and not assessment.raced and problem is None:
            self.job = context.engine.submit(job.job_id, commit_request(assessment, "watcher")).job

    def review(self, job: Job, sighting: Sighting, superseded: bool) -> bool:
        """For an ended job: go on judging it as if it ran. True once its outcome is logged."""
        now = self._context.clock.now()
        self.job, self._need, self._ended = job, None, self._ended or now
        if not runner.ended_by_worker(job):
            return self.close()
        if superseded or self._took_new_work(sighting):
            return self.close(cut_short=True)
        as_if = self._reviewed or replace(job, status="running")
        assessment = self.assessor.assess(as_if, sighting, None, imagining(self._context))
        self._reviewed = assessment.job
        self._consider(assessment)
        over = runner.review_is_over(assessment.evidence, assessment.verdict, now.since(self._ended))
        return self.close() if over else False

    def close(self, cut_short: bool = False) -> bool:
        self.assessor.abandon_checks()
        if last := self.assessor.last:
            with storage("write", self._context.root.shadow.path):
                self._shadow.close(self.job, last.evidence, last.verdict, cut_short)
        return True

    def _took_new_work(self, sighting: Sighting) -> bool:
        if any(entry.kind == "prompt" and entry.at > self.job.updated_at for entry in sighting.history or ()):
            return True
        vigil = self.assessor.vigil if self._reviewed else None
        return sighting.state == "working" and vigil is not None and vigil.rested(self._settings.timing)

    def _consider(self, assessment: Assessment) -> str | None:
        """Why the verdict could not be logged or committed, if so. Deadlines and notices go on without the log."""
        try:
            with storage("write", self._context.root.shadow.path):
                self._shadow.consider(self.job, assessment.evidence, assessment.verdict)
        except StorageError as error:
            self._context.tell(str(error))
            return None if isinstance(error, LockBusy) else str(error)
        return None

    def _meet_deadline(self, assessment: Assessment, sighting: Sighting, spool: Problem | None) -> Need | None:
        context, job, vigil = self._context, self.job, assessment.evidence.vigil
        assert vigil is not None
        if spool:
            # The worker's own terminal may lie in there, so no key is sent and nothing times out.
            stuck = spool.reason != "spool_behind" and deadlines.has_passed(job, vigil.last)
            return attention.unconfirmed_stop(job.job_id, spool.sentence.rstrip(".")) if stuck else None
        why_not = presence.not_stopped(context, job, sighting) if deadlines.overdue(job, vigil.last) else "not due"
        match deadlines.next_step(job, sighting, why_not is None, vigil, self._settings.timing):
            case "notice":
                assert job.deadline is not None
                left = brief_duration(job.deadline.since(vigil.last))
                self._submit("observed", facts=Facts(deadline_noticed=True), detail=f"the deadline is in {left}")
            case "interrupt":
                # Recorded first, so that a crash between the two neither unbounds the presses nor spares the seal.
                void = Void(vigil.seal, "interrupted") if vigil.seal else None
                facts = Facts(interrupts=job.facts.interrupts + 1, interrupted=vigil.last, void=void)
                if self._submit("observed", facts=facts):
                    stopping.interrupt(context, self.job, lock_seconds=context.lock_timeout_seconds)
            case "time_out":
                self.job, problem = self._settings.drain(context, job, EVENTS_PER_TICK)
                if problem is None and self.job.version == job.version:
                    cause = f"deadline_timeout: not finished within {brief_duration(job.timeout_seconds or 0)}"
                    self._submit("deadline_timeout", stopped=True, detail=cause)
            case "call_person" if sighting.reason != "unreachable":
                return attention.unconfirmed_stop(job.job_id, why_not or "")
            case "wait" if deadlines.has_passed(job, vigil.last) and not deadlines.overdue(job, vigil.last):
                return attention.overrun(assessment.evidence, assessment.verdict)
        return None

    def _call_person(self, assessment: Assessment, known: Need | None) -> None:
        evidence, vigil = assessment.evidence, assessment.evidence.vigil
        assert vigil is not None
        self._need = known or attention.need(evidence, assessment.verdict, self._settings.commits)
        # A watcher that has just started has seen too little to say that a standing need has passed.
        patience = max(attention.patience_seconds(evidence.timing), attention.UNKNOWN_PATIENCE_SECONDS)
        if self._need or vigil.state == "working" or vigil.last.since(vigil.began) > patience:
            self._inherited_need = False
        if self._need != self.job.needs_person and not self._inherited_need:
            self._submit("observed", need=self._need)

    def _submit(self, name: str, **fields: object) -> bool:
        request = replace(Request(name, "watcher", self.job.attempt_id, self.job.version), **fields)
        decision = self._context.engine.submit(self.job.job_id, request)
        if decision.outcome == "accepted":
            self.job = decision.job
        return decision.outcome == "accepted"

"""Judging one attempt, tick after tick. Its report, vigil and checks carry over from one verdict to the next."""

from msgspec.structs import replace

from policy import pacing
from policy.evidence import Evidence
from policy.jobs import Job
from policy.reports import Problem
from policy.sightings import Sighting
from policy.verdicts import Verdict
from policy.vigil import Vigil
from watcher.checks.checker import Checker
from watcher.clock import Clock
from watcher.judging.assessment import Assessment, Submit, assess, with_spool_problem
from watcher.loop.settings import Settings
from watcher.reports.stabiliser import Stabiliser


class Assessor:
    def __init__(self, clock: Clock, settings: Settings, work_dir: str) -> None:
        self._clock, self._settings = clock, settings
        self._stabiliser = Stabiliser(work_dir)
        self._checker = Checker(settings.start_check, settings.check_timeout_seconds)
        self._sighting: Sighting | None = None
        self.last: Assessment | None = None

    @property
    def vigil(self) -> Vigil | None:
        return self.last.evidence.vigil if self.last else None

    def assess(
        self, job: Job, sighting: Sighting, spool_problem: Problem | None, submit: Submit, afresh: bool = False
    ) -> Assessment:
        settings = self._settings
        files = with_spool_problem(self._stabiliser.read(afresh), spool_problem)
        now = self._clock.now()
        assessment = assess(job, sighting, files, self.vigil, settings.timing, now, submit, settings.judge)
        evidence = self._with_checks(assessment.evidence, assessment.verdict)
        if evidence is not assessment.evidence:
            assessment = replace(assessment, evidence=evidence, verdict=settings.judge(evidence))
        self.last, self._sighting = assessment, sighting
        return assessment

    def has_nothing_new(self, job: Job, sighting: Sighting) -> bool:
        last = self.last
        if last is None or last.job != job or sighting != self._sighting:
            return False
        files = last.evidence.files
        return pacing.is_plainly_at_work(job, sighting, files, self._clock.now()) and self._stabiliser.read() == files

    def abandon_checks(self) -> None:
        self._checker.lapse()

    def _with_checks(self, evidence: Evidence, verdict: Verdict) -> Evidence:
        assert evidence.vigil is not None
        if pacing.checks_may_run(verdict):
            checks = self._checker.poll(evidence)
        else:
            self._checker.lapse()
            checks = ()
        if checks == evidence.vigil.checks:
            return evidence
        return replace(evidence, vigil=replace(evidence.vigil, checks=checks))

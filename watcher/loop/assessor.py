"""Judging one attempt, tick after tick. Its report and vigil carry over from one verdict to the next."""

from policy import pacing
from policy.jobs import Job
from policy.reports import Problem, ReportFiles
from policy.sightings import Sighting
from policy.vigil import Vigil
from watcher.clock import Clock
from watcher.judging.assessment import Assessment, Submit, assess, with_spool_problem
from watcher.loop.settings import Settings
from watcher.reports.stabiliser import Stabiliser


class Assessor:
    def __init__(self, clock: Clock, settings: Settings, work_dir: str) -> None:
        self._clock, self._settings = clock, settings
        self._stabiliser = Stabiliser(work_dir)
        self._sighting: Sighting | None = None
        self.last: Assessment | None = None

    @property
    def vigil(self) -> Vigil | None:
        return self.last.evidence.vigil if self.last else None

    def read_files(self, afresh: bool = False) -> ReportFiles:
        return self._stabiliser.read(afresh)

    def assess(
        self, job: Job, sighting: Sighting, files: ReportFiles, spool_problem: Problem | None, submit: Submit
    ) -> Assessment:
        settings, files, now = self._settings, with_spool_problem(files, spool_problem), self._clock.now()
        self.last = assess(job, sighting, files, self.vigil, settings.timing, now, submit, settings.judge)
        self._sighting = sighting
        return self.last

    def has_nothing_new(self, job: Job, sighting: Sighting, files: ReportFiles) -> bool:
        last = self.last
        if last is None or (last.job, self._sighting, last.evidence.files) != (job, sighting, files):
            return False
        return pacing.is_plainly_at_work(job, sighting, files, self._clock.now())

"""Judging one attempt, tick after tick. Its report and watch state carry over from one verdict to the next."""

from policy.gate import pacing
from policy.gate.watch_state import WatchState
from policy.jobs.record import Job
from policy.jobs.reports import Problem, ReportFiles
from policy.panes.observations import Observation
from watcher.clock import Clock
from watcher.judging.assessment import Assessment, Submit, assess, with_spool_problem
from watcher.loop.runtime.settings import Settings
from watcher.reports.stabiliser import Stabiliser


class JobJudge:
    def __init__(self, clock: Clock, settings: Settings, work_dir: str) -> None:
        self._clock, self._settings = clock, settings
        self._stabiliser = Stabiliser(work_dir)
        self._observation: Observation | None = None
        self.last: Assessment | None = None

    @property
    def watch_state(self) -> WatchState | None:
        return self.last.evidence.watch_state if self.last else None

    def read_files(self, afresh: bool = False) -> ReportFiles:
        return self._stabiliser.read(afresh)

    def assess(
        self, job: Job, observation: Observation, files: ReportFiles, spool_problem: Problem | None, submit: Submit
    ) -> Assessment:
        settings, files, now = self._settings, with_spool_problem(files, spool_problem), self._clock.now()
        self.last = assess(job, observation, files, self.watch_state, settings.timing, now, submit, settings.judge)
        self._observation = observation
        return self.last

    def has_nothing_new(self, job: Job, observation: Observation, files: ReportFiles) -> bool:
        last = self.last
        if last is None or (last.job, self._observation, last.evidence.files) != (job, observation, files):
            return False
        return pacing.is_plainly_at_work(job, observation, files, self._clock.now())

"""The note that an agent has come to rest, which is put off when many do so at once, and never dropped."""

from msgspec.structs import replace

from policy.jobs.record import Facts, Job
from policy.jobs.reports import ReportFiles
from policy.jobs.requests import Decision, Request
from policy.panes.observations import Observation
from watcher.context import Context
from watcher.judging.assessment import Submit, observed_request
from watcher.loop.runtime.write_budget import WriteBudget


class DeferredWrites:
    def __init__(self, context: Context, write_budget: WriteBudget) -> None:
        self._context, self._write_budget = context, write_budget
        self._deferred: tuple[Facts, Observation, ReportFiles] | None = None

    def flush(self, job: Job, observation: Observation, files: ReportFiles) -> Job:
        """At the latest when anything has changed, since the rest could then not be seen again."""
        if self._deferred and (self._deferred[1:] != (observation, files) or self._write_budget.grants()):
            decision = self._context.engine.submit(job.job_id, observed_request(job, facts=self._deferred[0]))
            self._deferred = self._deferred if decision.outcome == "lost" else None
            return decision.job if decision.outcome == "accepted" else job
        return job

    def submit_or_defer(self, observation: Observation, files: ReportFiles) -> Submit:
        """What is put off counts as a lost swap, so the sample is kept, and nothing is done on its verdict."""

        def submit(job: Job, request: Request) -> Decision:
            rest = _only_a_rest(job, request) if observation.state == "idle" else None
            if rest and not self._write_budget.grants():
                self._deferred = self._deferred or (rest, observation, files)
                return Decision("lost", job)
            return self._context.engine.submit(job.job_id, request)

        return submit


def _only_a_rest(job: Job, request: Request) -> Facts | None:
    known, facts = job.facts, request.facts if request.name == "observed" else None
    if facts is None or replace(facts, settled=known.settled, rested=known.rested) != known:
        return None
    return Facts(settled=facts.settled, rested=facts.rested, follow_ups=facts.follow_ups)

"""Applying the remedy for an attempt's hold: wait, nudge off the loop, or say that a person is needed."""

from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from policy import remedies
from policy.instants import Instant
from policy.jobs import Facts, Job, Need
from policy.remedies import Call, Nudge, Remedy, WaitUntil
from policy.sightings import Sighting
from watcher.context import Context
from watcher.errors import Unreachable
from watcher.judging.assessment import Assessment, observation, submit_if_current
from watcher.loop.errands import Errand, Rebuffs, errand_context
from watcher.loop.settings import Settings
from watcher.operations.jobs.nudging import nudge


class Mender:
    def __init__(self, context: Context, settings: Settings) -> None:
        self._context, self._settings = context, settings
        self._errand: Errand | None = None
        self._remedy: Remedy | None = None
        """It stands while its nudge is being typed."""
        self._refused: Rebuffs | None = None

    def step(self, assessment: Assessment, sighting: Sighting) -> tuple[Job, Remedy | None]:
        """With no remedy, the job is held as one without `--mend` is."""
        job, evidence, now = self._with_typing_noted(assessment, sighting), assessment.evidence, assessment.evidence.now
        if self._errand and not self._errand.done():
            return job, self._remedy
        if self._errand:
            # The record and the sighting may both be from before it ended.
            self._collect(self._errand, now)
            return job, self._remedy
        remedy = remedies.mend(job, sighting, evidence, assessment.verdict)
        if (pause := remedies.pause(job, sighting, remedy, now)) != job.pause:
            job = submit_if_current(self._context, job, observation(job, pause=pause))
        if lost := remedies.undelivered(job):
            if remedies.has_arrived(job, lost, sighting):
                job = submit_if_current(self._context, job, observation(job, mend=replace(lost, delivered=True)))
                return job, WaitUntil(lost.kind, now.wall, "A nudge has just arrived.")
            if remedy:
                return job, Call(remedies.lost_nudge(job, f"{self._refused.why}." if self._refused else None))
        if not isinstance(remedy, Nudge):
            self._refused = None
            return job, remedy
        need = self._nudge(job, sighting, remedy, now)
        self._remedy = Call(need) if need else remedy
        return job, self._remedy

    def _with_typing_noted(self, assessment: Assessment, sighting: Sighting) -> Job:
        job, binding = assessment.job, assessment.job.binding
        with suppress(Unreachable):
            # A frozen server must not be asked on the loop.
            if not (binding.traits.records_prompts or job.facts.touched or sighting.reason == "unreachable"):
                typed_at = self._context.observer(binding.address).backend.typed_at().get(binding.pane)
                if remedies.was_typed_in(job, assessment.evidence, typed_at):
                    facts = Facts(touched=True, follow_ups=job.facts.follow_ups)
                    return submit_if_current(self._context, job, observation(job, facts=facts))
        return job

    def _collect(self, errand: Errand, now: Instant) -> None:
        self._errand, error = None, errand.exception()
        self._refused = Rebuffs.after(self._refused, error, now) if error else None

    def _nudge(self, job: Job, sighting: Sighting, remedy: Nudge, now: Instant) -> Need | None:
        refused = self._refused
        if refused is None or refused.allows_a_try(now):
            self._errand = self._settings.start_errand(
                partial(nudge, errand_context(self._context), job, sighting, remedy)
            )
        if refused and refused.needs_a_person(now):
            return remedies.pane_in_use(job.binding.pane, refused.why)
        return None

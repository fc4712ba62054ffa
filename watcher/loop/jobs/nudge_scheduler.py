"""Applying the remedy for an attempt's hold: wait, nudge off the loop, or say that a person is needed."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from policy.instants import Instant
from policy.jobs.record import Escalation, Facts, Job
from policy.panes.observations import Observation
from policy.recovery import remedies
from policy.recovery.remedies import Escalate, Nudge, Remedy, WaitUntil
from watcher.context import Context
from watcher.errors import Unreachable
from watcher.judging.assessment import Assessment, submit_if_current
from watcher.loop.runtime.background import BackgroundCall, RetryState, background_call_context
from watcher.loop.runtime.settings import Settings
from watcher.operations.jobs.send_nudge import nudge

MayGoOn = Callable[[Job, Instant], bool]
"""Whether a job whose usage limit has lifted has a place to work in."""


class NudgeScheduler:
    def __init__(self, context: Context, settings: Settings, may_go_on: MayGoOn) -> None:
        self._context, self._settings, self._may_go_on = context, settings, may_go_on
        self._background_call: BackgroundCall | None = None
        self._remedy: Remedy | None = None
        """It stands while its nudge is being typed."""
        self._refused: RetryState | None = None

    def step(self, assessment: Assessment, observation: Observation) -> tuple[Job, Remedy | None]:
        """With no remedy, the job is held as one without `--mend` is."""
        job, evidence = self._with_typing_noted(assessment, observation), assessment.evidence
        now = evidence.now
        if call := self._background_call:
            if call.done():
                error = call.exception()
                self._background_call = None
                self._refused = RetryState.after(self._refused, error, now) if error else None
            # The record and the observation may both be from before it ended.
            return job, self._remedy
        remedy = remedies.choose_remedy(job, observation, evidence, assessment.verdict)
        if (pause := remedies.pause(job, observation, remedy, now)) != job.pause:
            job = submit_if_current(self._context, job, pause=pause)
        if lost := remedies.undelivered(job):
            if remedies.has_arrived(job, lost, observation):
                job = submit_if_current(self._context, job, nudge=replace(lost, delivered=True))
                return job, WaitUntil(lost.kind, now.wall, "A nudge has just arrived.")
            if remedy:
                return job, Escalate(remedies.lost_nudge(job, f"{self._refused.why}." if self._refused else None))
        if isinstance(remedy, Nudge) and remedy.kind == "usage_limit" and not self._may_go_on(job, now):
            remedy = WaitUntil(
                "usage_limit", now.wall, "Its usage limit has lifted. It is nudged once --parallel allows it."
            )
        if not isinstance(remedy, Nudge):
            self._refused = None
            return job, remedy
        need = self._nudge(job, observation, remedy, now)
        self._remedy = Escalate(need) if need else remedy
        return job, self._remedy

    def _with_typing_noted(self, assessment: Assessment, observation: Observation) -> Job:
        job, binding = assessment.job, assessment.job.binding
        with suppress(Unreachable):
            # A frozen server must not be asked on the loop.
            if not (binding.capabilities.records_prompts or job.facts.touched or observation.reason == "unreachable"):
                typed_at = self._context.observer(binding.address).backend.typed_at().get(binding.pane)
                if remedies.was_typed_in(job, assessment.evidence, typed_at):
                    facts = Facts(touched=True, follow_ups=job.facts.follow_ups)
                    return submit_if_current(self._context, job, facts=facts)
        return job

    def _nudge(self, job: Job, observation: Observation, remedy: Nudge, now: Instant) -> Escalation | None:
        refused = self._refused
        if refused is None or refused.allows_a_try(now):
            self._background_call = self._settings.start_background_call(
                partial(nudge, background_call_context(self._context), job, observation, remedy)
            )
        if refused and refused.needs_a_person(now):
            return remedies.pane_in_use(job.binding.pane, refused.why)
        return None

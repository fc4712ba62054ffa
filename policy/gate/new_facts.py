"""What one observation teaches about an attempt: its ack, anchor, session, voided seal and blockers.

A seal says "I am done". Whatever reopens the question afterwards (a new prompt, a denial, an error, an interrupt)
*voids* it. The files stay as they are; the record notes that this one seal no longer counts, and sealing again makes
another that does. What came after the seal is read from the agent's record. With no record, it is inferred from work
that follows a rest. What we type ourselves is noted before the keys go.

The record's entries and the seal are dated by the wall clock, which can be set back. An entry dated in the future gives
such a step away, and across it we trust the order of the entries, not their times.
"""

from msgspec.structs import replace

from policy.gate import deadlines
from policy.gate.evidence import agent_has_left, in_bound_session
from policy.gate.watch_state import Timing, WatchState, advance
from policy.instants import Instant
from policy.jobs import blockers, reports
from policy.jobs.record import Facts, Job, SealInvalidation, merge_facts
from policy.jobs.reports import ReportFiles
from policy.jobs.requests import Request
from policy.panes.observations import SETBACKS, AgentEvent, Observation

_CLOCK_SLACK_SECONDS = 2.0
_RECORD_LAG_SECONDS = 15.0
_REPAINT_SECONDS = 0.5


def new_facts(
    job: Job, observation: Observation, files: ReportFiles, before: WatchState | None, timing: Timing, now: Instant
) -> Facts:
    """The attempt's facts with this observation added. `before` is the watch state as of the previous sample."""
    ours = in_bound_session(job, observation)
    stamped = _stamped(job, files)
    acked = stamped or (ours and _took_prompt(job, observation))
    anchored = stamped or (ours and _worked(job, observation))
    session = observation.session
    names_session = job.session.awaits_prompt and ours and session is not None and session.id is not None
    resumed = job.facts.settled and ours and deadlines.resumed_by_itself(job, observation)
    news = Facts(
        ack_at=now.wall if acked else None,
        anchor_at=now.wall if anchored else None,
        session=session if names_session and (acked or job.facts.ack_at) else None,
        void=_void(job, observation, files, before, timing, now) if ours else None,
        settled=_settled(job, observation, files, first_look=before is None, now=now),
        rested=ours and _rested(job, (before, advance(before, job, observation, files, now)), timing),
        follow_ups=job.facts.follow_ups + resumed,
        touched=bool(job.max_nudges) and ours and job.facts.rested and observation.state == "working",
    )
    return merge_facts(job.facts, news)


def _stamped(job: Job, files: ReportFiles) -> bool:
    manifest = files.manifest
    if manifest is None or manifest.session is None:
        return False
    return manifest.session == job.session.id and reports.names_attempt(manifest, job.job_id, job.attempt_id)


def _since_our_prompt(job: Job, history: tuple[AgentEvent, ...] | None) -> tuple[AgentEvent, ...] | None:
    for index, entry in enumerate(entries := history or ()):
        if entry.kind == "prompt" and job.binding.nonce in entry.nonces:
            return entries[index + 1 :]
    return None


def _took_prompt(job: Job, observation: Observation) -> bool:
    if job.binding.capabilities.records_prompts:
        whole = job.facts.pasted or job.facts.entered_at is not None
        return whole and _since_our_prompt(job, observation.history) is not None
    return job.facts.entered_at is not None and observation.is_busy


def _worked(job: Job, observation: Observation) -> bool:
    if any(entry.kind == "output" for entry in _since_our_prompt(job, observation.history) or ()):
        return True
    return job.facts.ack_at is not None and observation.state == "working"


def _after_seal(job: Job, history: tuple[AgentEvent, ...], sealed_at: float, now: Instant) -> list[AgentEvent]:
    """Entries dated in the future show that the clock was set back, and then their order says more than their times."""
    if (since_prompt := _since_our_prompt(job, history)) is not None:
        history = history[-len(since_prompt) - 1 :]
    future = now.wall + _CLOCK_SLACK_SECONDS
    step = max((index + 1 for index, entry in enumerate(history) if entry.at > future), default=0)
    if step and sealed_at > future:
        return [*(entry for entry in history[:step] if entry.at > sealed_at), *history[step:]]
    sealed_since_step = sealed_at < job.binding.dispatched.wall
    return [entry for entry in history[step if sealed_since_step else 0 :] if entry.at > sealed_at]


def _void(
    job: Job, observation: Observation, files: ReportFiles, before: WatchState | None, timing: Timing, now: Instant
) -> SealInvalidation | None:
    if files.seal is None or files.sealed_at is None or job.facts.voids(files.seal):
        return None
    for entry in _after_seal(job, observation.history or (), files.sealed_at, now):
        match entry.kind:
            case "prompt":
                return SealInvalidation(files.seal, "new_prompt")
            case "error" | "usage_limit" | "interrupted" | "denied":
                return SealInvalidation(files.seal, entry.kind)
    watched = before if before and before.seal == files.seal else None
    has_record = job.binding.capabilities.records_prompts
    # With no record to ask, work that follows a rest is taken for a person's new prompt.
    if not has_record and observation.state == "working" and watched and watched.was_idle_since_seal(timing):
        return SealInvalidation(files.seal, "new_prompt")
    if job.facts.anchor_at is None or observation.setback is None:
        return None
    if has_record:
        # Some endings leave no line. A good ending's line can trail the screen, and meanwhile `fresh_idle` holds.
        unrecorded = bool(observation.history and observation.history[-1].kind not in SETBACKS)
        rest_seconds = now.since(watched.idle.since) if watched and watched.idle else 0
        has_ended_badly = unrecorded and rest_seconds >= _RECORD_LAG_SECONDS
    else:
        has_ended_badly = observation.state == "idle"
    return SealInvalidation(files.seal, observation.setback) if has_ended_badly else None


def _rested(job: Job, watch_states: tuple[WatchState | None, ...], timing: Timing) -> bool:
    if job.binding.capabilities.records_prompts or job.facts.anchor_at is None or job.facts.settled:
        return False
    return any(
        watch_state and watch_state.turn == job.facts.follow_ups and watch_state.is_idle_now(timing)
        for watch_state in watch_states
    )


def _settled(job: Job, observation: Observation, files: ReportFiles, first_look: bool, now: Instant) -> bool:
    if files.sealed_at is None or reports.why_not_sealed(files, job.job_id, job.attempt_id):
        return False
    history = observation.history if in_bound_session(job, observation) else None
    is_reopened = job.facts.void and job.facts.void.reopened and job.facts.voids(files.seal)
    if is_reopened or (history and deadlines.resumed_by_itself(job, observation)):
        return False
    turn_ended = any(entry.kind == "finished" and entry.at >= files.sealed_at for entry in history or ())
    # With no record to ask, a turn that nobody saw begin may be a person's, after this attempt's had ended.
    anyones_turn = first_look and not job.binding.capabilities.records_prompts and deadlines.has_passed(job, now)
    return observation.state == "idle" or agent_has_left(job.binding, observation) or turn_ended or anyones_turn


def without_half_drawn_dialog(observation: Observation, before: WatchState | None, now: Instant) -> Observation:
    """What may be recorded. A half-drawn screen would make a blocker that no answer to the whole dialog clears.

    With no earlier sample there may be no later one either, so then the dialog counts.
    """
    if before is None or observation.dialog is None or not observation.dialog.may_be_half_drawn:
        return observation
    has_lasted = now.since(before.half_drawn_since or now) >= _REPAINT_SECONDS
    return observation if has_lasted else replace(observation, dialog=None)


def next_request(job: Job, facts: Facts, observation: Observation, now: Instant) -> Request | None:
    """The next thing that the record does not know yet. Ask again with the changed job until there is none."""
    request = Request("observed", "watcher", job.attempt_id, job.version, facts=facts)
    if job.status == "pending" and facts.ack_at is not None:
        return replace(request, name="started")
    if merge_facts(job.facts, facts) != job.facts:
        return request
    if job.status != "running" or not in_bound_session(job, observation):
        return None
    # A decision from before the clock was set back would seem to follow every dialog since.
    past = tuple(entry for entry in observation.history or () if entry.at <= now.wall + _CLOCK_SLACK_SECONDS)
    if decided := blockers.decided_in_record(job.blockers, past, observation.dialog):
        return replace(request, name="unblock", answer=blockers.Answer("agent_record", decided[0].dialog))
    if (dialog := observation.question) and not blockers.is_known(job.blockers, dialog):
        return replace(request, name="permission_required", dialog=dialog, seen_at=now.wall)
    return None

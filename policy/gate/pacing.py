"""When the watcher must judge an attempt again. Waiting longer can delay a verdict, never change it."""

from policy.gate import deadlines
from policy.gate.evidence import Evidence
from policy.instants import Instant
from policy.jobs.record import Job
from policy.jobs.reports import ReportFiles
from policy.jobs.verdicts import Verdict
from policy.panes.observations import Observation

TICK_SECONDS = 1.0
QUICK_TICK_SECONDS = 0.2
_QUICK_AFTER_SEAL_SECONDS = 20.0


def is_plainly_at_work(job: Job, observation: Observation, files: ReportFiles, now: Instant) -> bool:
    """Most of a job's life. While all of this stays exactly as it was last judged, so does that hold."""
    if observation.state != "working" or job.facts.anchor_at is None or job.needs_person or job.blocked_reason:
        return False
    # A job that may be nudged is watched for a person's typing and for a limit.
    if job.max_nudges and (
        not job.binding.capabilities.records_prompts or observation.resets_at or job.pause.since or job.nudges
    ):
        return False
    return files == ReportFiles() and not deadlines.has_passed(job, now.after(deadlines.MAX_NOTICE_SECONDS))


def seconds_to_next_look(evidence: Evidence, verdict: Verdict) -> float:
    """Sooner than usual when the attempt is about to pass."""
    watch_state, reasons = evidence.watch_state, verdict.hold_reasons - {"check_waiting", "check_running"}
    if watch_state is None or not reasons or not reasons <= {"report_settling", "idle_too_short", "working"}:
        return TICK_SECONDS
    settles_in = evidence.timing.quiet_seconds - evidence.now.since(watch_state.report_since)
    if reasons == {"report_settling"}:
        return min(settles_in, TICK_SECONDS)
    if watch_state.idle and (reasons == {"idle_too_short"} or "check_waiting" in verdict.reasons):
        return min(evidence.timing.idle_seconds - evidence.now.since(watch_state.idle.since), QUICK_TICK_SECONDS)
    # The idle samples can be gathered at leisure while the quiet window has long to run.
    soon = -_QUICK_AFTER_SEAL_SECONDS < settles_in < 3 * TICK_SECONDS
    return QUICK_TICK_SECONDS if soon else TICK_SECONDS

"""Takes every verdict, and logs its changes and each attempt's outcome."""

from policy.gate.evidence import Evidence, agent_has_left
from policy.gate.watch_state import Timing, WatchState
from policy.jobs.record import Job
from policy.jobs.verdicts import Verdict
from policy.panes.observations import Observation
from policy.recovery.escalation import patience_seconds
from shadow.log import ShadowLog

MAX_REVIEW_SECONDS = 600.0


class Runner:
    def __init__(self, log: ShadowLog) -> None:
        self._log = log
        self._logged: dict[str, tuple[object, ...]] = {}

    def record(self, job: Job, evidence: Evidence, verdict: Verdict, completes: bool) -> None:
        """An approval is on disk when this returns. Raises OSError, and then nothing may be completed."""
        # A new seal is a new candidate, which needs its own line before it may be completed.
        key = (job.attempt_id, job.status, verdict.reasons, evidence.files.seal if verdict.approved else None)
        if self._logged.get(job.job_id) != key:
            self._log.write("verdict", job, evidence, verdict, mode="commit" if completes else "shadow")
            self._logged[job.job_id] = key

    def close(self, job: Job, evidence: Evidence, verdict: Verdict, cut_short: bool = False) -> None:
        """`cut_short`: the pane took new work before the gate could have approved, so a hold proves nothing."""
        agreed = None
        if ended_by_worker(job) and not (cut_short and not verdict.approved):
            agreed = verdict.approved == (job.status == "completed")
        self._logged.pop(job.job_id, None)
        self._log.write("outcome", job, evidence, verdict, agreed=agreed, cut_short=cut_short)


def ended_by_worker(job: Job) -> bool:
    return job.ended_by == "worker"


def took_new_work(job: Job, observation: Observation, watch_state: WatchState | None, timing: Timing) -> bool:
    """Since this job ended. `watch_state` is of the review so far."""
    if any(entry.kind == "prompt" and entry.at > job.updated_at for entry in observation.history or ()):
        return True
    return observation.state == "working" and watch_state is not None and watch_state.is_idle_now(timing)


def review_is_over(evidence: Evidence, verdict: Verdict, ended_seconds: float) -> bool:
    """A worker's terminal usually comes before its pane is idle, so the gate goes on judging for a while."""
    if verdict.approved or ended_seconds > MAX_REVIEW_SECONDS:
        return True
    observation, watch_state = evidence.observation, evidence.watch_state
    if agent_has_left(evidence.binding, observation):
        return True
    if watch_state is None or watch_state.idle is None or "check_running" in verdict.reasons:
        return False
    timing = evidence.timing
    return (
        min(ended_seconds, evidence.now.since(watch_state.idle.since)) > patience_seconds(timing) + timing.idle_seconds
    )

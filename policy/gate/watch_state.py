"""What only continuous watching can know of an attempt. It lives in the watcher, and restarts from zero."""

from typing import Final, Literal

from msgspec import Struct

from policy.instants import Instant
from policy.jobs.check_records import FailureCause, is_the_operators
from policy.jobs.record import Job
from policy.jobs.reports import ReportFiles
from policy.panes.observations import Observation, PaneState

MAX_GAP_SECONDS = 5.0
"""Samples further apart than this, on either clock, say nothing of the time between them."""
MIN_IDLE_SAMPLES = 3
UNREADABLE: Final = "untold"
"""The state of checks whose work tree or environment cannot be read, as the shadow log spells it."""


class Timing(Struct, frozen=True):
    quiet_seconds: float = 15.0
    idle_seconds: float = 1.0
    retry_seconds: float = 30.0
    """Before the first nudge after a passing API error."""


class CheckStatus(Struct, frozen=True):
    require: str
    state: Literal["running", "passed", "failed", "excused", "unsettled", "untold", "unfinished"]
    """`unsettled`: the work tree keeps changing under the checks. `untold`: see `UNREADABLE`.

    `unfinished`: git work is half done there, which holds a job whatever it requires.
    """
    output: str = ""
    """Why it did not pass, or a remark on a pass."""
    exit_code: int | None = None
    log: str | None = None
    cause: FailureCause | None = None
    failed_tests: tuple[str, ...] = ()
    """The first few."""

    @property
    def cannot_run(self) -> bool:
        return is_the_operators(self.exit_code, self.cause)


class IdleStreak(Struct, frozen=True):
    since: Instant
    samples: int
    """Counted only up to the number that the gate asks for."""
    after: str
    """The anchor, seal, process and latest record that these samples follow. A change of any restarts the streak."""


class WatchState(Struct, frozen=True, kw_only=True, omit_defaults=True):
    attempt_id: int
    began: Instant
    last: Instant
    state: PaneState
    state_since: Instant
    report: str | None
    report_since: Instant
    seal: str | None
    idle: IdleStreak | None = None
    longest_rest_seconds: float | None = None
    """The longest full idle streak since the seal and the latest dialog. Losing sight of the pane does not undo it."""
    checks: tuple[CheckStatus, ...] = ()
    turn: int | None = None
    """`Facts.follow_ups` as of the last sample. None before the anchor, when a rest is the one before our prompt."""
    half_drawn_since: Instant | None = None
    """Since when each sample has had a dialog that may be half drawn."""

    def was_idle_since_seal(self, timing: Timing) -> bool:
        return self.longest_rest_seconds is not None and self.longest_rest_seconds >= timing.idle_seconds

    def is_idle_now(self, timing: Timing) -> bool:
        idle = self.idle
        return bool(idle and idle.samples >= MIN_IDLE_SAMPLES and self.last.since(idle.since) >= timing.idle_seconds)


def advance(
    watch_state: WatchState | None, job: Job, observation: Observation, files: ReportFiles, now: Instant
) -> WatchState:
    """Add one sample."""
    if watch_state is None or watch_state.attempt_id != job.attempt_id:
        watch_state = WatchState(
            attempt_id=job.attempt_id,
            began=now,
            last=now,
            state=observation.state,
            state_since=now,
            report=files.fingerprint,
            report_since=now,
            seal=files.seal,
        )
    same_report = watch_state.report == files.fingerprint and not files.has_draft
    idle = _advance_idle(watch_state, job, observation, files, now)
    undisturbed = (
        same_report and idle is not None and watch_state.idle is not None and idle.since == watch_state.idle.since
    )
    # Work that follows a dialog is the answer's doing, and no sign of a new prompt.
    longest_rest = (
        watch_state.longest_rest_seconds if watch_state.seal == files.seal and not observation.question else None
    )
    if idle and idle.samples >= MIN_IDLE_SAMPLES and files.seal:
        longest_rest = max(longest_rest or 0, now.since(idle.since))
    half_drawn = observation.dialog is not None and observation.dialog.may_be_half_drawn
    return WatchState(
        attempt_id=job.attempt_id,
        began=watch_state.began,
        last=now,
        state=observation.state,
        state_since=watch_state.state_since if watch_state.state == observation.state else now,
        report=files.fingerprint,
        report_since=watch_state.report_since if same_report else now,
        seal=files.seal,
        idle=idle,
        longest_rest_seconds=longest_rest,
        checks=watch_state.checks if undisturbed else (),
        turn=None if job.facts.anchor_at is None else job.facts.follow_ups,
        half_drawn_since=(watch_state.half_drawn_since or now) if half_drawn else None,
    )


def _advance_idle(
    watch_state: WatchState, job: Job, observation: Observation, files: ReportFiles, now: Instant
) -> IdleStreak | None:
    if observation.state != "idle":
        return None
    agent = observation.generation.agent.pid if observation.generation else None
    latest = observation.last_event and observation.last_event.at
    after = f"{job.facts.anchor_at}/{job.facts.follow_ups}/{files.seal}/{agent}/{latest}/{len(observation.background)}"
    gap = max(now.since(watch_state.last), now.wall - watch_state.last.wall)
    if watch_state.idle is None or watch_state.idle.after != after or gap > MAX_GAP_SECONDS:
        return IdleStreak(now, 1, after)
    return IdleStreak(watch_state.idle.since, min(watch_state.idle.samples + 1, MIN_IDLE_SAMPLES), after)

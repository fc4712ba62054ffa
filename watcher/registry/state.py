"""What the watcher knows and publishes for other commands. Disposable: it restarts from zero."""

from contextlib import suppress

import msgspec
from msgspec import Struct, field

from policy.gate.watch_state import Timing, WatchState
from policy.instants import Instant
from policy.jobs.options import is_completed_by_watcher
from policy.jobs.record import FORMAT, Escalation, Job
from policy.jobs.verdicts import Verdict
from policy.panes.last_turn import LastTurn
from policy.panes.observations import Dialog, PaneState
from policy.queue.scheduling import QueueState
from watcher.files import is_locked, write_whole
from watcher.registry.formats import read_if_sound
from watcher.registry.root import Root

FRESH_SECONDS = 10.0


class PaneRow(Struct, frozen=True, kw_only=True):
    pane: str
    location: str
    agent: str | None
    state: PaneState
    background: bool
    job_id: str | None
    dialog: Dialog | None
    reason: str
    detail: str | None = None
    session: str | None = None
    since: float | None = None
    """Wall time at which the watcher first saw this state."""
    generation: str | None = None
    """Names the agent's process, for an action that must reach no other."""
    resets_at: float | None = None
    """When a usage limit lifts: one that ended its turn, or one that it is waiting out by itself."""
    window: str | None = None
    cwd: str | None = None
    branch: str | None = None
    turn: LastTurn | None = None
    """None while a turn is under way, and before the first."""
    note: str | None = None
    """One line for a person. It is screen text, and only `listing.with_note` fills it in."""

    @property
    def unread(self) -> bool:
        return self.turn is not None and self.turn.unread

    @property
    def began(self) -> float | None:
        """When this state did. An agent's record can tell of a rest that began before any watcher."""
        return self.turn.ended_at if self.turn and self.state == "idle" else self.since


class JobState(Struct, frozen=True):
    attempt_id: int
    watch_state: WatchState = field(name="vigil")
    verdict: Verdict
    need: Escalation | None


class Snapshot(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    pid: int
    written: Instant
    completes_all: bool = field(name="commits")
    """It runs with `--commit`."""
    timing: Timing
    address: str
    trouble: str | None
    """Why the multiplexer cannot be seen, if it cannot."""
    panes: tuple[PaneRow, ...]
    jobs: dict[str, JobState]
    infers: bool = True
    queue: QueueState | None = None
    """None while no task has been added."""
    version: str = "0.1.0"
    gap_seconds: float = 0.0
    """The shortest of the last few times from one tick to the next."""
    errors: int = 0
    """With `exits`: how many nobody has opened."""
    exits: int = 0

    @property
    def needy_job_ids(self) -> set[str]:
        return {job_id for job_id, state in self.jobs.items() if state.need}

    def completes(self, job: Job) -> bool:
        return is_completed_by_watcher(job.unattended, self.completes_all, self.infers)


def publish(root: Root, snapshot: Snapshot) -> None:
    write_whole(root.state / "watcher.json", msgspec.json.encode(snapshot), durable=False)


def withdraw(root: Root) -> None:
    with suppress(OSError):
        (root.state / "watcher.json").unlink()


def watcher_runs(root: Root) -> bool:
    return is_locked(root.watcher_lock)


def read_snapshot(root: Root, now: Instant) -> Snapshot | None:
    """None unless a running watcher wrote it lately."""
    snapshot = last_snapshot(root)
    return snapshot if snapshot and abs(now.since(snapshot.written)) <= FRESH_SECONDS else None


def last_snapshot(root: Root) -> Snapshot | None:
    """Of the watcher that runs, however old."""
    snapshot = read_if_sound(root.state / "watcher.json", Snapshot)
    return snapshot if snapshot and snapshot.format == FORMAT and watcher_runs(root) else None

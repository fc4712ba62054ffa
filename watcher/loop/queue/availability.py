"""How each place of the queue stands: free, busy, or in a state that only a person can end."""

import os
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from policy.gate.deadlines import is_own_turn
from policy.gate.evidence import in_bound_process
from policy.instants import Instant
from policy.jobs.record import Job
from policy.queue.places import Place, TreeKey
from policy.queue.scheduling import FREE, Availability, not_stopped
from policy.queue.tasks import Task
from policy.recovery.escalation import UNKNOWN_PATIENCE_SECONDS
from policy.recovery.remedies import IN_USE_PATIENCE_SECONDS
from watcher.context import Context
from watcher.errors import Unreachable
from watcher.git.command import find_top
from watcher.loop.runtime.server_polls import ServerPoll
from watcher.operations.in_use import why_in_use
from watcher.operations.jobs.records import last_job_in
from watcher.operations.queue.places import has_lost_its_pane


@lru_cache(maxsize=1024)
def tree_of(cwd: str) -> TreeKey:
    """Cleared whenever the queue changes, since a folder can become a work tree."""
    return TreeKey(find_top(cwd) or cwd)


def held_trees(running: Iterable[Task], jobs: Iterable[Job]) -> dict[TreeKey, Availability]:
    held = {}
    for task in running:
        assert task.place is not None
        held[task.place.key] = Availability("held" if task.need else "busy", f"is in the work tree of task {task.name}")
    for job in jobs:
        why = f"is in the work tree of job {job.job_id}{', which needs you' * bool(job.needs_person)}"
        tree = TreeKey(job.proof.start.top) if job.proof.start else tree_of(job.binding.cwd)
        held[tree] = Availability("held" if job.needs_person else "busy", why)
    return held


def unstopped_trees(
    context: Context, trees: Collection[TreeKey], polls: Mapping[str, ServerPoll]
) -> dict[TreeKey, Availability]:
    """Those in which an agent is still in the turn of a job that was cancelled, or that it gave up."""
    held = {}
    for address, poll in polls.items() if trees else ():
        for pane, view in poll.items() if isinstance(poll, dict) else ():
            seen = view.observation
            if view.agent and seen.is_busy and (tree := tree_of(view.agent.first_folder)) in trees:
                job = last_job_in(context, address, pane)
                if job and job.status != "completed" and in_bound_process(job.binding, seen) and is_own_turn(job, seen):
                    why = not_stopped(job.job_id, f"the agent's state is {seen.state}")
                    held[tree] = Availability("stuck" if seen.question else "busy", why)
    return held


class AvailabilityTracker:
    def __init__(self, context: Context, idle_seconds: float) -> None:
        self._context, self._idle_seconds = context, idle_seconds
        self._since: dict[Place, tuple[str, Instant]] = {}
        self._last_tick: dict[Place, tuple[str, Instant]] = {}

    def begin_tick(self) -> None:
        """A state has lasted only if each tick has seen it."""
        self._last_tick, self._since = self._since, {}

    def availability(
        self, place: Place, polls: Mapping[str, ServerPoll], held: Availability | None, now: Instant
    ) -> Availability:
        """`held` is what holds its work tree. For a pane that is otherwise free, this asks the multiplexer again."""
        if has_lost_its_pane(self._context, place) or not (place.pane or os.path.isdir(place.cwd)):
            return Availability("gone", "is gone")
        if held:
            return held
        kind, why, patience_seconds = self._trouble(place, polls.get(place.address))
        last = self._last_tick.get(place)
        self._since[place] = last if last and last[0] == kind else (kind, now)
        lasted = now.since(self._since[place][1])
        if kind == "idle":
            # One idle frame may be the blink between two steps of a turn.
            is_free = not place.pane or lasted >= self._idle_seconds
            return FREE if is_free else Availability("busy", "has only just become idle")
        return Availability("stuck" if lasted >= patience_seconds else "busy", why)

    def _trouble(self, place: Place, poll: ServerPoll | None) -> tuple[str, str, float]:
        """Its kind, a few words, and how long it may last."""
        if not isinstance(poll, dict):
            return "unseen", "is on a multiplexer that does not answer", UNKNOWN_PATIENCE_SECONDS
        if place.pane is None:
            return "idle", "", 0
        view = poll.get(place.pane)
        if view is None or view.agent is None:
            return "empty", "has no agent", UNKNOWN_PATIENCE_SECONDS
        if tree_of(view.agent.first_folder) != place.key:
            return "moved", f"has an agent that works outside {place.top}", 0
        match view.observation.state:
            case "working":
                return "working", "is working", float("inf")
            case "blocked":
                return "blocked", "shows a dialog", 0 if view.observation.question else IN_USE_PATIENCE_SECONDS
            case "idle":
                why = self._why_in_use(place)
                return ("in use", f"is in use: {why}", IN_USE_PATIENCE_SECONDS) if why else ("idle", "", 0)
        return "unknown", "is in an unknown state", UNKNOWN_PATIENCE_SECONDS

    def _why_in_use(self, place: Place) -> str | None:
        try:
            view = self._context.observer(place.address).look(place.pane or "")
            return why_in_use(self._context, place.address, view) if view else "it has just closed"
        except Unreachable:
            return "it cannot be seen"

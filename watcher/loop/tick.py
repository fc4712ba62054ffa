"""One tick of the watcher: drain, observe, decide, act."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice, pairwise

from policy.gate import pacing
from policy.instants import Instant
from policy.jobs.record import Job
from policy.jobs.reports import Problem
from policy.reasons import SpoolHold
from shadow.log import ShadowLog
from shadow.runner import Runner, ended_by_worker
from watcher.agents.tracker import View
from watcher.context import Context
from watcher.errors import NoServer, StorageError, Unreachable
from watcher.files import LockBusy
from watcher.judging import liveness
from watcher.loop.jobs.monitor import JobMonitor
from watcher.loop.panes.table import PaneTable
from watcher.loop.queue.scheduler import QueueScheduler
from watcher.loop.runtime.server_polls import ServerPoll, ServerPoller
from watcher.loop.runtime.settings import EVENTS_PER_TICK, Settings
from watcher.loop.runtime.write_budget import WriteBudget
from watcher.messaging.outbox import Publisher
from watcher.operations.panes.listing import jobs_by_pane
from watcher.registry import state
from watcher.registry.store import NoSuchJob
from watcher.version import VERSION

_REPAIRS_PER_TICK = 2
_TICKS_TIMED = 3


class Watcher:
    def __init__(
        self, context: Context, settings: Settings, publisher: Publisher, fault: Callable[[str, Exception], None]
    ):
        """`fault` hears of whatever went wrong with one job or one step. The others go on."""
        self._context, self._settings, self._publisher, self._fault = context, settings, publisher, fault
        self._shadow = Runner(ShadowLog(context.root.shadow))
        self._pane_table = PaneTable(context, publisher.announce, settings.timing.idle_seconds)
        self.after_turn = self._pane_table.after_turn
        self._scheduler = QueueScheduler(context, settings, publisher.announce)
        self._poller, self._ticked = ServerPoller(context), deque[Instant](maxlen=_TICKS_TIMED)
        self._write_budget = WriteBudget(context.clock)
        self.monitors: dict[str, JobMonitor] = {}
        self.views: dict[str, View] = {}
        """From the last tick. Empty if the multiplexer did not answer in it."""
        self.server_is_gone = False
        self._closed: dict[str, int] = {}
        """Ended attempts whose outcome is logged, but whose notifications are still unsent."""
        self._unsent = False
        self._unchecked = context.engine.store.ids()

    def tick(self) -> state.Snapshot:
        jobs = self._read_jobs()
        self._unsent = any(job.pending_notification for job, _ in jobs)
        polls = self._observe([job for job, _ in jobs])
        taken = {(job.binding.address, job.binding.pane) for job, _ in jobs if job.active}
        self._write_budget.renew({job.job_id for job, _ in jobs})
        for job, problem in sorted(jobs, key=lambda one: self._write_budget.place(one[0].job_id)):
            address, pane = job.binding.address, job.binding.pane
            with self._write_budget.turn(job.job_id):
                with self._contained(f"job {job.job_id}"):
                    self._follow(job, problem, polls.get(address), (address, pane) in taken)
                with self._contained(f"the notifications of job {job.job_id}"):
                    self._publish(job)
        ours, now = polls.get(self._context.address), self._context.clock.now()
        with self._contained("the panes"):
            if ours is None:
                self.views = {}
            else:
                self._update_pane_table(ours, now)
            self._pane_table.exits.follow(None if ours is None or isinstance(ours, Unreachable) else ours)
        with self._contained("the queue"):
            self._scheduler.tick([self._latest(job) for job, _ in jobs if job.active], polls, now)
        with self._contained("the index of jobs"):
            for job_id in islice(self._unchecked, _REPAIRS_PER_TICK):
                self._context.engine.live.repair(job_id)
        snapshot = self._snapshot(ours, now)
        with self._contained("the watcher's state"):
            state.publish(self._context.root, snapshot)
        return snapshot

    def seconds_to_next_tick(self) -> float:
        """Sooner than usual when a job is about to pass, an agent is coming up, or something was put off."""
        if self._write_budget.has_refused:
            return 0.0
        judged = (monitor.judge.last for monitor in self.monitors.values())
        waits = (pacing.seconds_to_next_look(last.evidence, last.verdict) for last in judged if last)
        return min((*waits, self._scheduler.seconds_to_next_look()))

    @property
    def is_done(self) -> bool:
        """No job is active, and no notification is unsent."""
        return not (self.monitors or self._unsent or self._scheduler.is_busy)

    def wind_down(self) -> list[str]:
        """Start no more of the queue's steps. Returns the names of the tasks whose command has yet to end."""
        return self._scheduler.wind_down()

    def close(self) -> None:
        self._scheduler.abandon()
        self.after_turn.close()
        for monitor in self.monitors.values():
            monitor.check_scheduler.abandon()

    def _read_jobs(self) -> list[tuple[Job, Problem | None]]:
        """Before the panes are, so that a job's version vouches for what is seen next."""
        engine, jobs = self._context.engine, []
        with self._contained("the list of jobs"):
            for job_id in sorted({*engine.live.ids(), *self.monitors}):
                with self._contained(f"job {job_id}"):
                    try:
                        job = engine.store.read(job_id)
                    except NoSuchJob:
                        self._forget(job_id)
                        continue
                    jobs.append(self._drained(job))
        return jobs

    def _drained(self, job: Job) -> tuple[Job, Problem | None]:
        try:
            return self._settings.drain(self._context, job, EVENTS_PER_TICK)
        except StorageError as error:
            self._fault(f"job {job.job_id}", error)
            reason: SpoolHold = "spool_behind" if isinstance(error, LockBusy) else "spool_unreadable"
            return job, Problem(reason, f"A spooled event cannot be applied: {error}")

    def _observe(self, jobs: list[Job]) -> dict[str, ServerPoll]:
        followed = [job for job in jobs if job.active or self._to_review(job)]
        addresses = {self._context.address, *self._scheduler.addresses(), *(job.binding.address for job in followed)}
        by_pane = {address: jobs_by_pane(followed, address) for address in addresses}
        nonces = {address: {pane: job.binding.nonce for pane, job in ours.items()} for address, ours in by_pane.items()}
        return self._poller.poll(nonces)

    def _to_review(self, job: Job) -> bool:
        """An attempt can end between two ticks, or while no watcher runs. Its unsent notification gives it away."""
        unseen = ended_by_worker(job) and job.pending_notification and self._closed.get(job.job_id) != job.attempt_id
        return job.job_id in self.monitors or bool(unseen)

    def _follow(self, job: Job, problem: Problem | None, poll: ServerPoll | None, pane_has_job: bool) -> None:
        monitor = self.monitors.get(job.job_id)
        if monitor and monitor.job.attempt_id != job.attempt_id:
            del self.monitors[job.job_id]
            monitor.close(cut_short=True)
            monitor = None
        if poll is None or not (job.active or self._to_review(job)):
            return
        if monitor is None:
            may_go_on = self._scheduler.parallel_places.may_go_on
            monitor = JobMonitor(self._context, self._settings, self._shadow, self._write_budget, job, may_go_on)
            self.monitors[job.job_id] = monitor
        seen = poll if isinstance(poll, Unreachable) else poll.get(job.binding.pane)
        observation = liveness.observation_for(self._context, job, seen)
        if job.active:
            monitor.step(job, observation, problem)
        elif monitor.review(job, observation, superseded=pane_has_job):
            del self.monitors[job.job_id]
            self._closed[job.job_id] = job.attempt_id

    def _latest(self, job: Job) -> Job:
        monitor = self.monitors.get(job.job_id)
        return monitor.job if monitor and monitor.job.version >= job.version else job

    def _publish(self, job: Job) -> None:
        job, monitor = self._latest(job), self.monitors.get(job.job_id)
        if job.pending_notification:
            if self._write_budget.grants():
                self._publisher.offer(job)
        elif monitor is None and not job.active:
            self._forget(job.job_id)

    def _forget(self, job_id: str) -> None:
        if monitor := self.monitors.pop(job_id, None):
            monitor.close(cut_short=True)
        self._closed.pop(job_id, None)
        self._context.engine.live.release(job_id)

    def _update_pane_table(self, poll: ServerPoll, now: Instant) -> None:
        self.server_is_gone = isinstance(poll, NoServer)
        self.views = {} if isinstance(poll, Unreachable) else poll
        if isinstance(poll, Unreachable) and not self.server_is_gone:
            self._pane_table.blind(str(poll), now)
        else:
            active = (monitor.job for monitor in self.monitors.values() if monitor.job.active)
            self._pane_table.update(self.views, jobs_by_pane(active, self._context.address), now)

    def _snapshot(self, poll: ServerPoll | None, now: Instant) -> state.Snapshot:
        states = {job_id: monitor.state for job_id, monitor in self.monitors.items() if monitor.job.active}
        self._ticked.append(now)
        gaps = (later.since(earlier) for earlier, later in pairwise(self._ticked))
        unopened = [one.kind for one in self._pane_table.exits.unopened]
        return state.Snapshot(
            errors=unopened.count("error"),
            exits=unopened.count("exited"),
            version=VERSION,
            gap_seconds=round(min(gaps), 1) if len(self._ticked) == _TICKS_TIMED else 0.0,
            pid=os.getpid(),
            written=now,
            completes_all=self._settings.completes_all,
            infers=self._settings.infers,
            queue=self._scheduler.state,
            timing=self._settings.timing,
            address=self._context.address,
            trouble=str(poll) if isinstance(poll, Unreachable) else None,
            panes=self._pane_table.rows,
            jobs={job_id: job_state for job_id, job_state in states.items() if job_state},
        )

    @contextmanager
    def _contained(self, subject: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # noqa: BLE001 - one job's fault holds that job, and no other
            self._fault(subject, error)

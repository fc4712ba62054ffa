"""Workers' requests from the broker. The link's thread brings them, and the loop applies them."""

from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from policy.jobs.record import Job
from policy.jobs.reports import Problem
from watcher.errors import StorageError, Unreachable
from watcher.messaging import spool
from watcher.messaging.envelopes import WasReplaced, apply_event
from watcher.registry.audit import Audit
from watcher.registry.engine import Engine
from watcher.registry.root import JOB_ID
from watcher.registry.store import NoSuchJob, UnreadableRecord
from watcher.registry.workfolder import MAX_SMALL_BYTES
from watcher.text import one_line

LINES_PER_REASON = 10
RATION_SECONDS = 60.0
MAX_WAITING = 512
_BEHIND = Problem("spool_behind", "The agent's events from the broker have not all been applied yet.")


@dataclass
class WorkerMessage:
    job_id: str
    data: bytes
    settled: bool = False
    """Applied or refused, so the broker may forget it."""


class RateLimitedAudit(Audit):
    """Anyone who can publish can cause a refusal. Past a ration for each reason, they are only counted."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine.root.audit, engine.clock)
        self._warn, self._began = engine.warn, engine.clock.now()
        self._counts: Counter[str] = Counter()

    def record(self, event: str, **fields: object) -> None:
        if fields.get("outcome") != "accepted":
            reason = str(fields.get("reason") or event)
            self._counts[reason] += 1
            if self._counts[reason] > LINES_PER_REASON:
                return
        self._write(event, **fields)

    def count(self, reason: str, number: int) -> None:
        """For what gets no line of its own."""
        self._counts[reason] = max(self._counts[reason], LINES_PER_REASON) + number

    def tally(self, at_once: bool = False) -> None:
        now = self._clock.now()
        if not at_once and now.since(self._began) < RATION_SECONDS:
            return
        counts, self._counts, self._began = self._counts, Counter(), now
        for reason, count in counts.items():
            if (more := count - LINES_PER_REASON) > 0:
                detail = f"{more} more from the broker, not listed one by one"
                self._write("refused", outcome="refused", reason=reason, detail=detail, count=more)

    def _write(self, event: str, **fields: object) -> None:
        try:
            super().record(event, **fields, via="broker")
        except StorageError as error:
            self._warn(str(error))


class Inbox:
    def __init__(self, engine: Engine, was_replaced: WasReplaced, on_settled: Callable[[], None]) -> None:
        self._audit = RateLimitedAudit(engine)
        self._engine = Engine(engine.root, engine.clock, self._audit, engine.warn, engine.lock_timeout_seconds)
        self._local_engine, self._was_replaced, self._on_settled = engine, was_replaced, on_settled
        self._arrived: deque[WorkerMessage] = deque()
        self._waiting: dict[str, deque[WorkerMessage]] = {}
        # Each is written by one thread only.
        self._brought = self._dropped = 0
        self._settled = self._dropped_and_audited = 0

    def bring(self, job_id: str, data: bytes, windowed: bool) -> WorkerMessage:
        """From the link's thread. The broker holds back QoS 1 messages by itself, but not a flood at QoS 0."""
        message = WorkerMessage(job_id, data[: MAX_SMALL_BYTES + 1])
        if windowed or self._brought - self._settled < MAX_WAITING:
            self._brought += 1
            self._arrived.append(message)
        else:
            self._dropped += 1
            message.settled = True
        return message

    def poll(self, limit: int) -> None:
        """Before a tick, and for every job: the tick itself visits only those that have not ended."""
        self._sort()
        for job_id in list(self._waiting):
            try:
                if not JOB_ID.fullmatch(job_id):
                    raise NoSuchJob
                self.drain(self._engine.store.read(job_id), limit)
            except NoSuchJob:
                self._refuse_all(job_id, "unknown_job", f"there is no job {one_line(job_id, 40)!r}")
            except UnreadableRecord as error:
                self._refuse_all(job_id, "unreadable_record", str(error))
            except StorageError as error:
                self._engine.warn(str(error))
        self.tally()

    def drain(self, job: Job, limit: int) -> tuple[Job, Problem | None]:
        """The job's spool, and then its requests from the broker. With a Problem, a terminal may be among the rest."""
        job, problem = spool.drain(self._local_engine, job, self._was_replaced, limit)
        self._sort()
        worker_messages = self._waiting.get(job.job_id)
        if not worker_messages or (problem and problem.reason == _BEHIND.reason):
            return job, problem
        with suppress(Unreachable):
            # Refusals do not count, or anyone could hold a job with junk. They are cheap, and their number is capped.
            while worker_messages and limit:
                decision = apply_event(self._engine, job, worker_messages[0].data, self._was_replaced)
                job, limit = decision.job, limit - (decision.outcome == "accepted")
                self._settle(worker_messages.popleft())
        if worker_messages:
            return job, problem or _BEHIND
        del self._waiting[job.job_id]
        return job, problem

    def tally(self, at_once: bool = False) -> None:
        if dropped := self._dropped - self._dropped_and_audited:
            self._dropped_and_audited += dropped
            self._audit.count("flood", dropped)
        self._audit.tally(at_once)

    def _sort(self) -> None:
        for _ in range(len(self._arrived)):
            message = self._arrived.popleft()
            self._waiting.setdefault(message.job_id, deque()).append(message)

    def _refuse_all(self, job_id: str, reason: str, sentence: str) -> None:
        named = job_id if JOB_ID.fullmatch(job_id) else None
        for message in self._waiting.pop(job_id, ()):
            self._audit.record("refused", job_id=named, outcome="refused", reason=reason, detail=sentence)
            self._settle(message)

    def _settle(self, message: WorkerMessage) -> None:
        message.settled = True
        self._settled += 1
        self._on_settled()

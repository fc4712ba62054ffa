"""The publisher's disk work, on a thread of its own: the local channel first, and clearing what the broker took."""

from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Thread

from policy.jobs.record import Job
from shadow.journal import decoded
from watcher.errors import StorageError
from watcher.files import storage
from watcher.messaging.mqtt.send_order import Event
from watcher.messaging.outbox import send_locally
from watcher.registry.engine import Engine
from watcher.registry.notifications import envelope
from watcher.registry.store import NoSuchJob

_CLOSE_SECONDS = 2.0


@dataclass
class _Progress:
    """The highest `seq` of one job that has got so far."""

    offered: int = 0
    local: int = 0
    acked: int = 0
    cleared: int = 0


class BrokerPublisher:
    """The broker is handed only what the local channel has, so its PUBACK means that both have it."""

    def __init__(
        self, engine: Engine, forward: Callable[[Event], None], fault: Callable[[str, Exception], None]
    ) -> None:
        self._engine, self._forward, self._fault = engine, forward, fault
        self._news: SimpleQueue[tuple[str, int, int] | None] = SimpleQueue()
        self._jobs: dict[str, _Progress] = {}
        self._logged_before: set[object] | None = None
        self._thread = Thread(target=self._run, name="publisher", daemon=True)
        self._thread.start()

    def offer(self, job: Job) -> None:
        self._news.put((job.job_id, job.seq, 0))

    def acked(self, job_id: str, seq: int) -> None:
        self._news.put((job_id, 0, seq))

    def close(self) -> None:
        self._news.put(None)
        self._thread.join(_CLOSE_SECONDS)

    def _run(self) -> None:
        while True:
            batch = [self._news.get(), *(self._news.get() for _ in range(self._news.qsize()))]
            touched = {}
            for job_id, offered, acked in filter(None, batch):
                progress = touched[job_id] = self._jobs.setdefault(job_id, _Progress())
                progress.offered, progress.acked = max(progress.offered, offered), max(progress.acked, acked)
            for step in (self._send, self._clear):
                for job_id, progress in touched.items():
                    try:
                        step(job_id, progress)
                    except NoSuchJob:
                        self._jobs.pop(job_id, None)
                    except Exception as error:  # noqa: BLE001 - the next tick offers this job again
                        self._fault(f"the notifications of job {job_id}", error)
            if None in batch:
                return

    def _send(self, job_id: str, progress: _Progress) -> None:
        if progress.local >= progress.offered:
            return
        # Read afresh, since the loop's copy may hold what was cleared meanwhile. But nothing is sent that the loop has
        # not seen: an unsent notification is how it learns of an attempt that ended between two ticks.
        unsent = self._engine.unsent(self._engine.store.read(job_id))
        fresh = [notification for notification in unsent if progress.local < notification.seq <= progress.offered]
        new = [notification for notification in fresh if notification.signature not in self._logged()]
        for notification in new:
            send_locally(self._engine.root, envelope(job_id, notification), durable=notification is new[-1])
        for notification in fresh:
            self._forward(envelope(job_id, notification))
        if not progress.local:
            progress.cleared = fresh[0].seq - 1 if fresh else progress.offered
        progress.local = progress.offered

    def _clear(self, job_id: str, progress: _Progress) -> None:
        if progress.acked > progress.cleared:
            self._engine.mark_sent(job_id, progress.acked)
            progress.cleared = progress.acked
        if progress.cleared >= progress.offered:
            self._jobs.pop(job_id, None)

    def _logged(self) -> set[object]:
        """What an earlier watcher wrote while the broker was down, so that a restart does not repeat it."""
        if self._logged_before is None:
            journal, live = self._engine.root.events, set(self._engine.live.ids())
            try:
                with storage("read", journal.path), journal.path.open("rb") as file:
                    lines = decoded(line for line in file if line.endswith(b"\n"))
                    self._logged_before = {line.get("signature") for line in lines if line.get("job_id") in live}
            except StorageError:
                self._logged_before = set()
        return self._logged_before

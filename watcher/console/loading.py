"""Reading the rows. Every call here may be slow, so each object has its own context, and runs off the UI thread."""

from dataclasses import replace
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from policy.jobs.record import Job
from shadow.attempts import Key
from shadow.labels import review_queue
from watcher.console.rows import Row, host_rows, in_order, local_rows, review_row
from watcher.console.task_rows import MAX_ROWS, with_tasks
from watcher.console.unopened_rows import UnopenedRows
from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.operations.overview import OverviewReader
from watcher.operations.queue.batch import Batch, read_batch
from watcher.operations.review.history import ReviewHistory
from watcher.registry.tasks import TaskStore
from watcher.registry.turn_notes import TurnNotes

if TYPE_CHECKING:
    from watcher.operations.admin.fleet import LiveFleet

MAX_REVIEW_ROWS = 500


class Listing(Struct, frozen=True):
    rows: list[Row]
    troubles: list[str] = []
    mode: str = ""
    """The watcher's."""
    unlabelled: int = 0
    tasks: str = ""
    """A tally of the latest batch."""


class PaneLoader:
    def __init__(self, context: Context, fleet: "LiveFleet | None") -> None:
        self._troubles: list[str] = []
        self._context, self._fleet = replace(context, tell=self._troubles.append), fleet
        self._overview = OverviewReader(self._context, "no job is being judged")
        self._tasks, self._unopened = TaskStore(context.root), UnopenedRows(self._context)

    def read(self) -> Listing:
        context, now = self._context, self._context.clock.now()
        self._troubles.clear()
        seen = self._overview.read()
        rows = local_rows(context.address, seen.panes, seen.jobs.values(), seen.states)
        rows = [self._with_what_keys_act_on(row, seen.jobs.get(row.job_id or "")) for row in rows]
        batch = self._batch()
        items = seen.attention(batch.tasks)
        rows = self._unopened.added_to(with_tasks(rows, batch.tasks, items), items, seen.jobs)
        tasks = batch.in_words if any(batch.counts.values()) else ""
        if self._fleet:
            fleet = self._fleet.view()
            rows += [row for host in fleet.hosts if not host.is_local for row in host_rows(host, now.wall)]
            if fleet.trouble:
                context.tell(f"Other hosts cannot be heard: {fleet.trouble}")
        mode = (
            "no watcher" if seen.snapshot is None else "commit mode" if seen.snapshot.completes_all else "shadow mode"
        )
        return Listing(in_order(rows), list(dict.fromkeys(self._troubles)), mode, tasks=tasks)

    def _batch(self) -> Batch:
        try:
            return read_batch(self._context, self._tasks, MAX_ROWS)
        except PanewatchError as error:
            self._context.tell(str(error))
            return Batch([], {}, (), False)

    def _with_what_keys_act_on(self, row: Row, job: Job | None) -> Row:
        context = self._context
        if job:
            return structs.replace(row, shown=self._overview.shown_of(job))
        if row.pane and row.turn and row.turn.check == "failed":
            note = TurnNotes(context.root, context.address).read(row.pane)
            return structs.replace(row, failure=note.failure if note else None)
        return row


class ReviewLoader:
    def __init__(self, context: Context) -> None:
        self._context = replace(context, tell=lambda _: None)  # The other loader reports on the same records.
        self._review_history = ReviewHistory(self._context)
        self._summaries: dict[str, str] = {}

    def read(self, labelled_here: frozenset[Key]) -> Listing:
        """What was labelled in this console stays listed, so that a slip can be put right."""
        try:
            queue = review_queue(self._review_history.refresh(), labelled_here)
        except PanewatchError as error:
            # Reading on from here would pass over whatever could not be read.
            self.close()
            self._review_history = ReviewHistory(self._context)
            return Listing([], [str(error)])
        listed = [attempt for attempt in queue if attempt.label is None][:MAX_REVIEW_ROWS]
        shown = {(attempt.job_id, attempt.attempt_id) for attempt in listed} | labelled_here
        rows = [review_row(a, self._summary(a.job_id)) for a in queue if (a.job_id, a.attempt_id) in shown]
        return Listing(rows, unlabelled=sum(attempt.label is None for attempt in queue))

    def _summary(self, job_id: str) -> str:
        if job_id not in self._summaries:
            jobs = self._context.engine.store.read_many([job_id], self._context.tell)
            self._summaries[job_id] = jobs[0].summary if jobs else ""
        return self._summaries[job_id]

    def close(self) -> None:
        self._review_history.close()

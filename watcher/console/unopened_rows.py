"""Jobs' errors and agents' exits in the list."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from policy.attention import AttentionItem
from watcher.console.rows import Row
from watcher.console.task_rows import MAX_ROWS
from watcher.context import Context


class UnopenedRows:
    """One that has been opened stays listed until the console is left, so that it can be read to its end."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._rows: dict[str, Row] = {}

    def added_to(self, rows: list[Row], items: Sequence[AttentionItem], active: Collection[str]) -> list[Row]:
        unopened = {item.id: item for item in items if item.kind in ("error", "exited")}
        for item in [item for item in unopened.values() if not item.pane][:MAX_ROWS]:
            if item.id not in self._rows or self._rows[item.id].since != item.since:
                self._rows[item.id] = self._row(item)
        kept = [(id_, row) for id_, row in self._rows.items() if id_ not in active]
        self._rows = dict(kept[-2 * MAX_ROWS :])
        rows = [_unopened(row, row.pane) if row.pane in unopened else row for row in rows]
        return rows + [_unopened(row, id_) if id_ in unopened else row for id_, row in self._rows.items()]

    def _row(self, item: AttentionItem) -> Row:
        note = item.need.sentence if item.need else ""
        row = Row(key=f"{item.kind} {item.id}", where=item.id, state=item.kind, since=item.since, note=note)
        for job in self._context.engine.store.read_many([item.id] * (item.kind == "error"), self._context.tell):
            place = replace(row, where=job.binding.pane, agent=job.binding.agent, cwd=job.binding.cwd)
            return replace(place, job_id=job.job_id, attempt_id=job.attempt_id, summary=job.summary)
        return row


def _unopened(row: Row, id_: str | None) -> Row:
    return replace(row, waits=True, can_wait=not row.waits, unopened=id_)

"""The list of panes, as people and scripts see it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from policy.jobs import Job
from watcher.context import Context
from watcher.judging import presence
from watcher.operations.jobs import records
from watcher.registry.state import PaneRow, read_snapshot

if TYPE_CHECKING:
    from watcher.agents.tracker import View


def jobs_by_pane(jobs: Iterable[Job], address: str) -> dict[str, Job]:
    """The latest dispatch to each pane of one server."""
    ours = (job for job in jobs if job.binding.address == address)
    return {job.binding.pane: job for job in sorted(ours, key=lambda job: job.binding.dispatched.wall)}


def pane_row(context: Context, view: "View", job: Job | None, since: float | None) -> PaneRow:
    if job and view.pane.server_pid != job.binding.generation.server.pid:
        job = None
    sighting = presence.sighting_for(context, job, view) if job else view.sighting
    return PaneRow(
        pane=view.pane.id,
        location=view.pane.location,
        agent=view.name or (job.binding.agent if job else None),
        state=sighting.state,
        background=bool(sighting.background),
        job_id=job.job_id if job else None,
        dialog=sighting.dialog,
        reason=sighting.reason,
        detail=sighting.detail,
        session=sighting.session.id if sighting.session else None,
        since=since,
    )


def list_panes(context: Context, everything: bool = False) -> list[PaneRow]:
    """Read afresh, so it needs no watcher. If one runs, it adds how long each state has lasted."""
    jobs = jobs_by_pane(records.active_jobs(context), context.address)
    views = context.observer().sweep({pane: job.binding.nonce for pane, job in jobs.items()})
    snapshot = read_snapshot(context.root, context.clock.now())
    watched = {row.pane: row for row in snapshot.panes} if snapshot and snapshot.address == context.address else {}
    rows = []
    for pane_id, view in views.items():
        known = watched.get(pane_id)
        row = pane_row(context, view, jobs.get(pane_id), None)
        # Only the watcher can know that an agent which left no trace was here.
        if known and (known.state == row.state or (known.state == "exited" and row.agent is None)):
            row = known if row.agent is None else pane_row(context, view, jobs.get(pane_id), known.since)
        rows.append(row)
    return [row for row in rows if everything or row.agent]

"""The list of panes, as people and scripts see it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import msgspec
from blake3 import blake3
from msgspec.structs import replace

from policy.jobs.record import Job
from policy.panes import last_turn
from policy.panes.identity import Generation
from policy.panes.last_turn import LastTurn
from watcher.context import Context
from watcher.git.repository import branch_at
from watcher.judging import liveness
from watcher.operations.jobs import records
from watcher.operations.panes.notes import with_note
from watcher.registry.state import PaneRow, read_snapshot
from watcher.registry.turn_notes import TurnNote, TurnNotes
from watcher.text import one_line, printable
from watcher.turn_text import shortened_words

if TYPE_CHECKING:
    from watcher.agents.discovery import Agent
    from watcher.agents.tracker import View


def jobs_by_pane(jobs: Iterable[Job], address: str) -> dict[str, Job]:
    """The latest dispatch to each pane of one server."""
    ours = (job for job in jobs if job.binding.address == address)
    return {job.binding.pane: job for job in sorted(ours, key=lambda job: job.binding.dispatched.wall)}


def pane_row(context: Context, view: "View", job: Job | None, since: float | None) -> PaneRow:
    if job and view.pane.server_pid != job.binding.generation.server.pid:
        job = None
    observation = liveness.observation_for(context, job, view) if job else view.observation
    cwd = folder_of(context, view.agent) if view.agent else job.binding.cwd if job else None
    return PaneRow(
        pane=view.pane.id,
        location=view.pane.location,
        agent=view.name or (job.binding.agent if job else None),
        state=observation.state,
        background=bool(observation.background),
        job_id=job.job_id if job else None,
        dialog=observation.dialog,
        reason=observation.reason,
        detail=observation.detail,
        session=observation.session.id if observation.session else None,
        since=since,
        generation=generation_tag(observation.generation),
        resets_at=observation.resets_at,
        cwd=cwd and printable(cwd),
    )


def generation_tag(generation: Generation | None) -> str | None:
    return blake3(msgspec.json.encode(generation)).hexdigest(6) if generation else None


def folder_of(context: Context, agent: "Agent") -> str:
    """Where it is now, since an agent can move to a work tree of its own."""
    return agent.folder(context.kernel) or agent.process.cwd


def window_names(context: Context) -> dict[str, str]:
    """By pane. A poll leaves them out, to be cheap. Raises Unreachable."""
    return {pane.id: one_line(pane.window, 80) for pane in context.observer().backend.list_panes()}


def placed(row: PaneRow, window: str | None) -> PaneRow:
    branch = branch_at(row.cwd) if row.cwd else None
    return replace(row, window=window or None, branch=branch and one_line(branch))


def describe_turn(view: "View", note: TurnNote | None, marked_unread: bool) -> LastTurn | None:
    observation = view.observation
    turn = last_turn.latest(note.turn if note else None, observation)
    if turn is None:
        return None
    words = shortened_words(view.record_state.last_words if view.record_state else None)
    described = LastTurn(turn.ended_at, observation.setback, observation.resets_at, words)
    return replace(described, unread=marked_unread, check=note.check) if note and note.turn == turn else described


def list_panes(context: Context, everything: bool = False) -> list[PaneRow]:
    """Read afresh, so it needs no watcher. If one runs, it adds how long each state has lasted."""
    jobs = jobs_by_pane(records.active_jobs(context), context.address)
    views = context.observer().poll({pane: job.binding.nonce for pane, job in jobs.items()})
    snapshot = read_snapshot(context.root, context.clock.now())
    watched = {row.pane: row for row in snapshot.panes} if snapshot and snapshot.address == context.address else {}
    notes, windows = TurnNotes(context.root, context.address), window_names(context)
    unread, rows = notes.unread(), []
    for pane_id, view in views.items():
        known, job = watched.get(pane_id), jobs.get(pane_id)
        row = pane_row(context, view, job, None)
        # Only the watcher can know that an agent which left no trace was here.
        if known and (known.state == row.state or (known.state == "exited" and row.agent is None)):
            row = known if row.agent is None else replace(row, since=known.since)
        if not (everything or row.agent):
            continue
        is_unread = last_turn.is_unread(pane_id in unread, view.pane.viewed, row.job_id is not None)
        turn = describe_turn(view, notes.read(pane_id), is_unread) if row.agent else None
        if turn and turn.check == "running" and not watched:
            turn = replace(turn, check=None)
        state = snapshot.jobs.get(row.job_id or "") if snapshot else None
        row = placed(replace(row, turn=turn), windows.get(pane_id))
        rows.append(with_note(row, state, job.needs_person if job and row.job_id else None))
    return rows

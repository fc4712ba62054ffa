"""A row of the console: a pane, a job that has lost its pane, a task, another host's pane, or an attempt to review."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from math import inf
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from policy.actions import Action
from policy.attention import attention_list
from policy.jobs import blockers
from policy.jobs.record import Escalation, Job
from policy.jobs.verdicts import Verdict
from policy.panes.last_turn import LastTurn
from policy.panes.observations import Dialog
from shadow.attempts import Attempt
from watcher.operations.advice import DisplayedJob, takes_one_key
from watcher.operations.queue.listing import PrintedTask
from watcher.operations.queue.story import DisplayedTask
from watcher.registry.state import JobState, PaneRow
from watcher.turn_text import reset_time, turn_facts

if TYPE_CHECKING:
    from watcher.messaging.mqtt.hosts import Host


_CAUSES = {
    "attribution_broken": "session changed",
    "cannot_commit": "cannot complete",
    "long_limit": "usage limit",
    "long_unknown": "state unknown",
    "mends_spent": "no nudges left",
    "unconfirmed_dispatch": "prompt may be lost",
    "unconfirmed_stop": "may still run",
}
"""Only those whose code does not speak for itself."""


class Remote(Struct, frozen=True):
    """Command lines to show, never to run."""

    host: str
    silent: bool
    note: str | None
    look: str | None
    act: str | None = None


class Row(Struct, frozen=True, kw_only=True):
    key: str
    """The cursor belongs to this, never to a position."""
    where: str
    agent: str = ""
    state: str = ""
    since: float | None = None
    note: str = ""
    waits: bool = False
    """For a person."""
    can_wait: bool = False
    """It holds up no agent, so those that do come first."""
    unopened: str | None = None
    """The id of its error or its exit, until a person has opened that."""
    address: str | None = None
    pane: str | None = None
    """With `address`, set only for a pane of this machine."""
    generation: str | None = None
    cwd: str | None = None
    branch: str | None = None
    turn: LastTurn | None = None
    failure: str | None = None
    """Of the check on a turn with no job, worded for the agent."""
    dialog: Dialog | None = None
    job_id: str | None = None
    attempt_id: int | None = None
    summary: str = ""
    verdict: Verdict | None = None
    shown: DisplayedJob | None = None
    need: Escalation | None = None
    may_be_mended: bool = False
    """It has `--mend`, has stopped, and calls nobody."""
    resets_at: float | None = None
    unvouched: Dialog | None = None
    """A dialog that has gone, with nothing to show that it was answered."""
    remote: Remote | None = None
    reviewed: Attempt | None = None
    task: PrintedTask | None = None
    """Set only while it has no active job."""
    of_task: PrintedTask | None = None
    """Of its job."""

    @property
    def shown_task(self) -> DisplayedTask | None:
        return DisplayedTask(self.task.task_id, self.task.job_id) if self.task else None

    @property
    def branch_task(self) -> PrintedTask | None:
        """Its task, if that lands on a branch."""
        task = self.task or self.of_task
        return task if task and task.branch else None

    @property
    def subject(self) -> tuple[object, ...]:
        """All that a key would act on."""
        dialogs = [dialog and dialog.id for dialog in (self.dialog, self.unvouched)]
        turn = self.generation, self.turn and self.turn.ended_at, self.failure
        task = self.shown_task, self.task and self.task.state
        return self.key, self.job_id, self.attempt_id, self.shown, self.advice, *turn, *dialogs, *task

    @property
    def advice(self) -> Action | None:
        """If one key can take it. A dialog has keys of its own."""
        action = self.need.action if self.need and not self.dialog else None
        return action if action and takes_one_key(action) else None

    @property
    def unread(self) -> bool:
        return self.turn is not None and self.turn.unread

    @property
    def last_words(self) -> str:
        return (self.turn and self.turn.last_words) or ""

    @property
    def place(self) -> str:
        """The folder and its branch."""
        folder, home = self.cwd or "", os.path.expanduser("~")
        if not self.remote and f"{folder}/".startswith(f"{home}/"):
            folder = f"~{folder.removeprefix(home)}"
        return f"{folder} ({self.branch})" if self.branch else folder


def cause_in_words(cause: str) -> str:
    return _CAUSES.get(cause, cause.replace("_", " "))


def local_rows(address: str, panes: list[PaneRow], jobs: Collection[Job], states: Mapping[str, JobState]) -> list[Row]:
    items = attention_list(panes, jobs, {job_id: state.need for job_id, state in states.items()})
    unplaced, rows = {job.job_id: job for job in jobs}, []
    waiting, needs = {item.pane for item in items if item.waits}, {item.id: item.need for item in items}
    for pane in panes:
        row, job = _pane_row(address, pane, pane.pane in waiting), unplaced.pop(pane.job_id or "", None)
        rows.append(_with_job(row, job, states.get(job.job_id), needs.get(job.job_id)) if job else row)
    return rows + [_job_row(job, states.get(job_id), needs.get(job_id)) for job_id, job in unplaced.items()]


def _pane_row(address: str, pane: PaneRow, waits: bool) -> Row:
    facts = ["background work"] if pane.background else []
    if pane.turn:
        facts += turn_facts(pane.turn)
    elif pane.resets_at:
        facts.append(f"usage limit, resets {reset_time(pane.resets_at)}")
    note = ", ".join(facts) or ("" if pane.turn and pane.turn.last_words else pane.detail or "")
    return Row(
        key=f"{address} {pane.pane}",
        where=_named(pane.location or pane.pane, pane.window, pane.agent),
        agent=pane.agent or "",
        state=pane.state,
        since=pane.began,
        note=_in_brief(pane.dialog) if pane.dialog else note,
        waits=waits,
        address=address,
        pane=pane.pane,
        generation=pane.generation,
        resets_at=pane.resets_at,
        cwd=pane.cwd,
        branch=pane.branch,
        turn=pane.turn,
        dialog=pane.dialog,
    )


def _named(location: str, window: str | None, agent: str | None) -> str:
    return f"{location} {window}" if window and window != agent else location


def _in_brief(dialog: Dialog) -> str:
    return " · ".join(filter(None, map(str.strip, dialog.text.splitlines()))) or dialog.kind


def _job_row(job: Job, state: JobState | None, need: Escalation | None) -> Row:
    """Its pane is gone, or on another server."""
    binding, watch_state = job.binding, state.watch_state if state else None
    row = Row(
        key=job.job_id,
        where=binding.pane,
        agent=binding.agent,
        cwd=binding.cwd,
        state=watch_state.state if watch_state else "unknown",
        since=watch_state.state_since.wall if watch_state else None,
    )
    return _with_job(row, job, state, need)


def _with_job(row: Row, job: Job, state: JobState | None, need: Escalation | None) -> Row:
    unresolved = blockers.unresolved(job.blockers)
    setback = row.note if row.resets_at or (row.turn and row.turn.setback) else ""
    return replace(
        row,
        note=row.note if row.dialog else setback or (cause_in_words(need.cause) if need else job.summary),
        waits=row.waits or need is not None,
        job_id=job.job_id,
        attempt_id=job.attempt_id,
        summary=job.summary,
        verdict=state.verdict if state else None,
        need=need,
        may_be_mended=bool(job.max_nudges and state and not need and (row.state == "idle" or row.resets_at)),
        unvouched=unresolved[-1].dialog if unresolved and not row.dialog else None,
    )


def host_rows(host: "Host", now: float) -> list[Row]:
    remote = Remote(host.name, host.silent, host.note, host.ssh)
    prefix, rows = f"{host.name} {host.watcher_id}", dict[str, Row]()
    for pane in host.panes:
        rows[pane.job_id or pane.pane] = Row(
            key=f"{prefix} {pane.pane}",
            where=_named(f"{host.name}/{pane.location or pane.pane}", pane.window, pane.agent),
            agent=pane.agent or "",
            state=pane.state,
            since=None if pane.for_seconds is None else now - pane.for_seconds,
            note=", ".join(["background work"] * pane.background + (turn_facts(pane.turn) if pane.turn else [])),
            cwd=pane.cwd,
            branch=pane.branch,
            turn=pane.turn,
            job_id=pane.job_id,
            remote=remote,
        )

    def row_of(job_id: str | None, pane: str) -> Row:
        paneless = Row(key=f"{prefix} {job_id or pane}", where=f"{host.name}/{pane}", job_id=job_id, remote=remote)
        return rows.get(job_id or pane, paneless)

    for job in host.jobs:
        note = f"held: {', '.join(job.holds)}" if job.holds else job.status
        rows[job.job_id] = replace(row_of(job.job_id, job.pane), note=note, summary=job.summary or "")
    for need in host.needs:
        asked = replace(remote, look=need.look, act=None if host.silent else need.act)
        note, row = need.text or cause_in_words(need.cause), row_of(need.job_id, need.pane)
        rows[need.job_id or need.pane] = replace(row, waits=not host.silent, note=note, remote=asked)
    # A host that has gone quiet must be seen even if it had no pane.
    whole = Row(key=prefix, where=host.name, state=host.status, note=host.note or "no agent pane", remote=remote)
    return [whole, *rows.values()] if host.note or not rows else list(rows.values())


def review_row(attempt: Attempt, summary: str) -> Row:
    return Row(
        key=f"{attempt.job_id}/{attempt.attempt_id}",
        where=f"{attempt.job_id[:8]}/{attempt.attempt_id}",
        agent=attempt.agent,
        since=attempt.judged_at,
        note=summary,
        job_id=attempt.job_id,
        attempt_id=attempt.attempt_id,
        summary=summary,
        reviewed=replace(attempt),
    )


def in_order(rows: Iterable[Row]) -> list[Row]:
    """Those that wait for a person, longest first. The rest keep their places, whatever their states do; tasks last."""

    def rank(row: Row) -> tuple[object, ...]:
        place = [part.zfill(9) if part.isdigit() else part for part in re.split(r"(\d+)", row.where)]
        within = (True,) if row.task else (False, row.remote is not None, place, row.key)  # the sort is stable
        return not row.waits, row.can_wait, (row.since or inf) if row.waits else 0, within

    return sorted(rows, key=rank)

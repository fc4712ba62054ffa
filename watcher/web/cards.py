"""The page's list: a card for each agent pane and each active job, with what needs a person first."""

import os
import threading
from dataclasses import replace
from typing import Literal, get_args

import msgspec
from blake3 import blake3
from msgspec import Struct

from policy.attention import AttentionItem, asks
from policy.instants import Instant
from policy.jobs.record import Escalation, Job
from policy.panes.approvals import CUT_NOTE, can_be_approved, can_be_offered, pane_only_note
from policy.panes.observations import APPROVABLE, Dialog
from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.operations.jobs.last_words import last_words
from watcher.operations.jobs.work import in_words, work_of
from watcher.operations.overview import Overview, OverviewReader
from watcher.operations.panes.notes import with_note
from watcher.operations.queue.batch import Batch, read_batch
from watcher.registry.state import JobState, PaneRow
from watcher.text import one_line, printable
from watcher.turn_text import turn_facts
from watcher.web.actions import ShownJob
from watcher.web.advice import Advice, advice_of
from watcher.web.tasks import BatchCard, TaskCard, task_cards
from watcher.web.texts import Failure, Text, failure_of, said

FRESH_SECONDS = 0.15
_UNWATCHED_FRESH_SECONDS = 1.0
"""With no watcher's rows to read, every pane must be looked at."""

Group = Literal["asks", "held", "check_failed", "unread", "other"]


class JobCard(Struct, frozen=True):
    job_id: str
    summary: str
    task_id: str | None
    reasons: tuple[str, ...]
    """The gate's. They tell the page when to read the job again."""
    advice: Advice | None = None
    shown: ShownJob | None = None
    changed: str | None = None


class Card(Struct, frozen=True, omit_defaults=True):
    key: str
    group: Group
    name: str
    """Its task, or else its folder and branch."""
    agent: str
    state: str
    where: str
    since: float | None = None
    pane: str | None = None
    generation: str | None = None
    window: str | None = None
    note: str | None = None
    dialog: Dialog | None = None
    approvable: bool = False
    deniable: bool = False
    choosable: tuple[bool, ...] = ()
    """For each of the dialog's options."""
    cut_note: str | None = None
    pane_note: str | None = None
    """Which options can be chosen only in the pane."""
    turn: float | None = None
    turn_facts: tuple[str, ...] = ()
    last_words: Text | None = None
    job: JobCard | None = None


class Notice(Struct, frozen=True):
    """What needs a person, and is neither a live agent nor a task."""

    kind: str
    id: str
    pane: str | None
    sentence: str


class CardList(Struct, frozen=True):
    watched: bool
    troubles: list[str]
    cards: list[Card]
    tasks: list[TaskCard]
    notices: list[Notice]
    batch: BatchCard | None


class CardLoader:
    """One reading serves every device that asks at about that time. With none asking, nothing is read."""

    def __init__(self, context: Context) -> None:
        self._troubles: list[str] = []
        self._context, self._lock = replace(context, tell=self._troubles.append), threading.Lock()
        self._latest: tuple[CardList, str] | None = None
        self._good_until = 0.0
        self._overview = OverviewReader(self._context, "the buttons are off")
        self._batch: Batch | None = None
        self._texts: dict[str, tuple[int, str | None, Failure | None]] = {}
        self._tasks_read_at: Instant | None = None

    def read(self) -> tuple[CardList, str]:
        """With a digest, which changes whenever it does."""
        with self._lock:
            clock = self._context.clock
            if self._latest is None or clock.now().awake >= self._good_until:
                self._troubles.clear()
                seen = self._overview.read()
                cards, is_ours = self._card_list(seen), seen.snapshot and seen.snapshot.address == self._context.address
                self._latest = cards, blake3(msgspec.json.encode(cards)).hexdigest(8)
                self._good_until = clock.now().awake + (FRESH_SECONDS if is_ours else _UNWATCHED_FRESH_SECONDS)
            return self._latest

    def outdate(self) -> None:
        self._good_until, self._tasks_read_at = 0.0, None

    def _card_list(self, seen: Overview) -> CardList:
        snapshot, rows, jobs, states = seen.snapshot, seen.panes, seen.jobs, seen.states
        self._texts = {job_id: texts for job_id, texts in self._texts.items() if job_id in jobs}
        tasks = batch.tasks if (batch := self._read_batch(seen)) else []
        items, row_of, cards = seen.attention(tasks), {row.pane: row for row in rows}, []
        needs = {item.id: item.need for item in items if item.kind == "job"}
        labels = {task.job_id: task.label for task in tasks}
        unplaced = {job_id: self._job_card(job, states.get(job_id), needs.get(job_id)) for job_id, job in jobs.items()}
        needy = {item.pane: item for item in items if item.pane in row_of}
        for row in (row_of[pane] for pane in dict.fromkeys([*needy, *row_of]) if pane):
            job, row = unplaced.pop(row.job_id or "", None), with_note(row, states.get(row.job_id or ""))
            name = (job and labels.get(job.job_id)) or _place_name(row.cwd, row.branch) or printable(row.location)
            cards.append(_pane_card(row, _group(row, needy.get(row.pane)), name, job))
        cards += [_paneless_card(jobs[job_id], labels.get(job_id), card) for job_id, card in unplaced.items()]
        cards.sort(key=lambda card: get_args(Group).index(card.group))
        return CardList(
            watched=snapshot is not None,
            troubles=[printable(one) for one in dict.fromkeys(self._troubles)],
            cards=cards,
            tasks=task_cards(tasks, items),
            notices=[
                Notice(item.kind, item.id, item.pane, printable(item.need.sentence))
                for item in items
                if item.need and item.kind in ("error", "paused", "exited")
            ],
            batch=BatchCard.of(batch) if batch and tasks else None,
        )

    def _read_batch(self, seen: Overview) -> Batch | None:
        """A queue can be long, so it is read once a tick."""
        if (snapshot := seen.snapshot) is None or snapshot.written != self._tasks_read_at:
            try:
                self._batch = read_batch(self._context)
            except PanewatchError as error:
                self._context.tell(str(error))
                return None
            self._tasks_read_at = snapshot.written if snapshot else None
        return self._batch

    def _job_card(self, job: Job, state: JobState | None, need: Escalation | None) -> JobCard:
        card = JobCard(job.job_id, printable(job.summary), job.task_id, state.verdict.reasons if state else ())
        if need is None:
            return card
        shown, conditions = self._overview.shown_of(job), state.verdict.conditions if state else {}
        advised = advice_of(job, need.sentence, need.command, need.action, *self._texts_of(job), conditions)
        work = work_of(self._context, job)
        return msgspec.structs.replace(card, advice=advised, shown=ShownJob.of(shown), changed=work and in_words(work))

    def _texts_of(self, job: Job) -> tuple[str | None, Failure | None]:
        """They cost a look at the pane and at a log, so they are kept while the job stays as it is."""
        if self._texts.get(job.job_id, (None,))[0] != job.version:
            self._texts[job.job_id] = job.version, last_words(self._context, job), failure_of(self._context, job)
        return self._texts[job.job_id][1:]


def _group(row: PaneRow, item: AttentionItem | None) -> Group:
    if asks(row):
        return "asks"
    if item and item.waits:
        return "held"
    if row.unread:
        return "unread"
    return "check_failed" if item and item.kind == "check_failed" else "other"


def _place_name(folder: str | None, branch: str | None) -> str:
    name = one_line(os.path.basename(folder or ""))
    return f"{name} ({branch})" if name and branch else name


def _printable_dialog(dialog: Dialog) -> Dialog:
    options, descriptions = (tuple(map(printable, texts)) for texts in (dialog.options, dialog.descriptions))
    text, text_option = printable(dialog.text), dialog.text_option and printable(dialog.text_option)
    return Dialog(
        dialog.id, dialog.kind, text, options, cut=dialog.cut, descriptions=descriptions, text_option=text_option
    )


def _pane_card(row: PaneRow, group: Group, name: str, job: JobCard | None) -> Card:
    dialog, turn = row.dialog, row.turn
    return Card(
        key=row.pane,
        group=group,
        name=name,
        agent=row.agent or "",
        state=row.state,
        where=printable(row.location),
        since=row.began,
        pane=row.pane,
        generation=row.generation,
        window=row.window,
        note=row.note,
        dialog=dialog and _printable_dialog(dialog),
        approvable=dialog is not None and can_be_approved(dialog),
        deniable=dialog is not None and dialog.kind in APPROVABLE,
        choosable=tuple(can_be_offered(dialog, label) for label in dialog.options) if dialog else (),
        cut_note=CUT_NOTE if dialog and dialog.cut else None,
        pane_note=pane_only_note(dialog) if dialog else None,
        turn=turn.ended_at if turn else None,
        turn_facts=tuple(turn_facts(turn)) if turn else (),
        last_words=said(turn.last_words, "pane-words", row.pane) if turn else None,
        job=job,
    )


def _paneless_card(job: Job, task_name: str | None, card: JobCard) -> Card:
    """Its pane is gone, or on another server."""
    group: Group = "held" if card.advice else "other"
    name = task_name or _place_name(job.binding.cwd, None)
    return Card(job.job_id, group, name, job.binding.agent, job.status, job.binding.pane, job=card)

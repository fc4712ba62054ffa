"""The page's list: a card for each agent pane and each active job, with what needs a person first."""

import threading
from dataclasses import replace
from typing import Literal, get_args

import msgspec
from blake3 import blake3
from msgspec import Struct

from policy.actions import Action
from policy.attention import asks
from policy.instants import Instant
from policy.jobs.record import Escalation, Job
from policy.panes.approvals import CUT_NOTE, can_be_approved, can_be_chosen
from policy.panes.observations import APPROVABLE, Dialog
from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.operations import advice
from watcher.operations.jobs.last_words import last_words
from watcher.operations.jobs.work import in_words, work_of
from watcher.operations.overview import Overview, OverviewReader
from watcher.operations.panes.notes import with_note
from watcher.operations.queue.listing import PrintedTask, list_tasks
from watcher.registry.state import JobState, PaneRow
from watcher.text import one_line, printable
from watcher.turn_text import turn_facts
from watcher.web.actions import ShownJob

MAX_TASKS = 100
_TASK_ORDER = ("running", "failed", "waiting", "skipped", "done")
FRESH_SECONDS = 0.15
_UNWATCHED_FRESH_SECONDS = 1.0
"""With no watcher's rows to read, every pane must be looked at."""

Group = Literal["asks", "held", "unread", "other"]


class Advice(Struct, frozen=True):
    sentence: str
    command: str
    action: Action | None
    """None unless one tap can do it."""
    last_words: str | None

    @classmethod
    def of(cls, sentence: str, command: str, action: Action | None, words: str | None) -> "Advice":
        taps = action is not None and advice.takes_one_key(action)
        return cls(printable(sentence), printable(command), action if taps else None, words)


class JobCard(Struct, frozen=True):
    job_id: str
    summary: str
    reasons: tuple[str, ...]
    """The gate's. They tell the page when to read the job again."""
    advice: Advice | None = None
    shown: ShownJob | None = None
    changed: str | None = None


class Card(Struct, frozen=True, omit_defaults=True):
    key: str
    group: Group
    agent: str
    state: str
    where: str
    since: float | None = None
    pane: str | None = None
    generation: str | None = None
    window: str | None = None
    branch: str | None = None
    note: str | None = None
    dialog: Dialog | None = None
    approvable: bool = False
    deniable: bool = False
    choosable: tuple[bool, ...] = ()
    """For each of the dialog's options."""
    cut_note: str | None = None
    turn: float | None = None
    turn_facts: tuple[str, ...] = ()
    last_words: str | None = None
    job: JobCard | None = None


class TaskCard(Struct, frozen=True):
    task_id: str
    name: str
    state: str
    job_id: str | None
    reason: str | None
    command: str | None
    """Set if the task needs a person, and no job's card says so."""


class CardList(Struct, frozen=True):
    watched: bool
    troubles: list[str]
    cards: list[Card]
    tasks: list[TaskCard]
    more_tasks: int


class CardLoader:
    """One reading serves every device that asks at about that time. With none asking, nothing is read."""

    def __init__(self, context: Context) -> None:
        self._troubles: list[str] = []
        self._context, self._lock = replace(context, tell=self._troubles.append), threading.Lock()
        self._latest: tuple[CardList, str] | None = None
        self._good_until = 0.0
        self._overview = OverviewReader(self._context, "the buttons are off")
        self._task_cards: list[TaskCard] = []
        self._words: dict[str, tuple[int, str | None]] = {}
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
        self._good_until = 0.0

    def _card_list(self, seen: Overview) -> CardList:
        snapshot, rows, jobs, states = seen.snapshot, seen.panes, seen.jobs, seen.states
        self._words = {job_id: said for job_id, said in self._words.items() if job_id in jobs}
        items, row_of, cards = seen.attention(), {row.pane: row for row in rows}, []
        needs = {item.id: item.need for item in items}
        unplaced = {job_id: self._job_card(job, states.get(job_id), needs.get(job_id)) for job_id, job in jobs.items()}
        needy = {pane: row_of[pane] for item in items if (pane := item.pane) and (item.waits or row_of[pane].unread)}
        for row in (needy | row_of).values():
            job = unplaced.pop(row.job_id or "", None)
            group: Group = "asks" if asks(row) else "unread" if row.unread else "held" if row.pane in needy else "other"
            row = with_note(row, states.get(row.job_id or ""))
            cards.append(_pane_card(row, group, job))
        cards += [_paneless_card(jobs[job_id], card) for job_id, card in unplaced.items()]
        cards.sort(key=lambda card: get_args(Group).index(card.group))
        tasks = self._tasks(seen)
        troubles = [printable(one) for one in dict.fromkeys(self._troubles)]
        return CardList(snapshot is not None, troubles, cards, tasks[:MAX_TASKS], len(tasks[MAX_TASKS:]))

    def _tasks(self, seen: Overview) -> list[TaskCard]:
        """Those that matter most come first. A queue can be long, so it is read once a tick."""
        if (snapshot := seen.snapshot) is None or snapshot.written != self._tasks_read_at:
            try:
                tasks = list_tasks(self._context)
            except PanewatchError as error:
                self._context.tell(str(error))
                return []
            needs = {item.id: item.need for item in seen.attention(tasks) if item.kind == "task"}
            cards = [_task_card(task, needs.get(task.task_id)) for task in tasks]
            self._task_cards = sorted(cards, key=lambda card: (card.command is None, _TASK_ORDER.index(card.state)))
            self._tasks_read_at = snapshot.written if snapshot else None
        return self._task_cards

    def _job_card(self, job: Job, state: JobState | None, need: Escalation | None) -> JobCard:
        card = JobCard(job.job_id, printable(job.summary), state.verdict.reasons if state else ())
        if need is None:
            return card
        shown = self._overview.shown_of(job)
        advised = Advice.of(need.sentence, need.command, need.action, self._last_words(job))
        work = work_of(self._context, job)
        return msgspec.structs.replace(card, advice=advised, shown=ShownJob.of(shown), changed=work and in_words(work))

    def _last_words(self, job: Job) -> str | None:
        """Each costs a look at the pane, so they are kept while the job stays as it is."""
        if self._words.get(job.job_id, (None,))[0] != job.version:
            self._words[job.job_id] = job.version, last_words(self._context, job)
        return self._words[job.job_id][1]


def _printable_dialog(dialog: Dialog) -> Dialog:
    options, descriptions = (tuple(map(printable, texts)) for texts in (dialog.options, dialog.descriptions))
    return Dialog(dialog.id, dialog.kind, printable(dialog.text), options, cut=dialog.cut, descriptions=descriptions)


def _pane_card(row: PaneRow, group: Group, job: JobCard | None) -> Card:
    dialog, turn = row.dialog, row.turn
    return Card(
        key=row.pane,
        group=group,
        agent=row.agent or "",
        state=row.state,
        where=printable(row.location),
        since=row.began,
        pane=row.pane,
        generation=row.generation,
        window=row.window,
        branch=row.branch,
        note=row.note,
        dialog=dialog and _printable_dialog(dialog),
        approvable=dialog is not None and can_be_approved(dialog),
        deniable=dialog is not None and dialog.kind in APPROVABLE,
        choosable=tuple(can_be_chosen(dialog, label) for label in dialog.options) if dialog else (),
        cut_note=CUT_NOTE if dialog and dialog.cut else None,
        turn=turn.ended_at if turn else None,
        turn_facts=tuple(turn_facts(turn)) if turn else (),
        last_words=turn.last_words if turn else None,
        job=job,
    )


def _paneless_card(job: Job, card: JobCard) -> Card:
    """Its pane is gone, or on another server."""
    group: Group = "held" if card.advice else "other"
    return Card(job.job_id, group, job.binding.agent, job.status, job.binding.pane, job=card)


def _task_card(task: PrintedTask, need: Escalation | None) -> TaskCard:
    reason = need.sentence if need else task.reason
    command = printable(need.command) if need else None
    return TaskCard(task.task_id, task.label, task.state, task.job_id, reason and one_line(reason, 500), command)

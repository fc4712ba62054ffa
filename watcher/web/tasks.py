"""The queue on the page: the batch, a card for each task, and what a task opens to."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from policy.attention import AttentionItem
from policy.failure_text import log_in
from policy.jobs.record import Escalation
from watcher.context import Context
from watcher.operations.queue import story
from watcher.operations.queue.batch import Batch
from watcher.operations.queue.listing import PrintedTask
from watcher.text import one_line, printable
from watcher.web.changes import ChangedFiles, files_of
from watcher.web.texts import Text, abridged

_TASK_ORDER = ("running", "failed", "waiting", "skipped", "done")


class TaskCard(Struct, frozen=True):
    task_id: str
    name: str
    state: str
    job_id: str | None
    reason: str | None
    command: str | None
    """Set if the task needs a person, and no job's card says so."""


class BatchCard(Struct, frozen=True):
    counts: dict[str, int]
    branches: list[str]
    paused: bool

    @classmethod
    def of(cls, batch: Batch) -> "BatchCard":
        counts: dict[str, int] = {state: count for state, count in batch.counts.items() if count}
        return cls(counts, [printable(name) for name in batch.branches], batch.paused)


class TaskDetails(Struct, frozen=True):
    card: TaskCard
    shown: story.DisplayedTask
    prompt: Text
    steps: tuple[story.StoryStep, ...]
    has_output: bool
    """The failed command printed more than the last step has."""
    branch: str | None
    commit: str | None
    kept: str | None
    can_retry: bool
    needs_note: bool
    can_remove: bool
    change: ChangedFiles | None
    """None while it runs: its job has the change then."""


def task_cards(tasks: Iterable[PrintedTask], items: Iterable[AttentionItem]) -> list[TaskCard]:
    """Those that matter most come first."""
    needs = {item.id: item.need for item in items if item.kind in ("task", "failed")}
    cards = [_task_card(task, needs.get(task.task_id)) for task in tasks]
    return sorted(cards, key=lambda card: (card.command is None, _TASK_ORDER.index(card.state)))


def _task_card(task: PrintedTask, need: Escalation | None) -> TaskCard:
    reason = printable(need.sentence) if need else task.reason and one_line(task.reason)
    command = printable(need.command) if need else None
    return TaskCard(task.task_id, task.label, task.state, task.job_id, reason, command)


def _without_log_path(step: story.StoryStep) -> story.StoryStep:
    """A phone cannot open it."""
    return replace(step, detail="\n".join(line for line in (step.detail or "").split("\n") if not log_in(line)) or None)


def task_details(context: Context, word: str) -> TaskDetails:
    told = story.task_story(context, word)
    task, steps = told.task, tuple(map(_without_log_path, told.steps))
    output = story.whole_output(context, task.task_id).strip() if told.has_output and steps else ""
    return TaskDetails(
        card=_task_card(task, task.needs_person),
        shown=told.shown,
        prompt=abridged(told.prompt, "task-prompt", task.task_id),
        steps=steps,
        has_output=bool(output) and output not in (steps[-1].detail or ""),
        branch=task.branch,
        commit=task.commit,
        kept=task.kept,
        can_retry=told.can_retry,
        needs_note=told.needs_note,
        can_remove=told.can_remove,
        change=None if task.state == "running" else files_of(context, "task", task.task_id),
    )

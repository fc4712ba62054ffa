"""What a device can do. Each action is the body of one POST, and names what was on display."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, ClassVar

from msgspec import Meta, Struct

from policy.actions import Action
from shadow.journal import Journal
from watcher.clock import Clock
from watcher.context import Context
from watcher.errors import BadInput, PanewatchError, Refused
from watcher.operations import advice, opening
from watcher.operations.panes import answers, turns
from watcher.operations.panes.jump import mark_read
from watcher.operations.queue import control, task_actions
from watcher.operations.queue.story import DisplayedTask
from watcher.registry.audit import Audit
from watcher.text import one_line, printable

Id = Annotated[str, Meta(pattern=r"\A[!-~]{1,100}\Z")]


class PageAction(Struct, frozen=True):
    def subject(self) -> dict[str, str]:
        """What it acts on, for the audit log. That is always its first field."""
        return {name: getattr(self, name) for name in self.__struct_fields__[:1]}

    def run(self, context: Context) -> str:
        """Returns what came of it, as a sentence."""
        raise NotImplementedError


class Approve(PageAction, frozen=True):
    how: ClassVar[answers.How] = "approved"
    pane: Id
    dialog: Id

    def run(self, context: Context) -> str:
        return _in_words(answers.answer(context, self.pane, self.how, self.dialog))


class Deny(Approve, frozen=True):
    how: ClassVar[answers.How] = "denied"


class Answer(PageAction, frozen=True):
    pane: Id
    dialog: Id
    option: str | int | None = None
    text: str | None = None

    def run(self, context: Context) -> str:
        option = None if self.option is None else str(self.option)
        return _in_words(answers.answer(context, self.pane, "answered", self.dialog, option, self.text))


def _in_words(answered: answers.Answered) -> str:
    return f"{answered.how.capitalize()} in {answered.pane}: {one_line(answered.text or answered.option)}"


class Say(PageAction, frozen=True):
    pane: Id
    generation: Id
    text: str
    turn: float | None = None
    """When the turn that this replies to ended."""

    def run(self, context: Context) -> str:
        turns.reply(context, self.pane, _typed(self.text, "the reply"), self.generation, self.turn)
        return f"Sent to {self.pane}."


def _typed(text: str, what: str) -> str:
    if not text.strip():
        raise BadInput(f"nothing was sent: {what} is empty. Type it first.")
    return text


class MarkRead(PageAction, frozen=True):
    pane: Id
    turn: float

    def run(self, context: Context) -> str:
        turns.require_turn(context, self.pane, self.turn)
        mark_read(context, self.pane)
        return f"Marked {self.pane} as read."


class ShownJob(PageAction, frozen=True):
    """`advice.DisplayedJob`, in the words of the API. Null says that there was none, so neither may be left out."""

    job_id: Id
    attempt_id: int
    seal: str | None
    fingerprint: str | None
    report: str | None = None
    blocker: str | None = None

    @classmethod
    def of(cls, shown: advice.DisplayedJob) -> "ShownJob":
        return ShownJob(shown.job_id, shown.attempt_id, shown.seal, shown.tree, shown.report, shown.blocker)

    @property
    def shown(self) -> advice.DisplayedJob:
        return advice.DisplayedJob(self.job_id, self.attempt_id, self.seal, self.fingerprint, self.report, self.blocker)


class Accept(ShownJob, frozen=True):
    def run(self, context: Context) -> str:
        return advice.accept(context, self.shown)


class Cancel(ShownJob, frozen=True):
    def run(self, context: Context) -> str:
        return advice.cancel(context, self.shown)


class TakeAdvice(ShownJob, frozen=True, kw_only=True):
    action: Action

    def run(self, context: Context) -> str:
        context.engine.audit.record("advice", **self.subject(), request=self.action.name, source=context.source)
        return advice.take(context, self.action, self.shown)


class Reply(ShownJob, frozen=True, kw_only=True):
    text: str

    def run(self, context: Context) -> str:
        return advice.reply(context, self.shown, _typed(self.text, "the reply"))


class RemoveTask(PageAction, frozen=True):
    task_id: Id
    job_id: Id | None

    def run(self, context: Context) -> str:
        return task_actions.remove(context, DisplayedTask(self.task_id, self.job_id))


class RetryTask(PageAction, frozen=True):
    task_id: Id
    job_id: Id | None
    note: str = ""

    def run(self, context: Context) -> str:
        return task_actions.retry(context, DisplayedTask(self.task_id, self.job_id), self.note.strip())


class AddTask(PageAction, frozen=True):
    """On the branch of that task."""

    task_id: Id
    prompt: str

    def run(self, context: Context) -> str:
        return task_actions.add_beside(context, self.task_id, _typed(self.prompt, "the task"))


class ResumeQueue(PageAction, frozen=True):
    def run(self, context: Context) -> str:
        control.resume(context)
        return "The queue goes on."


class MarkOpened(PageAction, frozen=True):
    id: Id
    """Of a job that ended in an error, or a pane whose agent exited."""

    def run(self, context: Context) -> str:
        opening.mark_opened(context, self.id)
        return "Marked as read."


ACTIONS: Mapping[str, type[PageAction]] = {
    "approve": Approve,
    "deny": Deny,
    "answer": Answer,
    "say": Say,
    "read": MarkRead,
    "accept": Accept,
    "cancel": Cancel,
    "advice": TakeAdvice,
    "reply": Reply,
    "opened": MarkOpened,
    "task/retry": RetryTask,
    "task/remove": RemoveTask,
    "task/add": AddTask,
    "queue/resume": ResumeQueue,
}


class Outcome(Struct, frozen=True):
    done: str
    notes: list[str]
    """What a command would say on stderr."""


class _DeviceAudit(Audit):
    def __init__(self, device: str, outcomes: list[object], journal: Journal, clock: Clock) -> None:
        super().__init__(journal, clock)
        self._device, self._outcomes = device, outcomes

    def record(self, event: str, **fields: object) -> None:
        self._outcomes.append(fields.get("outcome"))
        super().record(event, **fields, device=self._device)


def perform(base: Context, device: str, name: str, action: PageAction) -> Outcome:
    """Every audit line that comes of it names the device, and a refusal always has one."""
    notes, outcomes = list[str](), list[object]()
    context = replace(base, tell=notes.append, audit_type=partial(_DeviceAudit, device, outcomes))
    try:
        return Outcome(printable(action.run(context)), [printable(note) for note in notes])
    except PanewatchError as error:
        if isinstance(error, Refused | BadInput) and "refused" not in outcomes:
            why = {"outcome": "refused", "detail": one_line(str(error), 500)}
            context.engine.audit.record("refused", **action.subject(), request=name, source=context.source, **why)
        raise

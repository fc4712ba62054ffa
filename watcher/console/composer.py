"""Text that is being written for one agent. It is bound to that agent from its first key, whatever the list does."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct
from rich.text import Text

from watcher.console.actions import KeyAction
from watcher.console.editor import Editor
from watcher.console.panels import rule, wrapped
from watcher.console.rows import Row
from watcher.console.styles import plain
from watcher.context import Context
from watcher.operations.panes import answers, turns
from watcher.operations.queue import adding, task_actions
from watcher.operations.queue.drafting import TaskSpec

_LINES_SHOWN = 4
_CHARS_AROUND_CARET = 1000


def can_be_written_to(row: Row) -> bool:
    return bool(row.pane and row.generation and row.state != "exited")


def takes_a_task(row: Row) -> bool:
    return row.branch_task is not None or can_be_written_to(row)


def can_be_retried(row: Row) -> bool:
    return row.task is not None and row.task.state not in ("waiting", "running")


def takes_an_answer(row: Row) -> bool:
    return bool(row.pane and row.dialog and row.dialog.text_option)


class Purpose(Struct, frozen=True):
    title: str
    """Comes before the agent's place."""
    verb: str
    run: Callable[[str, Context, Row], str]
    needs_idle: bool = False
    applies: Callable[[Row], bool] = can_be_written_to
    lacking: str = "that row has no agent on this machine"
    needs_text: bool = True


def _reply(text: str, context: Context, row: Row) -> str:
    assert row.pane and row.generation
    turns.reply(context, row.pane, text, row.generation, row.turn.ended_at if row.turn else None)
    return f"Sent to {row.where}."


def _answer(text: str, context: Context, row: Row) -> str:
    assert row.pane and row.dialog
    answers.answer(context, row.pane, "answered", row.dialog.id, text=text)
    return f"Answered in {row.where}."


def _add_task(text: str, context: Context, row: Row) -> str:
    if row.branch_task:
        return task_actions.add_beside(context, row.branch_task.task_id, text)
    assert row.pane
    [task] = adding.add(context, [TaskSpec(prompt=text, on=(row.pane,))])
    return f"Task {task.name} is queued for {row.where}."


def _retry(text: str, context: Context, row: Row) -> str:
    assert row.shown_task
    return task_actions.retry(context, row.shown_task, text)


PURPOSES = {
    "s": Purpose("reply to", "send", _reply, needs_idle=True),
    "t": Purpose("a task for", "queue", _add_task, applies=takes_a_task),
    "R": Purpose(
        "a note, if any, for the next try at",
        "retry",
        _retry,
        False,
        can_be_retried,
        "that row is not a task that has ended",
        False,
    ),
}
_ANSWER = Purpose("your own answer for", "answer", _answer, applies=takes_an_answer, lacking="it asks for no text")


def purpose_of(key: str, row: Row | None) -> Purpose | None:
    """The digit of an option that needs words opens a draft too, since those words are about to be typed."""
    if row and row.dialog and takes_an_answer(row):
        numbered = {str(number): label for number, label in enumerate(row.dialog.options, 1)}
        if key == "s" or (numbered.get(key) == row.dialog.text_option and numbered[key] in row.dialog.keyless):
            return _ANSWER
    return PURPOSES.get(key)


class Draft:
    def __init__(self, purpose: Purpose, row: Row) -> None:
        self.purpose, self.row, self.editor = purpose, row, Editor()

    @property
    def hopeless(self) -> str | None:
        return None if self.purpose.applies(self.row) else self.purpose.lacking

    def why_not(self, selected: Row | None) -> str | None:
        """What keeps it from going to the row that is selected now."""
        ours = self.row
        if self.hopeless:
            return self.hopeless
        if selected is None or (selected.key, selected.generation) != (ours.key, ours.generation):
            return f"task {ours.where} has gone" if ours.task else f"the agent in {ours.where} has gone"
        if self.purpose is PURPOSES["R"] and selected.shown_task != ours.shown_task:
            return f"task {ours.where} has run again since. Esc keeps the note"
        if self.purpose is _ANSWER and (selected.dialog and selected.dialog.id) != (ours.dialog and ours.dialog.id):
            return f"the question in {ours.where} has changed. Esc keeps the text"
        if self.purpose.needs_text and not self.editor.text.strip():
            return "there is no text"
        if self.purpose.needs_idle and selected.state != "idle":
            return f"{ours.where} is {selected.state}. Esc keeps the text for later"
        return None

    @property
    def action(self) -> KeyAction:
        purpose = self.purpose
        return KeyAction(purpose.verb, purpose.applies, partial(purpose.run, self.editor.text), purpose.lacking)


class Composer:
    """A draft is kept until it has been sent, and is offered again only for the same agent."""

    def __init__(self) -> None:
        self.draft: Draft | None = None
        """The open one."""
        self._kept: dict[tuple[Purpose, str, str | None], Draft] = {}

    def open(self, purpose: Purpose, row: Row) -> Draft:
        self.draft = self._kept.pop((purpose, row.key, row.generation), None) or Draft(purpose, row)
        self.draft.row = row
        return self.draft

    def put_aside(self, draft: Draft) -> None:
        self.draft = None if self.draft is draft else self.draft
        key = draft.purpose, draft.row.key, draft.row.generation
        if (other := self._kept.setdefault(key, draft)) is not draft:
            other.editor.insert(draft.editor.text)

    @property
    def content(self) -> tuple[str, str, str] | None:
        draft = self.draft
        if draft is None:
            return None
        task = draft.row.branch_task if draft.purpose is PURPOSES["t"] else None
        return (
            f"{draft.purpose.title} {task.branch if task else draft.row.where}",
            draft.editor.before,
            draft.editor.after,
        )


def draft_lines(content: tuple[str, str, str] | None, width: int) -> list[Text]:
    """Those around the caret."""
    if content is None:
        return []
    title, before, after = content
    under = after[:1].strip()
    # A no-break space, since wrapping drops a plain one at a line's end.
    caret = plain(under or "\u00a0", "reverse")
    rest = after[1:] if under or after[:1] == " " else after
    lines = wrapped(
        Text.assemble(plain(before[-_CHARS_AROUND_CARET:]), caret, plain(rest[:_CHARS_AROUND_CARET])), width
    )
    at = next((index for index, line in enumerate(lines) if line.spans), 0)
    top = max(min(at - _LINES_SHOWN // 2, len(lines) - _LINES_SHOWN), 0)
    size = f" ({len(before) + len(after)} characters)" if len(lines) > _LINES_SHOWN else ""
    return [rule(title + size, width, "bold cyan"), *lines[top : top + _LINES_SHOWN]]

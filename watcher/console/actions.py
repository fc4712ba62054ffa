"""The keys that change something. Each acts on a row as it was displayed, and says what came of it."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct

from policy.panes.approvals import can_be_approved, can_be_offered
from policy.panes.observations import APPROVABLE
from shadow.lines import Label
from shadow.timeline import conclusion
from watcher.console.rows import Row
from watcher.context import Context
from watcher.errors import Refused
from watcher.operations import advice
from watcher.operations.panes import answers, checking, turns
from watcher.operations.panes.jump import jump
from watcher.operations.queue import control, task_actions
from watcher.operations.review import history


class KeyAction(Struct, frozen=True):
    name: str
    applies: Callable[[Row], object]
    run: Callable[[Context, Row], str]
    lacking: str
    """Why it does not apply, if it does not."""
    consents: bool = False
    """So the whole of the dialog, or of the advice, must have been on display."""
    tells_progress: bool = False
    """What it says on the way is of no interest once it is done."""


def _answer(how: answers.How, number: int | None, context: Context, row: Row) -> str:
    assert row.pane and row.dialog
    option = None if number is None else row.dialog.options[number - 1]
    answered = answers.answer(context, row.pane, how, row.dialog.id, option)
    return f"{answered.how.capitalize()} in {row.where}: {answered.option}"


def _vouch(context: Context, row: Row) -> str:
    assert row.pane and row.unvouched
    job = answers.already_answered(context, row.pane, row.unvouched.id)
    return f"Recorded that the dialog of job {job.job_id} was answered in its pane."


def _accept(context: Context, row: Row) -> str:
    assert row.shown
    return advice.accept(context, row.shown)


def _cancel(context: Context, row: Row) -> str:
    assert row.shown
    return advice.cancel(context, row.shown)


def _take_advice(context: Context, row: Row) -> str:
    if row.advice and row.shown:
        return advice.take(context, row.advice, row.shown)
    assert row.pane and row.failure
    if checking.failed_check(context, row.pane) != row.failure:
        raise Refused("nothing was sent: the check has run again since. Read it, then press again.")
    turns.say_failure(context, row.pane, row.failure, row.generation)
    return f"Sent the failure to {row.where}."


def advice_in_brief(row: Row) -> str:
    """What `y` would do."""
    name = row.advice.name if row.advice else "say"
    briefs = {"say": "send it", "retry_elsewhere": "retry", "vouch": "was answered", "accept_without": "excuse, accept"}
    return briefs.get(name, name)


def _label(word: Label, context: Context, row: Row) -> str:
    assert row.job_id
    line, attempt = history.label(context, row.job_id, word, row.attempt_id)
    counted = f"counts as {conclusion(attempt)}" if attempt else f"is labelled {word}"
    return f"{line.job_id}/{line.attempt_id} {counted}."


def _jump(context: Context, row: Row) -> str:
    jump(context, row.pane)
    return f"Jumped to {row.where}."


def _remove(context: Context, row: Row) -> str:
    assert row.shown_task
    return task_actions.remove(context, row.shown_task)


def _resume(context: Context, _row: Row) -> str:
    control.resume(context)
    return "The queue goes on."


def _can_be_approved(row: Row) -> bool:
    return row.dialog is not None and can_be_approved(row.dialog)


def _can_be_denied(row: Row) -> bool:
    return row.dialog is not None and row.dialog.kind in APPROVABLE


def _has_option(number: int, row: Row) -> bool:
    dialog = row.dialog
    return dialog is not None and number <= len(dialog.options) and can_be_offered(dialog, dialog.options[number - 1])


def _is_candidate(row: Row) -> bool:
    return row.verdict is not None and row.verdict.approved


_OR_CUT = "or its dialog is shown only in part"
_NO_QUESTION = "it asks for no approval"
_NO_OPTION = f"it has no such option that can be chosen from here, {_OR_CUT}"
JUMP = KeyAction("jump", lambda row: row.pane, _jump, "it has no pane here")
LABELS = {
    "+": KeyAction("done", lambda row: row.job_id, partial(_label, "done"), "it has no job"),
    "-": KeyAction("not done", lambda row: row.job_id, partial(_label, "not-done"), "it has no job"),
}
ACTIONS = {
    "a": KeyAction(
        "approve", _can_be_approved, partial(_answer, "approved", None), f"{_NO_QUESTION}, {_OR_CUT}", consents=True
    ),
    "d": KeyAction("deny", _can_be_denied, partial(_answer, "denied", None), _NO_QUESTION),
    **{
        str(n): KeyAction("choose", partial(_has_option, n), partial(_answer, "answered", n), _NO_OPTION, consents=True)
        for n in range(1, 10)
    },
    "v": KeyAction("was answered", lambda row: row.pane and row.unvouched, _vouch, "its job has no unanswered dialog"),
    "A": KeyAction("accept", _is_candidate, _accept, "it has no job that the gate approves", tells_progress=True),
    "y": KeyAction(
        "taking the next step",
        lambda row: row.advice or row.failure,
        _take_advice,
        "it has no next step that one key can take",
        consents=True,
        tells_progress=True,
    ),
    "X": KeyAction("cancel", lambda row: row.shown, _cancel, "it has no active job"),
    "D": KeyAction("remove", lambda row: row.task, _remove, "it is not a task, or its job is still active"),
    "P": KeyAction("resume", lambda row: row.state == "paused", _resume, "it is not the row of a paused queue"),
    **LABELS,
}

"""What comes first below the list: what the agent asks or said, what failed, and what a key would do about it."""

from rich.text import Text

from policy.actions import Action
from policy.gate.per_test import FAILED
from policy.jobs.verdicts import ConditionResult
from policy.panes.approvals import CUT_NOTE, pane_only_note
from watcher.console.panels import rule, sentence, wrapped
from watcher.console.rows import Row, cause_in_words
from watcher.console.styles import WAITING, plain
from watcher.turn_text import turn_facts

_SHORT_LINES, _TALL_LINES = 4, 10
_CUT = " … (o shows all of it)"
_ALONE_LINES = 3
"""So many more of the last words, where nothing follows them."""


def headline_lines(row: Row, tall: bool, width: int) -> list[Text]:
    """A key that consents counts only once the last of these has been on display."""
    if row.dialog:
        return _dialog(row, width)
    most, alone = (_TALL_LINES if tall else _SHORT_LINES), not (row.job_id or row.failure)
    parts = _said(row, most + _ALONE_LINES * alone, width), _failure(row, width), _need(row, most, width)
    lines: list[Text] = []
    for part in filter(None, parts):
        lines += [Text(), *part] if tall and lines else part
    return lines


def _dialog(row: Row, width: int) -> list[Text]:
    assert row.dialog
    lines = [rule(f"{row.where} asks ({row.dialog.kind})", width, WAITING)]
    if row.dialog.cut:
        lines += wrapped(sentence(CUT_NOTE, "bold red"), width)
    lines += wrapped(plain(row.dialog.text), width)
    for number, (label, description) in enumerate(row.dialog.described_options, 1):
        lines += wrapped(plain(label), width, Text(f" {number} ", "bold"))
        lines += wrapped(plain(description, "dim"), width, "   ") if description else []
    if note := pane_only_note(row.dialog):
        lines += wrapped(plain(note, "bold"), width)
    return lines


def _ending(text: str, most: int, width: int) -> list[Text]:
    """A question, or a test's verdict, comes last."""
    lines = wrapped(plain(text), width)
    if len(lines) > most:
        lines = [line for line in lines if line.plain.strip()]
    return lines if len(lines) <= most else [Text(_CUT, "dim"), *lines[1 - most :]]


def _beginning(text: str, most: int, width: int) -> list[Text]:
    lines = wrapped(plain(text), width)
    return lines if len(lines) <= most else [*lines[: most - 1], Text(_CUT, "dim")]


def _said(row: Row, most: int, width: int) -> list[Text]:
    turn = row.turn
    if turn is None or not (turn.last_words or (turn.setback and not row.need)):
        return []
    title = " · ".join([f"{row.where} {'said' if turn.last_words else 'stopped'}", *turn_facts(turn)])
    return [rule(title, width), *(_ending(turn.last_words, most, width) if turn.last_words else ())]


def _failure(row: Row, width: int) -> list[Text]:
    if row.failure is None:
        return []
    return [rule("a check failed; y sends this", width, "bold red"), *wrapped(plain(row.failure), width)]


def failed_check(row: Row) -> ConditionResult | None:
    holds = row.verdict.holds.values() if row.verdict else ()
    return next((finding for finding in holds if finding.reason == "check_failed"), None)


def _need(row: Row, most: int, width: int) -> list[Text]:
    need, advice, failed = row.need, row.advice, failed_check(row)
    if need is None:
        return []
    lines = [rule(cause_in_words(need.cause), width, WAITING)]
    if failed and advice and advice.name == "say":  # The need's own sentence has the output on one line.
        name, _, output = failed.sentence.partition("\n")
        # Where the failed tests are known, they come first.
        shown = (_beginning if f": {FAILED} " in name else _ending)(output, most, width)
        lines += [*wrapped(sentence(name, WAITING), width), *(shown if output else ())]
    else:
        lines += wrapped(sentence(need.sentence, WAITING), width)
    return lines + _next_step(need.command, advice, width)


def _next_step(command: str, advice: Action | None, width: int) -> list[Text]:
    if advice and advice.name == "say":
        return wrapped(plain(advice.text or ""), width, Text(" y sends: ", "bold"))
    return wrapped(sentence(command), width, Text(" y runs: ", "bold") if advice else Text(" Next: ", "dim"))

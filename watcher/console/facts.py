"""What is said of the selected row: its dialog, what it needs, the gate's checklist, its timeline, report and diff."""

import time

from rich.console import Console
from rich.text import Text

from policy.verdicts import Verdict
from shadow.timeline import Step, conclusion
from watcher.console.details import Details
from watcher.console.panels import rule
from watcher.console.rows import Remote, Row
from watcher.console.styles import WAITING, mark, plain
from watcher.operations.review.attempt_reports import Excerpt
from watcher.operations.review.attempt_work import AttemptWork
from watcher.text import one_line

_SENTENCE_CHARS = 1000
_NAME_WIDTH = 18
_ROOM_FOR_SENTENCES = 50
_STEPS_SHOWN = 50
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan", "d": "bold"}
_measure = Console()


def wrapped(text: Text, width: int, lead: Text | str = " ") -> list[Text]:
    """Later lines hang under the first."""
    lead = Text.assemble(lead)
    lines = text.wrap(_measure, max(width - lead.cell_len, 4), overflow="fold")
    return [Text.assemble(" " * lead.cell_len if index else lead, line) for index, line in enumerate(lines)]


def _sentence(text: str, style: str = "") -> Text:
    return Text(one_line(text, _SENTENCE_CHARS), style)


def facts(row: Row | None, details: Details, airy: bool, width: int) -> list[Text]:
    """`airy` leaves a blank line between the parts."""
    if row is None:
        return []
    if row.remote:
        return _remote(row, row.remote, width)
    parts = [dialog_lines(row, width), _job(row, row.verdict or details.verdict, width) if row.job_id else []]
    if not any(parts) and row.note:
        parts.append([rule(row.where, width), *wrapped(_sentence(row.note), width)])
    if details.trouble:
        parts.append(wrapped(_sentence(details.trouble, "red"), width))
    lines: list[Text] = []
    for part in (*parts, _timeline(details.steps, width)):
        lines += [Text(), *part] if airy and lines and part else part
    return lines


def dialog_lines(row: Row, width: int) -> list[Text]:
    if (dialog := row.dialog) is None:
        return []
    lines = [rule(f"{row.where} asks ({dialog.kind})", width, WAITING), *wrapped(plain(dialog.text), width)]
    for number, label in enumerate(dialog.options, 1):
        lines += wrapped(_sentence(label), width, Text(f" {number} ", "bold"))
    return lines


def _job(row: Row, verdict: Verdict | None, width: int) -> list[Text]:
    word = f": {verdict.name}" if verdict else ""
    name = f"{row.job_id}/{row.attempt_id}{word}"
    lines = [rule(name if width < _ROOM_FOR_SENTENCES else f"job {name}", width)]
    if row.reviewed:
        lines += wrapped(_sentence(conclusion(row.reviewed).capitalize() + "."), width)
    if row.need and not row.dialog:
        lines += wrapped(_sentence(row.need.sentence, WAITING), width)
        lines += wrapped(_sentence(row.need.command), width, Text(" Next: ", "dim"))
    for condition, finding in verdict.conditions.items() if verdict else ():
        lead = Text.assemble(" ", mark(finding.result, row.waits), f" {condition:{_NAME_WIDTH}}")
        if finding.reason == "dialog_open" and row.dialog:
            lines.append(lead.append("The dialog above is open."))
        elif finding.result == "pass":
            lead.append_text(_sentence(finding.sentence if width >= _ROOM_FOR_SENTENCES else "", "dim"))
            lead.truncate(width, overflow="ellipsis")
            lines.append(lead)
        elif width >= _ROOM_FOR_SENTENCES:
            lines += wrapped(_sentence(finding.sentence), width, lead)
        else:
            lines += [lead, *wrapped(_sentence(finding.sentence), width, "   ")]
    return lines + (wrapped(_sentence(row.summary), width, Text(" Task: ", "dim")) if row.summary else [])


def _timeline(steps: list[Step], width: int) -> list[Text]:
    lines = [rule("timeline, newest first", width)] if steps else []
    for step in reversed(steps[-_STEPS_SHOWN:]):
        when = time.strftime(" %H:%M:%S ", time.localtime(step.line.at))
        lines += wrapped(_sentence(step.headline), width, Text(when, "dim"))
    return lines


def _remote(row: Row, remote: Remote, width: int) -> list[Text]:
    lines = [rule(row.where, width)]
    if remote.note:
        stale = " Its rows are the last that were known." if remote.silent else ""
        lines += wrapped(_sentence(f"{remote.host}: {remote.note}.{stale}", "red" if remote.silent else ""), width)
    for text, style in ((row.note, WAITING if row.waits else ""), (row.summary, "")):
        lines += wrapped(_sentence(text, style), width) if text and text != remote.note else []
    for purpose, command in (("look", remote.look), ("act", remote.act)):
        lines += [Text(f" To {purpose}:", "dim"), *wrapped(plain(command), width, "   ")] if command else []
    return lines


def report(excerpt: Excerpt | None, work: AttemptWork | None, width: int) -> list[Text]:
    """What panewatch found comes before what the agent says."""
    if excerpt is None:
        return []
    work = work or AttemptWork()
    lines = [rule("work", width)] if work.summary else []
    lines += [line for fact in work.summary for line in wrapped(_sentence(fact), width)]
    lines += [rule("report", width), *_caveat(excerpt.caveat, width), *wrapped(plain(excerpt.text.rstrip()), width)]
    if work.diff:
        lines += [rule("diff", width), *_caveat(work.caveat, width)]
        for row in work.diff.removesuffix("\n").split("\n"):
            lines += wrapped(plain(row, _DIFF_STYLES.get(row[:1], "")), width)
    return lines


def _caveat(caveat: str | None, width: int) -> list[Text]:
    return wrapped(Text(caveat, WAITING), width) if caveat else []

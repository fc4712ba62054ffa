"""What is said of the selected row: its headline, the gate's checklist, its timeline, and its report."""

import time

from rich.text import Text

from policy.failure_text import gist
from policy.jobs.verdicts import Verdict
from shadow.timeline import Step, conclusion
from watcher.console.details import Details
from watcher.console.diffs import diff_lines
from watcher.console.headline import headline_lines
from watcher.console.panels import rule, sentence, wrapped
from watcher.console.rows import Remote, Row
from watcher.console.styles import WAITING, mark, plain
from watcher.operations.queue.listing import PrintedTask
from watcher.operations.queue.story import TaskStory
from watcher.operations.review.attempt_reports import Excerpt
from watcher.operations.review.attempt_work import AttemptWork

_NAME_WIDTH = 18
_ROOM_FOR_SENTENCES = 50
_STEPS_SHOWN = 50


def facts(row: Row | None, details: Details, airy: bool, width: int) -> list[Text]:
    """`airy` leaves a blank line between the parts."""
    if row is None:
        return []
    if row.remote:
        return _remote(row, row.remote, width)
    headline, verdict = headline_lines(row, airy, width), row.verdict or details.verdict
    pending = (
        [rule("what the watcher will do", width), *wrapped(sentence(details.pending), width)] if details.pending else []
    )
    error = [rule("error", width, "bold red"), *wrapped(sentence(row.note), width)] if row.state == "error" else []
    parts = [headline, pending, error, _job(row, verdict, width) if row.job_id else []]
    parts += [_task(row.task, width), _story(details.story, width)] if row.task else []
    if not any(parts) and row.note:
        parts.append([rule(row.where, width), *wrapped(sentence(row.note), width)])
    if details.trouble:
        parts.append(wrapped(sentence(details.trouble, "red"), width))
    lines: list[Text] = []
    for part in (*parts, _timeline(details.steps, width)):
        lines += [Text(), *part] if airy and lines and part else part
    return lines


def _job(row: Row, verdict: Verdict | None, width: int) -> list[Text]:
    word = "" if verdict is None else ": approved" if verdict.approved else ": held"
    name = f"{row.job_id}/{row.attempt_id}{word}"
    lines = [rule(name if width < _ROOM_FOR_SENTENCES else f"job {name}", width)]
    if row.reviewed:
        lines += wrapped(sentence(conclusion(row.reviewed).capitalize() + "."), width)
    for condition, finding in verdict.conditions.items() if verdict else ():
        prefix = Text.assemble(" ", mark(finding.result, row.waits), f" {condition:{_NAME_WIDTH}}")
        if finding.reason == "dialog_open" and row.dialog:
            lines.append(prefix.append("The dialog above is open."))
        elif finding.result == "pass":
            prefix.append_text(sentence(finding.sentence if width >= _ROOM_FOR_SENTENCES else "", "dim"))
            prefix.truncate(width, overflow="ellipsis")
            lines.append(prefix)
        elif "\n" in finding.sentence:  # a check's output
            lines += [prefix, *wrapped(plain(finding.sentence), width, "   ")]
            lines += wrapped(Text("o shows all that it printed.", "dim"), width, "   ")
        elif width >= _ROOM_FOR_SENTENCES:
            lines += wrapped(sentence(finding.sentence), width, prefix)
        else:
            lines += [prefix, *wrapped(sentence(finding.sentence), width, "   ")]
    return lines + (wrapped(sentence(row.summary), width, Text(" Task: ", "dim")) if row.summary else [])


def _task(task: PrintedTask, width: int) -> list[Text]:
    need = task.needs_person
    why = plain(need.sentence if need else gist(task.reason or ""), WAITING if need or task.state == "failed" else "")
    lines = [rule(f"task {task.name}: {task.state}", width), *(wrapped(why, width) if why else ())]
    lines += wrapped(sentence(task.summary), width, Text(" Task: ", "dim"))
    return lines + (wrapped(sentence(need.command), width, Text(" Next: ", "dim")) if need else [])


def _story(story: TaskStory | None, width: int) -> list[Text]:
    lines = [rule("what happened", width)] if story and story.steps else []
    for step in story.steps if story else ():
        lines += wrapped(plain(step.title), width, Text.assemble(" ", mark(step.result, True), " "))
        lines += wrapped(plain(step.detail), width, "     ") if step.detail else []
    return lines + (
        wrapped(Text("o shows all that the command printed.", "dim"), width) if story and story.has_output else []
    )


def _timeline(steps: list[Step], width: int) -> list[Text]:
    lines = [rule("timeline, newest first", width)] if steps else []
    for step in reversed(steps[-_STEPS_SHOWN:]):
        when = time.strftime(" %H:%M:%S ", time.localtime(step.line.at))
        lines += wrapped(sentence(step.headline), width, Text(when, "dim"))
    if len(steps) > _STEPS_SHOWN:
        lines += wrapped(
            Text(f"… {len(steps) - _STEPS_SHOWN} earlier ones are in `panewatch shadow show`.", "dim"), width
        )
    return lines


def _remote(row: Row, remote: Remote, width: int) -> list[Text]:
    lines = [rule(row.where, width)]
    if remote.note:
        stale = " Its rows are the last that were known." if remote.silent else ""
        lines += wrapped(sentence(f"{remote.host}: {remote.note}.{stale}", "red" if remote.silent else ""), width)
    for text, style in (
        (row.note, WAITING if row.waits else ""),
        (row.last_words, ""),
        (row.summary, ""),
        (row.place, "dim"),
    ):
        lines += wrapped(sentence(text, style), width) if text and text != remote.note else []
    for purpose, command in (("look", remote.look), ("act", remote.act)):
        lines += [Text(f" To {purpose}:", "dim"), *wrapped(plain(command), width, "   ")] if command else []
    return lines


def report(excerpt: Excerpt | None, work: AttemptWork | None, width: int) -> list[Text]:
    """What panewatch found comes before what the agent says."""
    if excerpt is None:
        return []
    work = work or AttemptWork()
    lines = [rule("work", width)] if work.summary else []
    lines += [line for fact in work.summary for line in wrapped(sentence(fact), width)]
    caveat = wrapped(Text(excerpt.caveat, WAITING), width) if excerpt.caveat else []
    lines += [rule("report", width), *caveat, *wrapped(plain(excerpt.text.rstrip()), width)]
    if work.tests_changed:
        lines += diff_lines("what changed in the test files", work.tests_changed.diff, None, width)
    return lines + (diff_lines("diff", work.diff, work.caveat, width) if work.diff else [])

"""Long texts. A view gets a bounded part of each, and the page asks for the whole when a person does."""

import re
from collections.abc import Callable, Mapping

from msgspec import Struct

from policy.gate import rounds
from policy.jobs.record import Job
from watcher.context import Context
from watcher.errors import BadInput
from watcher.operations.jobs import records, whole_texts
from watcher.operations.panes import turns
from watcher.operations.queue import story
from watcher.operations.review.attempt_reports import present_excerpt
from watcher.text import printable

MAX_REPORT_BYTES = 8 << 20
"""Of a longer one, the caveat says that this is its start."""
_END_CHARS = 8000
_LEAD_LINES = 3
_FAILURE = re.compile(r"\b(FAIL(ED|URES?)?|ERROR|\w*Error|Traceback|panicked)\b|^not ok|\berror(:|\[)")


class Text(Struct, frozen=True):
    text: str
    rest: dict[str, str] | None = None
    """The query for `whole_text`, if this is not all of it."""


class Failure(Struct, frozen=True):
    headline: str
    output: Text


def abridged(text: str, kind: str, subject: str, is_cut: bool = False) -> Text:
    if len(text) > 2 * _END_CHARS:
        text, is_cut = f"{text[:_END_CHARS]}\n…\n{text[-_END_CHARS:]}", True
    return Text(_clean(text), {"kind": kind, "id": subject} if is_cut else None)


def said(words: str | None, kind: str, subject: str) -> Text | None:
    """For last words as a row has them, which begin with the mark if they are cut."""
    return abridged(words, kind, subject, words.startswith("…")) if words else None


def failure_of(context: Context, job: Job) -> Failure | None:
    """The failed check's output, from the failure on. Its last lines may be no more than a table of coverage."""
    failed = next((one for one in rounds.failures(job.proof.check_history) if not job.proof.excuses(one)), None)
    if failed is None or failed.cause == "tests_changed":
        return None
    headline = printable(f"{failed.require} failed{f' with exit code {failed.exit_code}' if failed.exit_code else ''}")
    log = whole_texts.failed_output(context, job) if failed.log else None
    if not log or failed.tests or failed.cause:  # then its output begins with our own account of it
        return Failure(headline, abridged(failed.output, "check", job.job_id, bool(log)))
    lines = log.split("\n")
    first = next((number for number, line in enumerate(lines) if _FAILURE.search(line[:500])), 0) - _LEAD_LINES
    return Failure(
        headline, abridged("\n".join(["…", *lines[first:]]) if first > 0 else log, "check", job.job_id, first > 0)
    )


def whole_text(context: Context, kind: str, subject: str) -> str:
    if kind not in _READERS:
        raise BadInput(f"the kinds of text are {', '.join(_READERS)}.")
    return _clean(_READERS[kind](context, subject) or "It is no longer there.")


def _clean(text: str) -> str:
    return printable(text.replace("\r\n", "\n").replace("\r", "\n")).strip("\n")


def _of_job(read: Callable[[Context, Job], str | None]) -> Callable[[Context, str], str | None]:
    return lambda context, job_id: read(context, records.find_job(context, job_id))


_READERS: Mapping[str, Callable[[Context, str], str | None]] = {
    "prompt": _of_job(whole_texts.prompt_of),
    "check": _of_job(whole_texts.failed_output),
    "report": _of_job(lambda context, job: present_excerpt(context, job, True, MAX_REPORT_BYTES).text),
    "job-words": _of_job(whole_texts.last_words),
    "pane-words": turns.whole_last_words,
    "task-prompt": lambda context, task: story.task_story(context, task).prompt,
    "task-output": story.whole_output,
}

"""All of each text that the selected row shows a part of: reading them, which is slow, and drawing them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from msgspec import Struct
from rich.text import Text

from watcher.console.panels import chopped, rule, wrapped
from watcher.console.rows import Row
from watcher.console.styles import plain
from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.operations.jobs import records, whole_texts
from watcher.operations.panes import turns
from watcher.operations.queue import story

_WRAPPED_CHARS = 50_000
"""Wrapping more than this by words would hold up the screen."""


class WholeText(Struct, frozen=True):
    key: str = ""
    parts: tuple[tuple[str, str], ...] = (("in full", "Reading…"),)
    """Each with its title."""


def read_whole_text(context: Context, row: Row) -> WholeText:
    parts = []
    try:
        for title, text in _parts(replace(context, tell=lambda _: None), row):
            parts += [(title, text)] if text else []
    except (PanewatchError, OSError) as error:
        parts.append(("cannot be read", str(error)))
    return WholeText(row.key, tuple(parts) or ((row.where, row.note or "It has no text."),))


def _parts(context: Context, row: Row) -> Iterator[tuple[str, str | None]]:
    if row.task:
        yield "why", story.whole_output(context, row.task.task_id)
        yield "the task", story.task_story(context, row.task.task_id).prompt
    elif row.job_id and not row.remote:
        job = context.engine.store.read(row.job_id)
        yield "the agent said", whole_texts.last_words(context, job) if job.active else None
        yield "why it needs you", row.need.sentence if row.need else job.detail
        yield "all that the failed check printed", whole_texts.failed_output(context, job)
        with suppress(PanewatchError):
            yield "report", records.result(context, job, row.attempt_id).decode("utf-8-sig", errors="replace")
        yield "prompt", whole_texts.prompt_of(context, job)
    else:
        yield (
            "the agent said",
            turns.whole_last_words(context, row.pane) if row.pane and row.last_words else row.last_words,
        )
        yield "the failed check", row.failure


def whole_lines(parts: tuple[tuple[str, str], ...], width: int) -> list[Text]:
    lines = []
    for title, text in parts:
        shown = plain(text.rstrip())
        lines.append(rule(title, width))
        if len(text) <= _WRAPPED_CHARS:
            lines += wrapped(shown, width)
        else:
            lines += [part for row in shown.plain.split("\n") for part in chopped(row, width)]
    return lines

"""The whole of each text that a job's record, or a list, has only a part of."""

import os
from contextlib import suppress
from pathlib import Path

from policy.gate import rounds
from policy.jobs.record import Job
from watcher.agents.records.reader import LAST_WORDS_CHARS
from watcher.checks.output import MAX_KEPT_BYTES
from watcher.context import Context
from watcher.files import read_regular
from watcher.operations.jobs.last_words import all_last_words
from watcher.registry import archive
from watcher.text import printable


def prompt_of(context: Context, job: Job) -> str:
    return _shown(archive.read_prompt(context.root, job))


def last_words(context: Context, job: Job) -> str | None:
    return with_cut_marked(all_last_words(context, job) or "", job.binding.pane) or None


def cut_note(words: str, pane: str) -> str | None:
    """Only the end of a very long message is read from an agent's record."""
    is_cut = len(words) >= LAST_WORDS_CHARS
    return f"The start of the message is left out. `panewatch jump {pane}` shows it." if is_cut else None


def with_cut_marked(words: str, pane: str) -> str:
    note = cut_note(words, pane)
    return _shown(f"[{note}]\n…{words}" if note else words).strip()


def failed_output(context: Context, job: Job) -> str | None:
    logs = (result.log for result in rounds.failures(job.proof.check_history) if result.log)
    return read_log(context, next(logs, None))


def is_log(context: Context, path: str | None) -> bool:
    """A path may have come from a command's output, so only our own logs count."""
    real = Path(os.path.realpath(path or "/"))
    return real.is_relative_to(os.path.realpath(context.root.proofs)) and real.suffix == ".log" and os.path.isfile(real)


def read_log(context: Context, path: str | None) -> str | None:
    with suppress(OSError):
        if path and is_log(context, path):
            return _shown(read_regular(Path(path), 2 * MAX_KEPT_BYTES).decode(errors="replace"))
    return None


def _shown(text: str) -> str:
    return printable(text.replace("\r\n", "\n").replace("\r", "\n"))

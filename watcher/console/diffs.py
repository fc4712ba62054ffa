"""The diff of the selected row: reading it, which runs git, and drawing it."""

from dataclasses import replace

from msgspec import Struct
from rich.text import Text

from watcher.console.panels import chopped, rule, wrapped
from watcher.console.rows import Row
from watcher.console.styles import WAITING, plain
from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.git.patches import ChangedFile
from watcher.operations.jobs import work
from watcher.operations.panes.changes import uncommitted
from watcher.operations.review import changes
from watcher.text import DIFF_STYLES

SHOWN_BYTES = 256 << 10
_FILES_LISTED = 7


class Changes(Struct, frozen=True):
    key: str = ""
    subject: object = None
    """Of the row that it was read for."""
    title: str = "diff"
    patch: str = ""
    caveat: str | None = "Reading…"
    files: tuple[ChangedFile, ...] = ()
    first: int = 0
    """The file with which `patch` begins."""


def has_diff(row: Row) -> bool:
    return not row.remote and bool(row.job_id or row.cwd or (row.task and row.task.jobs))


def read_changes(context: Context, row: Row, first: int = 0) -> Changes:
    context = replace(context, tell=lambda _: None)
    try:
        if row.task:
            change, title = changes.of_task(context, row.task.task_id), f"diff of task {row.where}"
            command = f"panewatch diff {row.task.task_id}"
        elif row.job_id:
            change = changes.of_job(context, context.engine.store.read(row.job_id), row.attempt_id)
            title = f"diff of job {row.job_id}"
            command = f"panewatch diff {row.job_id} --attempt {row.attempt_id}"
        else:
            assert row.cwd
            counts, patch = uncommitted(context, row.cwd)
            change, title, command = changes.Change(patch, counts, None), f"uncommitted in {row.place}", "git diff HEAD"
    except (PanewatchError, OSError) as error:
        return Changes(row.key, row.subject, caveat=str(error))
    files, caveats = change.files, [change.caveat]
    first = max(min(first, len(files) - 1), 0)
    text = "".join(change.text_of(file.path) for file in files[first:])
    if len(text) > SHOWN_BYTES:
        later = ", and ] goes to the next file" * (first + 1 < len(files))
        caveats.append(f"Only the first {SHOWN_BYTES >> 10} KB are shown. `{command}` has the rest{later}.")
    title = f"{work.in_words(change.work).removesuffix(', 0 commits')} · {title}"
    caveat = " ".join(filter(None, caveats)) or None
    return Changes(row.key, row.subject, title, text[:SHOWN_BYTES], caveat, files, first)


def changes_lines(shown: Changes, width: int) -> list[Text]:
    """Where there are several files, those around the open one are listed above the diff."""
    heading, *rest = diff_lines(shown.title, shown.patch, shown.caveat, width)
    if (count := len(shown.files)) < 2:
        return [heading, *rest]
    top = max(min(shown.first - _FILES_LISTED // 2, count - _FILES_LISTED), 0)
    listed = [heading]
    for number, file in list(enumerate(shown.files))[top : top + _FILES_LISTED]:
        size = "binary, or too large" if file.binary else f"+{file.insertions} -{file.deletions}{', cut' * file.cut}"
        line = Text.assemble(plain(file.path, "bold" * (number == shown.first)), (f"  {file.status}, {size}", "dim"))
        listed += wrapped(line, width, " > " if number == shown.first else "   ")
    return [*listed, rule(f"from file {shown.first + 1} of {count}; ] next, [ previous", width, "dim"), *rest]


def diff_lines(title: str, patch: str, caveat: str | None, width: int) -> list[Text]:
    lines = [rule(title, width), *(wrapped(plain(caveat, WAITING), width) if caveat else ())]
    for row in plain(patch).plain.removesuffix("\n").split("\n") if patch else ():
        lines += chopped(row, width, DIFF_STYLES.get(row[:1], ""))
    return lines

"""The diff of the selected row: reading it, which runs git, and drawing it."""

from dataclasses import replace

from msgspec import Struct
from rich.cells import chop_cells
from rich.text import Text

from watcher.console.panels import rule, wrapped
from watcher.console.rows import Row
from watcher.console.styles import WAITING, plain
from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.operations.jobs import work
from watcher.operations.panes.changes import uncommitted
from watcher.text import DIFF_STYLES

SHOWN_BYTES = 256 << 10


class Changes(Struct, frozen=True):
    key: str = ""
    subject: object = None
    """Of the row that it was read for."""
    title: str = "diff"
    patch: str = ""
    caveat: str | None = "Reading…"


def has_diff(row: Row) -> bool:
    return not row.remote and bool(row.job_id or row.cwd)


def read_changes(context: Context, row: Row) -> Changes:
    context = replace(context, tell=lambda _: None)
    try:
        if row.job_id:
            found = work.diff(context, context.engine.store.read(row.job_id), row.attempt_id)
            title, counts, patch, caveats = f"diff of job {row.job_id}", found.work, found.patch, [found.caveat]
            command = f"panewatch diff {row.job_id} --attempt {row.attempt_id}"
        else:
            assert row.cwd
            counts, patch = uncommitted(context, row.cwd)
            title, caveats, command = f"uncommitted in {row.place}", [], "git diff HEAD"
    except (PanewatchError, OSError) as error:
        return Changes(row.key, row.subject, caveat=str(error))
    if len(patch) > SHOWN_BYTES:
        caveats.append(f"Only the first {SHOWN_BYTES >> 10} KB are shown. `{command}` has the rest.")
    title = f"{work.in_words(counts).removesuffix(', 0 commits')} · {title}"
    text = patch[:SHOWN_BYTES].decode(errors="replace")
    return Changes(row.key, row.subject, title, text, " ".join(filter(None, caveats)) or None)


def diff_lines(title: str, patch: str, caveat: str | None, width: int) -> list[Text]:
    lines = [rule(title, width), *(wrapped(plain(caveat, WAITING), width) if caveat else ())]
    for row in plain(patch).plain.removesuffix("\n").split("\n") if patch else ():
        parts = [row] if row.isascii() and len(row) < width else chop_cells(row, width - 1)
        lines += [Text(f" {part}", DIFF_STYLES.get(row[:1], "")) for part in parts]
    return lines

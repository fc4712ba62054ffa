"""Printing. Data goes to stdout and messages to stderr; text from panes and prompts stays text."""

import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from policy.jobs import Job
from shadow.journal import Journal, Tail, decoded
from watcher.text import one_line, printable

if TYPE_CHECKING:
    from rich.console import Console

STYLES = {
    "pass": "green",
    "completed": "green",
    "candidate_approved": "green",
    "idle": "green",
    "fail": "red",
    "error": "red",
    "exited": "red",
    "blocked": "bold yellow",
    "hold": "yellow",
    "unknown": "yellow",
    "pending": "yellow",
    "working": "cyan",
    "running": "cyan",
}
_FOLLOW_POLL_SECONDS = 0.1
_PIPE_WIDTH = 1000


def print_json(value: object) -> None:
    print(msgspec.json.encode(value).decode(), flush=True)


def print_text(text: str) -> None:
    print(printable(text), flush=True)


def quoted(text: str) -> str:
    """Set off, so that no line of it can pass for one of ours."""
    return "\n".join(f"  │ {line}" for line in text.splitlines())


def console() -> "Console":
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else _PIPE_WIDTH)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The last column takes what room is left. A cell that names a state gets its colour."""
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, header_style="bold", show_header=any(headings))
    for index, heading in enumerate(headings, 1):
        table.add_column(heading, no_wrap=index < len(headings), overflow="fold")
    for row in rows:
        cells = ["" if cell is None else printable(str(cell)) for cell in row]
        table.add_row(*(Text(cell, STYLES.get(cell.partition(" ")[0], "") if len(cell) < 20 else "") for cell in cells))
    with (out := console()).capture() as capture:
        out.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()), flush=True)


def print_job(job: Job, as_json: bool, **more: object) -> None:
    """One line that starts with the id, or the whole record."""
    from watcher.operations.jobs.printed import printed

    if as_json:
        print_json(printed(job).with_fields(**more))
    else:
        detail = f"  {one_line(job.detail)}" if job.detail else ""
        print_text(
            f"{job.job_id}  {job.status}  attempt {job.attempt_id}  {job.binding.agent} in {job.binding.pane}{detail}"
        )


def print_journal(
    journal: Journal,
    keep: Callable[[dict[str, Any]], bool],
    summarise: Callable[[dict[str, Any]], str],
    as_json: bool,
    follow: bool = False,
) -> None:
    tail = Tail(journal)
    while True:
        for line in filter(keep, decoded(tail.read())):
            print(msgspec.json.encode(line).decode() if as_json else one_line_summary(line, summarise))
        sys.stdout.flush()
        if not follow:
            return
        time.sleep(_FOLLOW_POLL_SECONDS)


def one_line_summary(line: dict[str, Any], summarise: Callable[[dict[str, Any]], str]) -> str:
    when = str(line.get("timestamp", ""))[:19]
    return printable(f"{when}Z  {summarise(line)}").replace("\n", " ")


def about_job(prefix: str | None) -> Callable[[dict[str, Any]], bool]:
    """By prefix alone, since a log outlives the records that `prune` removes."""
    return lambda line: prefix is None or str(line.get("job_id") or "").startswith(prefix.lower())

"""Printing. Data goes to stdout and messages to stderr; text from panes and prompts stays text."""

import sys
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import msgspec

from policy.jobs.record import Job
from shadow.journal import Journal, Tail, decoded
from watcher.text import one_line, printable
from watcher.turn_text import is_shortened

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

    from watcher.context import Context

STYLES = {
    "pass": "green",
    "completed": "green",
    "approve": "green",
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
_GAP = "  "
_LEAST_ROOM = 30


def print_json(value: object) -> None:
    print(msgspec.json.encode(value).decode(), flush=True)


def print_text(text: str) -> None:
    print(printable(text), flush=True)


def print_result(value: object, text: str, as_json: bool) -> None:
    print(msgspec.json.encode(value).decode() if as_json else printable(text), flush=True)


def quoted(text: str, indent: str = "  ") -> str:
    """Set off, so that no line of it can pass for one of ours."""
    return "\n".join(f"{indent}│ {line}".rstrip() for line in text.splitlines())


def agents_words(words: str) -> str:
    rest = "\n`panewatch explain` on its job has the start too." if is_shortened(words) else ""
    return f"The agent said:\n{quoted(words)}{rest}"


def console() -> "Console":
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else _PIPE_WIDTH)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The last column takes what room is left, or else goes below its row. No cell is cut: `%12` would read `%1`."""
    from rich.text import Text

    lines = [[Text(heading, "bold") for heading in headings]] if any(headings) else []
    lines += [[_styled("" if cell is None else printable(str(cell))) for cell in row] for row in rows]
    if not lines:
        return
    *widths, last_width = (max(cell.cell_len for cell in column) for column in zip(*lines, strict=True))
    out, start = console(), sum(widths) + len(_GAP) * len(widths)
    is_beside = out.width - start >= min(last_width, _LEAST_ROOM)
    if not is_beside and any(headings):
        lines[0][-1] = Text()  # On a line of its own, the heading would look like a row.
    indent = " " * start if is_beside else _GAP * 2
    with out.capture() as capture:
        for *cells, last in lines:
            padded = ((cell, " " * (width - cell.cell_len) + _GAP) for cell, width in zip(cells, widths, strict=True))
            rest = list(last.wrap(out, max(out.width - len(indent), 1), overflow="fold")) if last else []
            line = Text.assemble(*chain(*padded), rest.pop(0) if is_beside and rest else "")
            for one in (line, *(Text.assemble(indent, more) for more in rest)):
                one.rstrip()
                out.print(one, soft_wrap=True)
    print(capture.get(), end="", flush=True)


def _styled(cell: str) -> "Text":
    """One that names a state gets its colour."""
    from rich.text import Text

    return Text(cell, STYLES.get(cell.partition(" ")[0], "") if len(cell) < 20 else "")


def print_job(job: Job, as_json: bool) -> None:
    """One line that starts with the id, or the whole record."""
    from watcher.operations.jobs.public_json import printed

    detail = f"  {one_line(job.detail)}" if job.detail else ""
    line = f"{job.job_id}  {job.status}  attempt {job.attempt_id}  {job.binding.agent} in {job.binding.pane}{detail}"
    print_result(printed(job), line, as_json)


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


def about_job(context: "Context", prefix: str | None) -> Callable[[dict[str, Any]], bool]:
    """By prefix alone, since a log outlives the records that `prune` removes. A task stands for all of its jobs."""
    from watcher.operations.jobs.records import named_task

    if prefix and (task := named_task(context, prefix)):
        ids = {task.task_id, task.job_id, *task.earlier_jobs} - {None}
        return lambda line: not ids.isdisjoint((line.get("job_id"), line.get("task_id")))
    return lambda line: prefix is None or str(line.get("job_id") or "").startswith(prefix.lower())

"""Shell completion of panes and jobs. A Tab must be quick and quiet, so any trouble just gives no candidates."""

from heapq import nlargest
from typing import TYPE_CHECKING

import click
from click.shell_completion import CompletionItem

from watcher.errors import PanewatchError
from watcher.text import one_line

if TYPE_CHECKING:
    from watcher.context import Context

MAX_JOBS = 50


def complete_pane(ctx: click.Context, _param: click.Parameter, typed: str) -> list[CompletionItem]:
    from watcher.operations.panes.listing import list_panes
    from watcher.registry.state import read_snapshot

    try:
        context = _context(ctx)
        snapshot = read_snapshot(context.root, context.clock.now())
        rows = snapshot.panes if snapshot and snapshot.address == context.address else list_panes(context)
    except (PanewatchError, OSError):
        return []
    matches = [row for row in rows if row.pane.startswith(typed)]
    return [_item(row.pane, f"{row.state}: {row.agent} in {row.location}") for row in matches]


def complete_job(ctx: click.Context, _param: click.Parameter, typed: str) -> list[CompletionItem]:
    """The most recently changed, since a registry can hold more records than a Tab has time to read. Then tasks."""
    from os.path import getmtime

    from watcher.registry.tasks import TaskStore

    try:
        context = _context(ctx)
        store = context.engine.store
        matches = (job_id for job_id in store.ids() if job_id.startswith(typed.lower()))
        jobs = store.read_many(nlargest(MAX_JOBS, matches, lambda job_id: getmtime(store.path(job_id))), context.tell)
        named = [task for task in TaskStore(context.root).read().latest if task.name.startswith(typed)][:MAX_JOBS]
    except (PanewatchError, OSError):
        return []
    tasks = [_item(task.name, f"task, {task.state}: {task.summary}") for task in named if " " not in task.name]
    return [*(_item(job.job_id, f"{job.status}: {job.summary}") for job in reversed(jobs)), *tasks]


def _context(ctx: click.Context) -> "Context":
    from dataclasses import replace

    from watcher.cli.globals import Globals

    # While completing, Click parses the global options but runs no callback.
    given = ctx.find_root().params
    options = Globals(given.get("root"), given.get("socket"), given.get("backend"))
    return replace(options.context(), tell=lambda _: None)


def _item(value: str, description: str) -> CompletionItem:
    return CompletionItem(value, help=one_line(description, 60))

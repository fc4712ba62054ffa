"""Adding tasks: all of them, or none."""

import os
from collections.abc import Sequence

from policy.jobs.options import is_completed_by_watcher
from policy.queue import lifecycle
from policy.queue.tasks import Queue, Task
from watcher.context import Context
from watcher.operations.daemon import ensure_watcher, require_same_version
from watcher.operations.jobs import start_point
from watcher.operations.jobs.dispatch import refuse_agents_without
from watcher.operations.jobs.footer import clean_prompt
from watcher.operations.queue.branch_start import BranchStart, OfferInit
from watcher.operations.queue.drafting import Drafter, TaskSpec, linked, refuse_cycles
from watcher.registry.audit import without_field
from watcher.registry.state import read_snapshot
from watcher.registry.tasks import TaskStore


def add(
    context: Context, specs: Sequence[TaskSpec], for_worker: bool = False, offer_init: OfferInit | None = None
) -> list[Task]:
    """It starts a watcher."""
    refuse_agents_without(context, *(spec.job_options for spec in specs))
    store, declaration = TaskStore(context.root), os.urandom(6).hex()
    start = BranchStart(context, store.read(), "tasks", None, offer_init)
    drafts = list(map(Drafter(context, declaration, for_worker=for_worker).draft, map(start.resolved, specs)))
    prompts = {task.task_id: clean_prompt(spec.prompt) for task, spec in zip(drafts, specs, strict=True)}

    def change(queue: Queue) -> Queue:
        new = linked(drafts, queue, None)
        refuse_cycles(new, None)
        return lifecycle.add(queue, new, context.clock.now().wall)

    change(store.read())  # What this refuses need not wait for the trial.
    start.try_checks()
    require_same_version(context)
    environ = start_point.check_environ(context, context.caller_environ)
    with start.opening(), store.declaring(declaration, prompts, environ):
        queue = store.update(change)
    added = [task for task in queue.tasks if task.declaration == declaration]
    announce(context, queue, start, added, f"{added[0].name}: {added[0].summary}")
    return added


def announce(context: Context, queue: Queue, start: BranchStart, added: Sequence[Task], detail: str) -> None:
    """Audit new work, start a watcher for it, and say what would keep it waiting."""
    without = without_field(name for task in added for name in task.job_options.without)
    context.engine.audit.record("queued", task_id=added[0].task_id, source=context.source, detail=detail, **without)
    for line in start.describe(added):
        context.tell(line)
    # The mode is told below, and only if these tasks will notice it.
    ensure_watcher(context, names_mode=False)
    snapshot = read_snapshot(context.root, context.clock.now())
    commits, infers = (snapshot.completes_all, snapshot.infers) if snapshot else (context.config.commit, True)
    if not all(is_completed_by_watcher(task.job_options.unattended, commits, infers) for task in added):
        context.tell(
            "the watcher is in shadow mode, so each task will wait for `panewatch accept`. "
            "Tasks that are added with --unattended do not wait."
        )
    if queue.paused:
        context.tell("the queue is paused. `panewatch queue resume` lets it go on.")

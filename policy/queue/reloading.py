"""What loading a list again does to the tasks that it has added before."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from msgspec.structs import replace

from policy.queue import lifecycle, shared_trees, tasks
from policy.queue.names import name_key
from policy.queue.tasks import Queue, Removed, Task

Change = Literal["added", "changed", "left_alone", "refused"]


def unfinished(queue: Queue, source: str | None) -> list[Task]:
    """The list's tasks in the latest batch, if some of them are not done. A load then goes on with that batch."""
    own = [task for task in queue.latest if source and task.source == source]
    return own if any(task.state != "done" for task in own) else []


def change_for(known: Task | None, removed: Removed | None, text: str, new_text: bool, new_keys: bool) -> Change:
    """`known` and `removed` are the list's latest of that name. `text` is the digest of the prompt that it has now."""
    if removed and (known is None or removed.at >= known.created_at) and removed.text in (None, text):
        return "left_alone"
    if known is None or (known.state == "done" and new_text):
        return "added"
    if known.state == "done" or not (new_text or new_keys):
        return "left_alone"
    return "refused" if known.state == "running" else "changed"


def has_other_dependencies(
    task: Task, wanted: Collection[str], names: Mapping[str, str], listed: Collection[str]
) -> bool:
    """`wanted` are the names in its `after` now. `names` are the queue's, by id, and `listed` those to be added."""
    if task.lacks and (name_key(task.lacks) in listed or name_key(task.lacks) not in wanted):
        return True
    present = {names[task_id] for task_id in task.after if task_id in names}
    # One that has been pruned or removed has left only its id.
    return not present <= set(wanted) or len(set(wanted) - present) > len(task.after) - len(present)


def edited(queue: Queue, known: Task, draft: Task, new_text: bool, was_verified: bool) -> Task:
    """It keeps its id, its turn and its past. Verified work stands unless the edit asks for other work."""
    task = replace(
        known,
        summary=draft.summary,
        after=draft.after,
        places=draft.places,
        where=draft.where,
        spawn=draft.spawn,
        branch=draft.branch,
        agents=draft.agents,
        title=draft.title,
        issue=draft.issue,
        item=draft.item,
        before=draft.before,
        then=draft.then,
        job_options=draft.job_options,
        declaration=draft.declaration,
        prepared=known.prepared if draft.before == known.before else (),
    )
    if was_verified and not new_text and (draft.job_options, draft.places) == (known.job_options, known.places):
        return replace(task, then_only=True)
    if known.then_only or not known.is_open:
        task = replace(tasks.with_new_job(task), state=known.state)
    carries_on = not new_text or any(shared_trees.left_by(queue, task, place.key) for place in task.places)
    return task if carries_on else replace(task, failed_job_id=None)


def drop(queue: Queue, dropped: Sequence[Task], now: float) -> Queue:
    """Their items were ticked or deleted, so nothing waits for them, and an item that comes back is a new task."""
    ids = {task.task_id for task in dropped}
    stay = [task for task in queue.tasks if task.task_id not in ids or task.own_tree]
    freed = [t.task_id for t in stay if t.state == "skipped" and not t.lacks and not ids.isdisjoint(t.after)]
    unlinked = (replace(task, after=tuple(one for one in task.after if one not in ids)) for task in stay)
    queue = replace(queue, tasks=tuple(unlinked))
    for task in (task for task in dropped if task.own_tree):
        queue = lifecycle.remove(queue, replace(task, source=None), now)
    return lifecycle.reopen(queue, freed, queue.batch, now)


def apply(
    queue: Queue, added: Sequence[Task], changed: Sequence[Task], listed: Collection[str], source: str, now: float
) -> Queue:
    """`listed` are the ids of all the tasks that the list names. One that still lacks a removed task stays skipped."""
    reopened = {task.task_id for task in changed if not task.is_open and not task.lacks}
    undone = {task.task_id for task in queue.latest if task.state != "done"}
    # An edit of a batch goes on with it, unless it holds a failure that the list has dropped.
    goes_on = queue.is_open or (not reopened.isdisjoint(undone) and undone <= set(listed))
    batch = queue.batch + (not goes_on and bool(added or reopened))
    new_ids = {name_key(task.name): task.task_id for task in added}
    successors = {
        task.task_id: new_ids[name_key(task.name)]
        for task in queue.tasks
        if task.source == source and name_key(task.name) in new_ids
    }
    by_id = {task.task_id: task for task in changed}

    def updated(task: Task) -> Task:
        task = by_id.get(task.task_id, task)
        if task.source != source or task.state in ("running", "done") or successors.keys().isdisjoint(task.after):
            return task
        return replace(task, after=tuple(successors.get(task_id, task_id) for task_id in task.after))

    everything = (*map(updated, queue.tasks), *(replace(task, batch=batch) for task in added))
    failed_starts = queue.failed_starts if queue.is_open else 0
    queue = replace(queue, batch=batch, tasks=everything, failed_starts=failed_starts)
    return lifecycle.reopen(queue, reopened, batch, now)

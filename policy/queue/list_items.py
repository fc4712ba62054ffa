"""Which task each item of a Markdown list, or each issue, stands for."""

from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches

from policy.queue.names import name_key, unique
from policy.queue.tasks import Queue, Removed, Task

_MAX_COMPARISONS = 10_000
_LIKENESS = 0.85


def _loaded_from(queue: Queue, source: str) -> list[Task | Removed]:
    both: tuple[Task | Removed, ...] = (*queue.removed, *queue.tasks)
    return [one for one in both if one.source == source]


def known_places(queue: Queue, source: str) -> dict[str, str]:
    """Of each item that earlier loads of the list added, by its key."""
    return {one.item.key: one.item.place for one in _loaded_from(queue, source) if one.item}


def edited_tasks(queue: Queue, source: str, titles: Mapping[str, str], ticked: Collection[str]) -> dict[str, Task]:
    """By the key of a new item, the unfinished task whose item it has replaced: their first lines are alike.

    `titles` has the first line of each unticked item, by its key.
    """
    gone: dict[str, Task] = {}
    for task in queue.tasks:
        if task.source == source and task.item and task.state != "done" and task.issue is None:
            gone |= {} if task.item.key in titles or task.item.key in ticked else {task.item.title: task}
    known = known_places(queue, source)
    new = {key: title for key, title in titles.items() if key not in known}
    found = {key: gone.pop(title) for key, title in new.items() if title in gone}
    for key, title in new.items() if len(new) * len(gone) <= _MAX_COMPARISONS else ():
        longer = [old for old in gone if title.startswith(old.rstrip(".")) and len(old.split()) > 1]
        if key not in found and (alike := get_close_matches(title, gone, 1, _LIKENESS) or longer):
            found[key] = gone.pop(alike[0])
    return found


def task_names(queue: Queue, source: str, proposed: Mapping[str, str], edited: Mapping[str, Task]) -> dict[str, str]:
    """By key. An item keeps the name of its task, and a new one gets a name that no other task could be taken for."""
    own = _loaded_from(queue, source)
    kept = {one.item.key: one.name for one in own if one.item} | {key: task.name for key, task in edited.items()}
    taken = {*(one.name for one in own), *(task.name for task in queue.tasks if task.is_open)}
    taken |= {task.task_id for task in queue.tasks}
    new = [key for key in proposed if key not in kept]
    return kept | dict(zip(new, unique((proposed[key] for key in new), map(name_key, taken)), strict=True))


def waits_for(
    known: Task | None, earlier: Sequence[str], tasks: Mapping[str, Task], removed: Collection[str]
) -> list[str]:
    """`earlier` are the names of the items that it follows in the list, and `tasks` the queue's, by id.

    Ticking an item whose task is running or done changes nothing for those that follow it.
    """
    started = (tasks[one] for one in known.after if one in tasks) if known else ()
    still_there = (name for name in earlier if name not in removed or (known and known.lacks == name))
    return [*still_there, *(task.task_id for task in started if task.state in ("running", "done"))]

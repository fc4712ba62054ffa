"""Reading a backlog, a Markdown list or issues, as the tasks that it asks for now."""

import os
import sys
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from policy.queue import list_items, reloading
from policy.queue.tasks import ListItem, Queue
from watcher.errors import BadInput
from watcher.files import read_regular
from watcher.git.command import find_top
from watcher.operations.queue import places
from watcher.operations.queue.drafting import TaskSpec, digest
from watcher.operations.queue.lists.backlog import parse_backlog
from watcher.operations.queue.lists.issues import parse_issues
from watcher.operations.queue.lists.items import Item, refusal
from watcher.operations.queue.lists.markdown import parse_markdown
from watcher.operations.queue.task_keys import Flags, Folders, TaskKeys, find_folders, overridden, spec_for

STDIN = "-"
MAX_LIST_BYTES = 16 << 20
_NO_TASK = "it has no task. A task is a line such as `- [ ] Add a --json flag`, outside code fences and comments"
_TITLE_CHARS = 200


class TaskList(Struct, frozen=True, kw_only=True):
    source: str
    name: str
    """For its default branch."""
    specs: list[TaskSpec]
    flags: Flags = {}
    """Those that were given, and those of its last load that still apply."""
    has_items: bool = False
    """It is no backlog, whose tasks stay when they are deleted from the file."""
    dropped: frozenset[str] = frozenset()
    """The names of the tasks whose items are ticked or gone."""


def read_list(file: str, given: Flags, queue: Queue) -> TaskList:
    """While a list's batch goes on, it keeps the flags and the folder of its last load."""
    here = os.getcwd()
    source = f"issues for {find_top(here) or here}" if file == STDIN else os.path.realpath(file)
    text, suffix = _text(file), ".json" if file == STDIN else Path(file).suffix.lower()
    going_on = reloading.unfinished(queue, source)
    flags = overridden(queue.list_flags.get(source, {}) if going_on else {}, given)
    name, beside = ("issues", here) if file == STDIN else (Path(file).stem, os.path.dirname(source))
    if suffix == ".toml":
        specs = parse_backlog(text, source, find_folders(beside, beside, here), flags)
        return TaskList(source=source, name=name, specs=specs, flags=flags)
    earlier = [places.users_folder(task) for task in going_on[-1:] if task.branch]
    earlier = [folder for folder in earlier if os.path.isdir(folder) and find_top(here) in (None, find_top(folder))]
    known = list_items.known_places(queue, source)
    items = parse_issues(text, file) if suffix == ".json" else parse_markdown(text, file, known)
    keys, folders = msgspec.convert(flags, TaskKeys), find_folders(here, *earlier, here, beside)
    specs = _specs(items, queue, source, keys, folders)
    names, ticked = {spec.name for spec in specs}, {item.key for item in items if item.ticked}
    # What is piped in may be the answer to another search than the last one.
    dropped = frozenset(
        task.name
        for task in queue.tasks
        if task.source == source and task.item and task.name not in names and (file != STDIN or task.item.key in ticked)
    )
    return TaskList(source=source, name=name, specs=specs, flags=flags, has_items=True, dropped=dropped)


def no_task(file: str) -> BadInput:
    is_issues = file == STDIN or file.lower().endswith(".json")
    example = '[{"number": 7, "title": "Add -q", "body": ""}]'
    return refusal(file, f"it has no open issue, such as {example}" if is_issues else _NO_TASK)


def _text(file: str) -> str:
    try:
        if file != STDIN:
            return read_regular(Path(os.path.realpath(file)), MAX_LIST_BYTES).decode("utf-8-sig")
        if len(data := sys.stdin.buffer.read(MAX_LIST_BYTES + 1)) > MAX_LIST_BYTES:
            raise refusal(file, f"a list can have up to {MAX_LIST_BYTES >> 20} MB. Split it")
        return data.decode("utf-8-sig")
    except OSError as error:
        kinds = "a Markdown list, a TOML list or a .json file of issues"
        raise BadInput(f"{file}: {error.strerror}. Give {kinds}, of up to {MAX_LIST_BYTES >> 20} MB.") from error
    except UnicodeError as error:
        raise BadInput(f"{file} is not UTF-8 text. Save it as UTF-8.") from error


def _specs(items: list[Item], queue: Queue, source: str, keys: TaskKeys, folders: Folders) -> list[TaskSpec]:
    ticked, items = {item.key for item in items if item.ticked}, [item for item in items if not item.ticked]
    titles = {item.key: item.title[:_TITLE_CHARS] for item in items}
    edited = list_items.edited_tasks(queue, source, titles, ticked)
    names = list_items.task_names(queue, source, {item.key: item.name for item in items}, edited)
    by_id, own = {task.task_id: task for task in queue.tasks}, {t.name: t for t in queue.tasks if t.source == source}
    removed = {one.name for one in queue.removed if one.source == source} - own.keys()
    shared, specs = spec_for(keys, "", None, folders), []
    for item in items:
        name, earlier = names[item.key], [names[key] for key in item.after]
        text = digest(item.text) if item.issue else item.key
        specs.append(
            replace(
                shared,
                prompt=item.prompt,
                name=name,
                after=(*shared.after, *list_items.waits_for(own.get(name), earlier, by_id, removed)),
                title=item.title,
                issue=item.issue,
                item=ListItem(item.key, item.place, text, titles[item.key]),
            )
        )
    return specs

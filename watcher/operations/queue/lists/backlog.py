"""A backlog file: `queue add`'s flags as TOML keys, at the top for all tasks, and in each `[[task]]`."""

import tomllib
from typing import Any

import msgspec

from policy.queue.tasks import MAX_TASKS
from watcher.errors import BadInput
from watcher.operations.queue.drafting import TaskSpec
from watcher.operations.queue.task_keys import Flags, Folders, TaskKeys, listed, overridden, spec_for
from watcher.text import one_line

_NO_TASK = 'it has no task. A task is a line `[[task]]`, and below it `name = "retries"` and `prompt = "Add retries"`'


class _Task(TaskKeys, frozen=True, kw_only=True):
    name: str
    prompt: str


def parse_backlog(text: str, path: str, folders: Folders, flags: Flags) -> list[TaskSpec]:
    """`flags` win over the keys at the top, and a task's own keys over both. `--without` adds to them all."""
    place = "its text"
    try:
        top = _with_underscores(tomllib.loads(text))
        place = "[[task]]"
        tables = msgspec.convert(top.pop("task", []), list[dict[str, Any]])
        place = "the keys at the top"
        shared = overridden(top, {key: value for key, value in flags.items() if key != "without"})
        msgspec.convert(shared, TaskKeys).timeout_seconds  # noqa: B018
        place = "[[task]]"
        if not 0 < len(tables) <= MAX_TASKS:
            raise BadInput(f"there are {len(tables)}, and a list can have up to {MAX_TASKS}" if tables else _NO_TASK)
        specs = []
        for number, table in enumerate(map(_with_underscores, tables), 1):
            place = f"task {one_line(str(table.get('name', number)), 64)!r}"
            task = msgspec.convert(overridden(shared, table), _Task)
            task = msgspec.structs.replace(task, without=(*listed(task.without), *flags.get("without", ())))
            specs.append(spec_for(task, task.prompt, task.name, folders))
    except (ValueError, RecursionError, BadInput) as error:
        cause = one_line(str(error).replace("`$.", "`"), 300).rstrip(".")
        raise BadInput(f"{path}: {place}: {cause}. Nothing was added.") from error
    return specs


def _with_underscores(table: dict[str, Any]) -> dict[str, Any]:
    return {key.replace("-", "_"): value for key, value in table.items()}

"""A backlog file: `queue add`'s flags as TOML keys, at the top for all tasks, and in each `[[task]]`."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from policy.jobs.options import DEFAULT_TIMEOUT_SECONDS, MAX_MENDS, JobOptions
from policy.jobs.record import JobType
from policy.queue.tasks import MAX_TASKS
from watcher.config import parse_duration
from watcher.errors import BadInput
from watcher.files import read_regular
from watcher.operations.queue.drafting import TaskSpec
from watcher.text import one_line

MAX_BACKLOG_BYTES = 16 << 20

_Words = str | tuple[str, ...]
_PLACE_KEYS = ("on", "spawn", "cwd")


class _Flags(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    after: _Words = ()
    on: _Words = ()
    spawn: str | None = None
    cwd: _Words = ()
    before: str | None = None
    then: str | None = None
    require: _Words = ()
    without: _Words = ()
    type: JobType = "direct"
    max_iterations: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    timeout: str | float = DEFAULT_TIMEOUT_SECONDS
    allow_background: bool = False
    mend: Annotated[int, Meta(ge=0, le=MAX_MENDS)] | None = None
    unattended: bool = False


class _Task(_Flags, frozen=True, kw_only=True):
    name: str
    prompt: str


def read_backlog(path: str, without: tuple[str, ...] = ()) -> list[TaskSpec]:
    """`without` is added to each task's own."""
    try:
        text = read_regular(Path(path), MAX_BACKLOG_BYTES).decode("utf-8-sig")
    except OSError as error:
        raise BadInput(
            f"{path}: {error.strerror}. A backlog is a TOML file of up to {MAX_BACKLOG_BYTES >> 20} MB."
        ) from error
    except UnicodeError as error:
        raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    specs = parse_backlog(text, path)
    return [
        replace(spec, job_options=replace(spec.job_options, without=(*spec.job_options.without, *without)))
        for spec in specs
    ]


def parse_backlog(text: str, path: str) -> list[TaskSpec]:
    """A folder counts from the file's own."""
    place = "its text"
    try:
        shared = _with_underscores(tomllib.loads(text))
        place = "[[task]]"
        tables = msgspec.convert(shared.pop("task", []), list[dict[str, Any]])
        place = "the keys at the top"
        _timeout(msgspec.convert(shared, _Flags))
        if not 0 < len(tables) <= MAX_TASKS:
            place = "[[task]]"
            raise BadInput(f"there are {len(tables)}, and a backlog has from 1 to {MAX_TASKS}")
        specs = []
        for number, table in enumerate(map(_with_underscores, tables), 1):
            place = f"task {one_line(str(table.get('name', number)), 64)!r}"
            specs.append(_spec(msgspec.convert(_inherited(shared, table) | table, _Task), os.path.dirname(path)))
    except (ValueError, RecursionError, BadInput) as error:
        cause = one_line(str(error).replace("`$.", "`"), 300).rstrip(".")
        raise BadInput(f"{path}: {place}: {cause}. Nothing was added.") from error
    return specs


def _with_underscores(table: dict[str, Any]) -> dict[str, Any]:
    return {key.replace("-", "_"): value for key, value in table.items()}


def _inherited(shared: dict[str, Any], table: dict[str, Any]) -> dict[str, Any]:
    """A task that names its panes does not also spawn, and the reverse."""
    dropped = _PLACE_KEYS if "on" in table else ("on",) if "spawn" in table else ()
    return {key: value for key, value in shared.items() if key not in dropped}


def _listed(words: _Words) -> tuple[str, ...]:
    return (words,) if isinstance(words, str) else words


def _timeout(flags: _Flags) -> float | None:
    return None if str(flags.timeout).lower() == "none" else parse_duration(str(flags.timeout)[:80])


def _spec(task: _Task, folder: str) -> TaskSpec:
    job_options = JobOptions(
        type=task.type,
        max_iterations=task.max_iterations,
        timeout_seconds=_timeout(task),
        require=_listed(task.require),
        without=_listed(task.without),
        allow_background=task.allow_background,
        mend=task.mend,
        unattended=task.unattended,
    )
    folders = _listed(task.cwd) or ((".",) if task.spawn else ())
    return TaskSpec(
        prompt=task.prompt,
        name=task.name,
        after=_listed(task.after),
        on=_listed(task.on),
        spawn=task.spawn,
        cwd=tuple(os.path.join(folder, os.path.expanduser(one)) for one in folders),
        before=task.before,
        then=task.then,
        job_options=job_options,
    )

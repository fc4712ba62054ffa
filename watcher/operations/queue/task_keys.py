"""What is asked of a task besides its prompt. Each is a flag of `queue add` and `queue load`, and a backlog's key."""

import os
from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta, Struct

from policy.jobs.options import DEFAULT_TIMEOUT_SECONDS, MAX_MENDS, JobOptions
from policy.jobs.record import JobType
from policy.queue.branches import MAX_PARALLEL
from watcher.config import parse_duration
from watcher.errors import BadInput
from watcher.git.command import find_top
from watcher.operations.queue.drafting import TaskSpec, WantedBranch
from watcher.text import one_line

Flags = Mapping[str, Any]
"""Those keys that were given."""
_Words = str | tuple[str, ...]
_BRANCH_KEYS = ("branch", "parallel", "allow_failing")


class TaskKeys(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    after: _Words = ()
    on: _Words = ()
    spawn: _Words = ()
    cwd: _Words = ()
    branch: str | None = None
    parallel: Annotated[int, Meta(ge=1, le=MAX_PARALLEL)] | None = None
    allow_failing: bool = False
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

    @property
    def timeout_seconds(self) -> float | None:
        return None if str(self.timeout).lower() == "none" else parse_duration(str(self.timeout)[:80])


def overridden(keys: Flags, winning: Flags) -> dict[str, Any]:
    """Panes, folders and a branch are three answers to where a task runs, so each drops the other two."""
    dropped = {
        *(("spawn", "cwd", *_BRANCH_KEYS) if "on" in winning else ()),
        *(("on", *_BRANCH_KEYS) if "cwd" in winning else ()),
        *(("on", "cwd") if "branch" in winning else ()),
        *(("on",) if "spawn" in winning else ()),
    }
    return {key: value for key, value in keys.items() if key not in dropped} | dict(winning)


def listed(words: _Words) -> tuple[str, ...]:
    return (words,) if isinstance(words, str) else tuple(words)


class Folders(Struct, frozen=True):
    base: str
    """What `cwd` counts from, and where an agent starts outside a repository."""
    in_repository: str | None
    """The folder of the user's checkout for tasks that get a work tree."""


def find_folders(base: str, *candidates: str) -> Folders:
    return Folders(base, next((os.path.realpath(one) for one in candidates if find_top(one)), None))


def spec_for(keys: TaskKeys, prompt: str, name: str | None, folders: Folders) -> TaskSpec:
    on, spawn, cwd, wanted = listed(keys.on), listed(keys.spawn), listed(keys.cwd), None
    if not on and not cwd and folders.in_repository:
        wanted = WantedBranch(keys.branch, keys.parallel, spawn, keys.allow_failing)
        spawn, cwd = (), (folders.in_repository,)
    else:
        _check_given_place(keys, folders)
        cwd = tuple(os.path.join(folders.base, os.path.expanduser(one)) for one in cwd or (() if on else (".",)))
    job_options = JobOptions(
        type=keys.type,
        max_iterations=keys.max_iterations,
        timeout_seconds=keys.timeout_seconds,
        require=listed(keys.require),
        without=listed(keys.without),
        allow_background=keys.allow_background,
        mend=keys.mend,
        unattended=keys.unattended or wanted is not None,
    )
    return TaskSpec(
        prompt=prompt,
        name=name,
        after=listed(keys.after),
        on=on,
        spawn=next(iter(spawn), None),
        cwd=cwd,
        wanted=wanted,
        before=keys.before or None,
        then=keys.then or None,
        job_options=job_options,
    )


def _check_given_place(keys: TaskKeys, folders: Folders) -> None:
    asking = [f"--{key.replace('_', '-')}" for key in _BRANCH_KEYS if getattr(keys, key) not in (None, False)]
    asking += ["a second --spawn"] * (len(listed(keys.spawn)) > 1)
    if asking and (keys.on or keys.cwd):
        given = "--on" if keys.on else "--cwd"
        raise BadInput(f"{asking[0]} is for tasks that get a work tree of their own. Leave out either it or {given}.")
    if asking:
        raise BadInput(
            f"{asking[0]} needs a git repository, and {one_line(folders.base)} is in none. Run this in your repository."
        )

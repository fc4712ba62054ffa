"""The changes that a failed task has left in its work tree."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, convert, to_builtins

from policy.jobs import Job
from watcher.checks.git import TreeUnreadable
from watcher.checks.site import Site
from watcher.checks.start import save
from watcher.checks.tree import Entry
from watcher.context import Context
from watcher.judging.sites import job_site, new_shell
from watcher.registry.store import NoSuchJob


class _Left(Struct, frozen=True):
    files: dict[str, Entry]
    """What the job changed, as it left them."""
    later: dict[str, Entry]
    """Those of them that `--then` changed again. What else its rebase or merge brought in is the work of others."""
    uncommitted: list[str]


def _path(context: Context, job_id: str) -> Path:
    return context.root.proofs / job_id / "left.json"


def _looked_at(context: Context, job: Job) -> Site:
    site = job_site(context, job, new_shell(context, {}), {})
    site.look()
    return site


def _noted(context: Context, job_id: str) -> _Left | None:
    with suppress(OSError, ValueError):
        return convert(json.loads(_path(context, job_id).read_bytes()), _Left)
    return None


def _uncommitted(site: Site) -> set[str]:
    return site.changes.keys() & site.compared()[2].dirty.keys() if site.changes else set()


def note(context: Context, job: Job) -> bool:
    """Whether it left any, or may have. Call it before `--then` too, while the changes are the job's alone."""
    try:
        site = _looked_at(context, job)
    except TreeUnreadable:
        return True
    now, earlier = {path: after for path, (_, after) in site.changes.items()}, _noted(context, job.job_id)
    files = earlier.files if earlier else now
    later = {path: entry for path, entry in now.items() if files.get(path, entry) != entry}
    left = _Left(files, later, sorted(_uncommitted(site)))
    save(_path(context, job.job_id), {"format": 1, **to_builtins(left)})
    return not now.keys().isdisjoint(files)


def remaining(context: Context, job_ids: Iterable[str]) -> list[str]:
    """The files that are still as those jobs left them. One that somebody has committed since is meant to stay."""
    found: list[str] = []
    for job_id in job_ids:
        try:
            site = _looked_at(context, context.engine.store.read(job_id))
        except NoSuchJob:
            continue
        except TreeUnreadable as error:
            return [str(error)]
        if (left := _noted(context, job_id)) is None:
            found += site.changes
            continue
        kept = set(left.uncommitted) - _uncommitted(site)
        found += [
            path
            for path, (_, now) in site.changes.items()
            if path not in kept and now in (left.files.get(path, ""), left.later.get(path, ""))
        ]
    return found

"""The changes that a failed task has left in its work tree."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from policy.jobs import Job
from watcher.checks.git import TreeUnreadable
from watcher.checks.site import Site
from watcher.checks.start import save
from watcher.context import Context
from watcher.judging.sites import job_site, new_shell
from watcher.registry.store import NoSuchJob


def _path(context: Context, job_id: str) -> Path:
    return context.root.proofs / job_id / "left.json"


def _looked_at(context: Context, job: Job) -> Site:
    site = job_site(context, job, new_shell(context, {}), {})
    site.look()
    return site


def note(context: Context, job: Job) -> bool:
    """Whether it left any, or may have."""
    try:
        changes = _looked_at(context, job).changes
    except TreeUnreadable:
        return True
    save(_path(context, job.job_id), {"format": 1, "files": {path: after for path, (_, after) in changes.items()}})
    return bool(changes)


def remaining(context: Context, job_ids: Iterable[str]) -> list[str]:
    """The files that are still as those jobs left them."""
    found = []
    for job_id in job_ids:
        left = None
        with suppress(OSError, ValueError, KeyError):
            left = json.loads(_path(context, job_id).read_bytes())["files"]
        try:
            changes = _looked_at(context, context.engine.store.read(job_id)).changes
        except NoSuchJob:
            continue
        except TreeUnreadable as error:
            return [str(error)]
        found += [path for path, (_, now) in changes.items() if left is None or left.get(path, "") == now]
    return found

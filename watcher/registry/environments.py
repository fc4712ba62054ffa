"""The environment of whoever declared a job's or a task's commands. It holds secrets, so it goes when they end."""

import json
from collections.abc import Mapping
from pathlib import Path

from watcher.errors import StorageError
from watcher.files import remove_with_parts, write_whole
from watcher.registry.root import Root


def _path(root: Root, owner: str) -> Path:
    return root.environments / f"{owner}.json"


def keep(root: Root, owner: str, environ: Mapping[str, str]) -> None:
    write_whole(_path(root, owner), json.dumps({"format": 1, "environ": dict(environ)}).encode())


def need(root: Root, owner: str, advice: str) -> dict[str, str]:
    """Raises StorageError."""
    try:
        return dict(json.loads(_path(root, owner).read_bytes())["environ"])
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is damaged"
        raise StorageError(f"cannot read the kept environment {_path(root, owner)}: {cause}. {advice}") from error


def remove(root: Root, owner: str) -> None:
    remove_with_parts(_path(root, owner))

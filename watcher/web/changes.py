"""A job's or a task's change: the list of its files, and each file's diff when it is opened."""

from msgspec import Struct

from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.git.patches import ChangedFile
from watcher.operations.jobs import records
from watcher.operations.review import changes


class ChangedFiles(Struct, frozen=True):
    source: dict[str, str]
    """With a path, the query for `file_diff`."""
    files: tuple[ChangedFile, ...]
    caveat: str | None


def files_of(context: Context, kind: str, subject: str) -> ChangedFiles | None:
    """None if there is no diff."""
    try:
        change = _change(context, kind, subject)
    except PanewatchError:
        return None
    return ChangedFiles({"kind": kind, "id": subject}, change.files, change.caveat)


def file_diff(context: Context, kind: str, subject: str, path: str) -> str:
    return _change(context, kind, subject).text_of(path)


def _change(context: Context, kind: str, subject: str) -> changes.Change:
    if kind == "task":
        return changes.of_task(context, subject)
    return changes.of_job(context, records.find_job(context, subject))

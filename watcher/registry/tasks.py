"""The queue's records. They share one file, so that a backlog is added whole or not at all."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import ClassVar

import msgspec
from blake3 import blake3
from msgspec import Struct
from msgspec.structs import replace

from policy.jobs.record import FORMAT
from policy.queue.tasks import Queue, Task
from watcher.errors import StorageError
from watcher.files import LOCK_TIMEOUT_SECONDS, locked, remove_file, storage, write_whole
from watcher.registry import environments
from watcher.registry.formats import why_too_new
from watcher.registry.root import Root

_EMPTY = Queue()
_RECENT_VERSIONS = 16
"""A thread may still be reading an earlier one. They cost little, since they share their unchanged tasks."""


class _Prompts(Struct):
    prompts: dict[str, str]
    format: int = FORMAT


class TaskStore:
    """For one thread."""

    _recent: ClassVar[tuple[tuple[bytes, Queue], ...]] = ()
    """By the file's digest, for all stores. Otherwise each step under way would hold its own copy of every task."""

    def __init__(self, root: Root, lock_timeout_seconds: float = LOCK_TIMEOUT_SECONDS) -> None:
        self._root, self._path, self._lock_timeout_seconds = root, root.queue / "tasks.json", lock_timeout_seconds
        self._read: tuple[object, Queue] = None, _EMPTY

    def read(self) -> Queue:
        """The same object, for one `stat`, while the file stays as it is."""
        with storage("read", self._path), suppress(FileNotFoundError):
            if _stamp(os.stat(self._path)) != self._read[0]:
                with self._path.open("rb") as file:
                    self._read = _stamp(os.fstat(file.fileno())), self._decode(file.read())
            return self._read[1]
        return _EMPTY

    def _decode(self, data: bytes) -> Queue:
        digest = blake3(data).digest()
        if queue := dict(TaskStore._recent).get(digest):
            return queue
        try:
            if why := why_too_new(data, self._path):
                raise StorageError(why)
            queue = msgspec.json.decode(data, type=Queue)
        except (ValueError, RecursionError) as error:
            raise StorageError(
                f"the queue in {self._path} is unreadable ({error}). Fix the file, or move it away."
            ) from error
        TaskStore._recent = ((digest, queue),)
        return queue

    def update(self, change: Callable[[Queue], Queue]) -> Queue:
        """Lock, read, apply the pure `change`, write once, unlock."""
        with locked(self._root.locks / "queue", self._lock_timeout_seconds):
            self._read = None, _EMPTY
            before = self.read()
            after = change(before)
            if after is before:
                return before
            after = replace(after, version=before.version + 1)
            data = msgspec.json.encode(after) + b"\n"
            TaskStore._recent = (*TaskStore._recent, (blake3(data).digest(), after))[-_RECENT_VERSIONS:]
            write_whole(self._path, data)
            self._read = _stamp(os.stat(self._path)), after
        self._drop_unneeded(before, after)
        return after

    def _drop_unneeded(self, before: Queue, after: Queue) -> None:
        """An environment holds secrets, so it goes once its tasks have ended. `queue retry` brings a new one."""
        for owner in _in_use(before) - _in_use(after):
            environments.remove(self._root, f"tasks-{owner}")
        for owner in {task.declaration for task in before.tasks} - {task.declaration for task in after.tasks}:
            self._undeclare(owner)

    @contextmanager
    def declaring(self, declaration: str, prompts: Mapping[str, str], environ: Mapping[str, str]) -> Iterator[None]:
        """Around the update that writes the tasks which name it. If that adds none, nothing is left behind."""
        try:
            write_whole(self._root.queue / f"prompts-{declaration}.json", msgspec.json.encode(_Prompts(dict(prompts))))
            environments.keep(self._root, f"tasks-{declaration}", environ)
            yield
        finally:
            with suppress(StorageError):
                declared = [task for task in self.read().tasks if task.declaration == declaration]
                if not declared:
                    self._undeclare(declaration)
                elif not any(task.is_open for task in declared):
                    environments.remove(self._root, f"tasks-{declaration}")

    def _undeclare(self, declaration: str) -> None:
        environments.remove(self._root, f"tasks-{declaration}")
        remove_file(self._root.queue / f"prompts-{declaration}.json")

    def prompts(self, declaration: str) -> dict[str, str]:
        path = self._root.queue / f"prompts-{declaration}.json"
        try:
            with storage("read", path):
                return msgspec.json.decode(path.read_bytes(), type=_Prompts).prompts
        except ValueError as error:
            raise StorageError(f"{path} is unreadable ({error}). Remove its tasks, and add them again.") from error

    def environ(self, task: Task) -> dict[str, str]:
        """Raises StorageError."""
        return environments.need(self._root, f"tasks-{task.declaration}", "`panewatch queue retry` saves a new one.")


def _in_use(queue: Queue) -> set[str]:
    return {task.declaration for task in queue.tasks if task.is_open or task.step}


def _stamp(status: os.stat_result) -> object:
    return status.st_ino, status.st_size, status.st_mtime_ns

"""Waking the loop early when a file changes. The periodic scan is the truth, so losing a wake-up loses nothing."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

MAX_WATCHES = 48
"""Each costs a thread. Folders past this number are only scanned."""
_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
]


class _Handler(events.FileSystemEventHandler):
    def __init__(self, changed: Callable[[str], None]) -> None:
        self._changed = changed

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        # A draft that is being written, or a file about to be renamed into place, is no news yet.
        if not (path := os.fsdecode(event.dest_path or event.src_path)).endswith((".tmp", ".part")):
            self._changed(path)


class FileEvents:
    def __init__(self, changed: Callable[[str], None], warn: Callable[[str], None]) -> None:
        """`changed` gets the file's path, on another thread."""
        self._handler, self._warn = _Handler(changed), warn
        self._observer = Observer()
        self._watches: dict[str, tuple[ObservedWatch | None, int]] = {}
        self._warned: set[str] = set()
        self._observer.start()

    def watch(self, folders: Iterable[str]) -> None:
        """These folders, with all below them, and no others."""
        wanted = {}
        for folder in islice(dict.fromkeys(folders), MAX_WATCHES):
            with suppress(OSError):
                wanted[folder] = os.stat(folder).st_ino
        emitting = {emitter.watch for emitter in self._observer.emitters if emitter.is_alive()}
        for folder, (watch, inode) in list(self._watches.items()):
            dead = watch is not None and watch not in emitting
            if wanted.get(folder) == inode and not dead:
                continue
            if folder in wanted:
                self._warn_once("recreated", f"{folder} was recreated, so it is watched anew. Scanning carried on.")
            del self._watches[folder]
            if watch:
                with suppress(KeyError, OSError):
                    self._observer.unschedule(watch)
        for folder in wanted.keys() - self._watches.keys():
            self._watches[folder] = self._schedule(folder), wanted[folder]

    def close(self) -> None:
        self._observer.stop()

    def _schedule(self, folder: str) -> ObservedWatch | None:
        try:
            return self._observer.schedule(self._handler, folder, recursive=True, event_filter=_CHANGES)
        except OSError as error:
            self._warn_once("exhausted", f"files cannot be watched ({error}), so they are only scanned, once a second.")
            return None

    def _warn_once(self, kind: str, message: str) -> None:
        if kind not in self._warned:
            self._warned.add(kind)
            self._warn(message)

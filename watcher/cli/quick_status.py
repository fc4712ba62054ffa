"""`status`, which a status line runs every few seconds. Click or msgspec alone would cost more than all of it."""

import fcntl
import os
import time

_FORMAT = "1"
_FRESH_SECONDS = 10.0


def status(root: str | None, as_json: bool) -> None:
    folder = os.path.expanduser(root or os.environ.get("MAM_ROOT") or "~/.mam")
    if not _watcher_runs(folder):
        text, document = _without_counts("none", "no watcher")
    else:
        text, document = _published(folder) or _without_counts("silent", "the watcher is silent")
    print(document if as_json else text)


def _watcher_runs(folder: str) -> bool:
    try:
        with open(f"{folder}/locks/watcher", "rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _published(folder: str) -> tuple[str, str] | None:
    """What watcher/loop/outputs/status.py wrote lately."""
    try:
        with open(f"{folder}/state/status", encoding="utf-8") as file:
            heading, text, document = file.read(4096).splitlines()
        format_, written = heading.split()
        fresh = format_ == _FORMAT and abs(time.monotonic() - float(written)) <= _FRESH_SECONDS
    except (OSError, ValueError):
        return None
    return (text, document) if fresh else None


def _without_counts(watcher: str, why: str) -> tuple[str, str]:
    text = f"panewatch: {why}"
    unknowns = (
        '"waiting":null,"unread":null,"working":null,"idle":null,"unknown":null,"waiting_since":null,"tasks":null'
    )
    return text, f'{{"watcher":"{watcher}","text":"{text}",{unknowns},"failed":null,"exited":null,"paused":null}}'

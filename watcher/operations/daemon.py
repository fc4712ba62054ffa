"""Starting a detached watcher when none runs, as tmux starts its server, and stopping one."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from policy.queue.tasks import Task
from watcher.context import Context, executable
from watcher.errors import PanewatchError, Refused, StorageError
from watcher.files import locked, remove_file, storage, write_whole
from watcher.panes.connect import ADDRESS_VARIABLE
from watcher.registry.formats import read_if_sound
from watcher.registry.root import Root
from watcher.registry.state import Snapshot, read_snapshot, watcher_runs
from watcher.registry.tasks import TaskStore
from watcher.version import VERSION

_BROKER_NOTE = "last-broker"
_START_SECONDS = 15.0
_STOP_SECONDS = 15.0
_MAX_LOG_BYTES = 4 << 20
_POLL_SECONDS = 0.05


class _Author(msgspec.Struct):
    """All that we ask of the state file, so that a watcher of another version is known and can be stopped."""

    pid: int
    address: str = ""
    version: str = "0.1.0"


def ensure_watcher(context: Context, names_mode: bool = True) -> None:
    """Failing to start one is a warning: the command that asked can still do its own work."""
    root = context.root
    if watcher_runs(root):
        try:
            require_same_version(context)
        except Refused as refusal:
            context.tell(str(refusal))
    elif os.environ.get("MAM_AUTOSTART") == "0":
        context.tell("no watcher is running, so no job is being judged. Start one with `panewatch watch`.")
    else:
        _start_unless_running(context, names_mode)


def require_same_version(context: Context) -> None:
    """Before work is added or changed, since a watcher of another version would misread it or drop part of it.

    One that a command started is replaced. One that a person or a service started is theirs to restart.
    """
    other = _author(context.root)
    if other is None or other.version == VERSION or not watcher_runs(context.root):
        return
    import psutil

    try:
        by_command = ADDRESS_VARIABLE in psutil.Process(other.pid).environ()
    except psutil.NoSuchProcess:
        return  # It was killed, and its successor has not ticked yet.
    except psutil.Error:
        by_command = False
    if not by_command or os.environ.get("MAM_AUTOSTART") == "0":
        raise Refused(
            f"the watcher is of version {other.version}, not {VERSION}, so no work can be added or changed. "
            "Restart its service, or run `panewatch watch --stop` and start it again. No job is lost by that."
        )
    with locked(context.root.locks / "upgrade", _START_SECONDS + _STOP_SECONDS):
        if watcher_pid(context.root) == other.pid:
            context.tell(f"replacing the watcher of version {other.version}.")
            stop_watcher(context)
            _start_unless_running(replace(context, address=other.address))


def _start_unless_running(context: Context, names_mode: bool = True) -> None:
    root = context.root
    log_path = root.path / "watcher.log"
    try:
        with locked(root.locks / "autostart", 2 * _START_SECONDS), storage("start a watcher that logs to", log_path):
            if watcher_runs(root):
                return
            first_tick = _start(context, log_path)
    except StorageError as error:
        context.tell(f"a watcher could not be started: {error}")
        return
    if first_tick:
        mode = f" in {'commit' if first_tick.completes_all else 'shadow'} mode" if names_mode else ""
        context.tell(f"started a watcher{mode} (pid {first_tick.pid}). `panewatch watch --stop` ends it.")
    elif not watcher_runs(root):
        context.tell(f"a watcher could not be started. See {log_path}, or run `panewatch watch`.")


def _start(context: Context, log_path: Path) -> Snapshot | None:
    if log_path.exists() and log_path.stat().st_size > _MAX_LOG_BYTES:
        log_path.replace(log_path.with_suffix(".log.1"))
    with log_path.open("ab") as log:
        watcher = subprocess.Popen(
            [executable(), "--root", str(context.root.path), "watch"],
            cwd="/",
            env=_environment(context),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    # Holding the lock is not enough: a watcher can still fail before its first tick.
    give_up = time.monotonic() + _START_SECONDS
    while watcher.poll() is None and time.monotonic() < give_up:
        snapshot = read_snapshot(context.root, context.clock.now())
        if snapshot and snapshot.pid == watcher.pid:
            return snapshot
        time.sleep(_POLL_SECONDS)
    return None


def _environment(context: Context) -> dict[str, str]:
    """Without a lead agent's session id, by which the watcher would pass for work that the lead's job left running."""
    from watcher.agents.catalog import session_variables
    from watcher.agents.discovery import SESSION_VARIABLE

    sessions = {SESSION_VARIABLE, *session_variables(context.profiles)}
    kept = {name: value for name, value in os.environ.items() if name not in sessions}
    return kept | {ADDRESS_VARIABLE: context.address}


def note_broker(root: Root, url: str | None) -> None:
    """A watcher that a command starts later must not clear notifications that are still owed to this broker."""
    path = root.path / _BROKER_NOTE
    if url:
        write_whole(path, url.encode(errors="replace"))
    elif path.exists():
        remove_file(path)


def last_broker(root: Root) -> str | None:
    """The `--broker` of the last watcher, which holds no password."""
    with suppress(FileNotFoundError):
        return (root.path / _BROKER_NOTE).read_text("utf-8-sig", errors="replace").strip()
    return None


def stop_watcher(context: Context) -> int | None:
    """The pid of the watcher that was stopped; None if none ran."""
    root, pid, store, told = context.root, None, TaskStore(context.root), set[str]()
    give_up = time.monotonic() + _STOP_SECONDS
    # Once we know which, we wait for that one, since another may take its place at once.
    while _holds_lock(root, pid) if pid else watcher_runs(root):
        if pid is None and (pid := watcher_pid(root)):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
                os.kill(pid, signal.SIGCONT)  # It may have been suspended with Ctrl-Z.
        for task in _in_commands(store) if read_snapshot(root, context.clock.now()) else ():
            give_up = time.monotonic() + _STOP_SECONDS
            if task.task_id not in told:
                told.add(task.task_id)
                how = f"`panewatch queue remove {task.task_id}` ends it"
                context.tell(f"waiting for the --{task.step} of task {task.name} to end. {how}.")
        if time.monotonic() > give_up:
            which = f"process {pid}" if pid else f"the process that holds {root.watcher_lock}"
            raise PanewatchError(f"the watcher does not answer. End {which} with `kill -9`.")
        time.sleep(_POLL_SECONDS)
    return pid


def _in_commands(store: TaskStore) -> list[Task]:
    with suppress(StorageError):
        return [task for task in store.read().tasks if task.runs_command]
    return []


def watcher_pid(root: Root) -> int | None:
    """Also of a watcher that has stopped ticking. A killed one's pid may be another program's by now."""
    author = _author(root)
    return author.pid if author and _holds_lock(root, author.pid) else None


def _author(root: Root) -> _Author | None:
    author = read_if_sound(root.state / "watcher.json", _Author)
    return author if author and author.pid > 0 else None


def _holds_lock(root: Root, pid: int) -> bool:
    import psutil

    with suppress(psutil.Error, OSError):
        return os.path.realpath(root.watcher_lock) in (file.path for file in psutil.Process(pid).open_files())
    return False

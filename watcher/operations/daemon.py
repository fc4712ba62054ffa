"""Starting a detached watcher when none runs, as tmux starts its server, and stopping one."""

import os
import signal
import subprocess
import time

from watcher.errors import PanewatchError
from watcher.files import locked, make_private, storage
from watcher.operations.context import Context, executable
from watcher.registry.state import read_snapshot, watcher_runs

ADDRESS_VARIABLE = "MAM_WATCH_ADDRESS"
"""Set for a watcher that was started for someone: it watches this server, and leaves when it is no longer needed."""
_START_SECONDS = 15.0
_STOP_SECONDS = 15.0
_MAX_LOG_BYTES = 4 << 20
_POLL_SECONDS = 0.05


def ensure_watcher(context: Context) -> None:
    root = context.root
    if watcher_runs(root):
        return
    if os.environ.get("MAM_AUTOSTART") == "0":
        context.say("no watcher is running, so no job is being judged. Start one with `panewatch watch`.")
        return
    mode, log_path = "commit" if context.config.commit else "shadow", root.path / "watcher.log"
    with locked(root.locks / "autostart", _START_SECONDS), storage("write", log_path):
        if watcher_runs(root):
            return
        make_private(root.path)
        if log_path.exists() and log_path.stat().st_size > _MAX_LOG_BYTES:
            log_path.replace(log_path.with_suffix(".log.1"))
        with log_path.open("ab") as log:
            watcher = subprocess.Popen(
                [executable(), "--root", str(root.path), "watch"],
                cwd="/",
                env={**os.environ, ADDRESS_VARIABLE: context.address},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        give_up = time.monotonic() + _START_SECONDS
        while not watcher_runs(root) and watcher.poll() is None and time.monotonic() < give_up:
            time.sleep(_POLL_SECONDS)
    if watcher_runs(root):
        context.say(f"started a watcher in {mode} mode (pid {watcher.pid}). `panewatch watch --stop` ends it.")
    else:
        context.say(f"a watcher could not be started. See {log_path}, or run `panewatch watch`.")


def stop_watcher(context: Context) -> int | None:
    """The pid of the watcher that was stopped; None if none ran."""
    root, pid = context.root, None
    give_up = time.monotonic() + _STOP_SECONDS
    while watcher_runs(root):
        if pid is None and (snapshot := read_snapshot(root, context.clock.now())):
            pid = snapshot.pid
            os.kill(pid, signal.SIGTERM)
        if time.monotonic() > give_up:
            raise PanewatchError(f"the watcher does not answer. End the process that holds {root.watcher_lock}.")
        time.sleep(_POLL_SECONDS)
    return pid

"""A watcher that holds its root, but judges nothing."""

from contextlib import suppress

from watcher.context import Context
from watcher.operations.daemon import watcher_pid
from watcher.registry.state import watcher_runs


def why_stalled(context: Context) -> str | None:
    """What it last wrote stays fresh for some seconds, so its process is asked."""
    import psutil

    pid = watcher_pid(context.root) if watcher_runs(context.root) else None
    with suppress(psutil.Error):
        if pid and psutil.Process(pid).status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
            return f"the watcher (pid {pid}) is suspended. `kill -CONT {pid}` resumes it, or stop it and start another"
    return None

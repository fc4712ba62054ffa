"""A watcher that holds its root, but can approve nothing."""

from contextlib import suppress

from policy.gate.watch_state import MAX_GAP_SECONDS
from watcher.context import Context
from watcher.registry.state import FRESH_SECONDS, last_snapshot


def why_stalled(context: Context) -> str | None:
    """What it last wrote stays fresh for some seconds, so its process is asked too."""
    import psutil

    last = last_snapshot(context.root)
    if last is None:
        return None
    pid, silent_seconds = last.pid, context.clock.now().since(last.written)
    with suppress(psutil.Error):
        if psutil.Process(pid).status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
            return f"the watcher (pid {pid}) is suspended. `kill -CONT {pid}` resumes it, or stop it and start another"
    if last.gap_seconds > MAX_GAP_SECONDS:
        return (
            f"the watcher's looks are {last.gap_seconds:.0f} s apart, and the gate passes only if they are within "
            f"{MAX_GAP_SECONDS:g} s. The machine or its disk is overloaded"
        )
    if silent_seconds > FRESH_SECONDS:
        return f"the watcher (pid {pid}) has not reported for {silent_seconds:.0f} s"
    return None

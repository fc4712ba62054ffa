"""Closing the window of a spawned task, and ending the processes that its agent left."""

import os
import signal
from contextlib import suppress

from policy.jobs.record import Job
from policy.panes.identity import ProcessId
from watcher.context import Context
from watcher.operations.panes import spawn
from watcher.panes.connect import ADDRESS_VARIABLE, started_in_pane
from watcher.panes.kernel import descendants, is_alive
from watcher.text import one_line

_TERM_SECONDS = 2.0
_POLL_SECONDS = 0.05


def close_window(context: Context, job: Job) -> None:
    """A window that someone is using stays open, and keeps its processes."""
    binding = job.binding
    # While the window is open, more of them can still be traced to it.
    found = _started_there(context, job)
    spawn.close_agent(context, binding.address, binding.pane, binding.generation)
    if context.observer(binding.address).look(binding.pane):
        return
    found |= _started_there(context, job)
    began = context.clock.now()
    _signal(context, found, signal.SIGTERM)
    while _signal(context, found, 0) and context.clock.now().since(began) < _TERM_SECONDS:
        context.clock.sleep(_POLL_SECONDS)
    _signal(context, found, signal.SIGKILL)
    own = binding.generation.shell, binding.generation.agent
    if names := [name for process, name in found.items() if process not in own]:
        detail = one_line("; ".join(names), 2000)
        context.engine.audit.record(
            "processes_ended", task_id=job.task_id, job_id=job.job_id, source="watcher", detail=detail
        )


def _started_there(context: Context, job: Job) -> dict[ProcessId, str]:
    """With their names. Each descends from the window, is in its terminal's session, or has its variables."""
    kernel, binding = context.kernel, job.binding
    shell, server, children = binding.generation.shell, binding.generation.server, kernel.children()
    # While a session has members, its number goes to no new process.
    is_open, now_there = is_alive(kernel, shell), kernel.state(shell.pid)
    inside = set(descendants(children, shell.pid)) if is_open else set()
    found, spared = {}, {os.getpid(), *descendants(children, os.getpid())}
    # Other windows can be given this one's variables.
    spared |= {server.pid, *descendants(children, server.pid)} - inside
    for pid in (pid for pids in children.values() for pid in pids):
        with suppress(OSError):
            state, details = kernel.state(pid), kernel.details(pid)
            if state is None or details is None or kernel.started_at(state.id) < kernel.started_at(shell) - 1:
                continue
            if ADDRESS_VARIABLE in details.environ:  # A watcher that a command in this window started.
                spared |= {pid, *descendants(children, pid)}
            in_session = (is_open or now_there is None) and os.getsid(pid) == shell.pid
            detached = pid in inside or started_in_pane(details.environ, binding.address, binding.pane, server.pid)
            # An agent's shared daemon serves other windows too.
            if in_session or (detached and not binding.capabilities.shared_daemon):
                found[state.id] = f"{' '.join(details.argv)[:60]}, pid {pid}"
    return {process: name for process, name in found.items() if process.pid not in spared}


def _signal(context: Context, processes: dict[ProcessId, str], number: int) -> bool:
    """Whether any was still alive."""
    alive = False
    for process in processes:
        with suppress(OSError):
            if is_alive(context.kernel, process):
                os.kill(process.pid, number)
                alive = True
    return alive

"""Closing the window of a spawned task, and ending the processes that its agent left."""

import os
import signal
from collections.abc import Collection
from contextlib import suppress

from msgspec.structs import replace

from policy.jobs.record import Job
from policy.panes.identity import ProcessId
from policy.queue.places import Place
from policy.queue.tasks import Task
from watcher.context import Context
from watcher.errors import NoServer, Refused
from watcher.operations.in_use import is_typed_in
from watcher.operations.panes import spawn
from watcher.panes.backend import InputRefused, Pane
from watcher.panes.connect import ADDRESS_VARIABLE, started_in_pane
from watcher.panes.kernel import descendants, is_alive
from watcher.text import one_line

_TERM_SECONDS = 2.0
_POLL_SECONDS = 0.05


def close_window(context: Context, job: Job) -> None:
    """A window that someone is using stays open, and keeps its processes."""
    binding, generation = job.binding, job.binding.generation
    window = Place(binding.cwd, binding.cwd, binding.address, binding.pane, generation.server, generation.shell)
    # While the window is open, more of them can still be traced to it.
    found = _started_there(context, window, binding.capabilities.shared_daemon)
    spawn.close_agent(context, binding.address, binding.pane, generation)
    if not context.observer(binding.address).look(binding.pane):
        found |= _started_there(context, window, binding.capabilities.shared_daemon)
        _end(context, found, (generation.shell, generation.agent), job.task_id, job.job_id)


def has_agent(context: Context, place: Place) -> bool:
    if not (place.pane and place.shell and is_alive(context.kernel, place.shell)):
        return False
    view = context.observer(place.address).look(place.pane)
    return bool(view and view.agent)


def end_agents(context: Context, task: Task, shared_daemon: bool) -> None:
    """Each that we started in the task's own tree, even in mid-turn. Raises Refused while someone types there."""
    assert task.own_tree is not None
    tree, kernel = task.own_tree, context.kernel
    observer, windows, panes = context.observer(tree.place.address), {tree.window} - {None}, list[Pane]()
    with suppress(NoServer):
        panes = observer.backend.list_panes()
    # `resume` opens another window, and a watcher can be killed before it has recorded one.
    windows |= {_window_in(context, tree.place, pane) for pane in panes}
    for window in windows:
        # After a restart, other processes have those numbers.
        if not (window and window.pane and window.shell and window.server and is_alive(kernel, window.server)):
            continue
        if is_typed_in(context, window.address, window.pane):
            raise Refused(f"someone is typing in {window.pane}, so its agent was not ended")
        found, view = _started_there(context, window, shared_daemon), observer.look(window.pane)
        generation = view.observation.generation if view else None
        if view and view.pane.pid == window.shell.pid:
            with suppress(InputRefused):  # It closes with its processes.
                observer.backend.close_pane(view.pane)
        found |= _started_there(context, window, shared_daemon)
        _end(context, found, (window.shell, generation and generation.agent), task.task_id, task.job_id)


def _window_in(context: Context, tree: Place, pane: Pane) -> Place | None:
    kernel = context.kernel
    with suppress(OSError):
        cwd, details = kernel.cwd(pane.pid), kernel.details(pane.pid)
        server, shell = kernel.state(pane.server_pid), kernel.state(pane.pid)
        is_inside = f"{cwd}/".startswith(f"{tree.top}/")
        if is_inside and details and server and shell and spawn.is_our_script(details.argv):
            return replace(tree, pane=pane.id, server=server.id, shell=shell.id)
    return None


def _end(
    context: Context, found: dict[ProcessId, str], own: Collection[object], task_id: str | None, job_id: str | None
) -> None:
    """The audit names all but the window's `own`."""
    began = context.clock.now()
    _signal(context, found, signal.SIGTERM)
    while _signal(context, found, 0) and context.clock.now().since(began) < _TERM_SECONDS:
        context.clock.sleep(_POLL_SECONDS)
    _signal(context, found, signal.SIGKILL)
    if names := [name for process, name in found.items() if process not in own]:
        detail = one_line("; ".join(names), 2000)
        context.engine.audit.record("processes_ended", task_id=task_id, job_id=job_id, source="watcher", detail=detail)


def _started_there(context: Context, window: Place, shared_daemon: bool) -> dict[ProcessId, str]:
    """With their names. Each descends from the window, is in its terminal's session, or has its variables."""
    kernel, pane, shell, server = context.kernel, window.pane, window.shell, window.server
    assert pane and shell and server
    children = kernel.children()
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
            detached = pid in inside or started_in_pane(details.environ, window.address, pane, server.pid)
            # An agent's shared daemon serves other windows too.
            if in_session or (detached and not shared_daemon):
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

"""What has become of the process that an attempt was bound to."""

from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from policy.gate.deadlines import why_not_stopped
from policy.gate.evidence import agent_has_left, in_bound_process
from policy.jobs.record import Job
from policy.jobs.reports import Problem
from policy.panes.identity import replaced_part
from policy.panes.observations import Observation
from watcher.agents.leftovers import leftovers
from watcher.context import Context
from watcher.errors import NoServer, Unreachable
from watcher.messaging import spool
from watcher.panes.kernel import is_alive

if TYPE_CHECKING:
    from watcher.agents.tracker import View


def look(context: Context, job: Job) -> Observation:
    """The job's pane, read afresh."""
    binding = job.binding
    try:
        return observation_for(context, job, context.observer(binding.address).look(binding.pane, binding.nonce))
    except Unreachable as error:
        return observation_for(context, job, error)


def observation_for(context: Context, job: Job, seen: "View | Unreachable | None") -> Observation:
    """Only the kernel may say that the bound agent is gone: "cannot see" is never "gone"."""
    if isinstance(seen, Unreachable) and not isinstance(seen, NoServer):
        return Observation("unknown", "unreachable", detail=str(seen))
    view = None if isinstance(seen, Unreachable) else seen
    if view and view.agent:
        ours = in_bound_process(job.binding, view.observation)
        return view.observation if ours else replace(view.observation, cwd=view.agent.process.cwd)
    try:
        alive = is_alive(context.kernel, job.binding.generation.agent)
    except OSError as error:
        return Observation("unknown", "process_unreadable", detail=f"The agent's process cannot be read: {error}.")
    if alive and view and view.observation.reason in ("process_unreadable", "not_captured"):
        return view.observation
    if alive and view:
        return Observation(
            "unknown", "not_in_foreground", detail="The agent is alive, but not in its pane's foreground."
        )
    if alive:
        return Observation("unknown", "unreachable", detail=str(seen or "The agent is alive, but its pane is gone."))
    if view is None:
        return Observation("exited", "pane_gone", detail="The agent has exited, and its pane is gone.")
    if not is_alive(context.kernel, job.binding.generation.server):
        return Observation(
            "exited", "server_replaced", detail="The agent has exited, and the multiplexer was restarted."
        )
    return Observation("exited", "agent_exited", detail="The agent has exited.")


def was_replaced(context: Context, job: Job, wall: float) -> bool:
    """Another shell or agent had taken the bound one's place by then. Merely outliving the pane is not that."""
    binding, kernel = job.binding, context.kernel
    if is_alive(kernel, binding.generation.agent):
        return False
    try:
        view = context.observer(binding.address).look(binding.pane)
    except NoServer:
        return False
    if view is None:
        return False
    shell = kernel.state(view.pane.pid)
    if shell and shell.id != binding.generation.shell:
        return kernel.started_at(shell.id) <= wall
    generation = view.observation.generation
    return bool(
        generation and replaced_part(binding.generation, generation) and kernel.started_at(generation.agent) <= wall
    )


def drain(context: Context, job: Job, limit: int = spool.MAX_SPOOLED) -> tuple[Job, Problem | None]:
    """Apply the worker's spooled events, unless the process that sent them had been replaced."""
    return spool.drain(context.engine, job, lambda job, at: was_replaced(context, job, at), limit)


def not_stopped(context: Context, job: Job, observation: Observation) -> str | None:
    """Why the attempt is not confirmed stopped, or None if it is."""
    left = agent_has_left(job.binding, observation)
    return why_not_stopped(job, observation, _leftovers(context, job, observation) if left else (), context.clock.now())


def _leftovers(context: Context, job: Job, observation: Observation) -> tuple[str, ...] | None:
    """Processes of this attempt that outlived its agent."""
    kernel, binding = context.kernel, job.binding
    began = binding.dispatched.earliest_wall(context.clock.now())
    with suppress(OSError):
        if is_alive(kernel, binding.generation.agent):
            return (f"{binding.agent}, pid {binding.generation.agent.pid}",)
        # A resumed session hands the same id to the new agent's children.
        until = kernel.started_at(observation.generation.agent) if observation.generation else float("inf")
        return leftovers(kernel, binding, job.session.id, began, until)
    return None

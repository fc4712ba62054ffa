"""An agent may operate other panes, but never its own job or pane."""

from contextlib import suppress

from policy.attribution import ProcessId
from policy.jobs import Job
from watcher.errors import Refused
from watcher.operations.context import Context

_MAX_ANCESTORS = 256


def refuse_own_job(context: Context, job: Job, command: str) -> None:
    binding = job.binding
    if is_caller(
        context, binding.generation.agent, binding.traits.session_env, job.session.id, binding.traits.shared_daemon
    ):
        refuse(context, command, job_id=job.job_id, attempt_id=job.attempt_id)


def refuse(context: Context, command: str, **subject: object) -> None:
    why = "an agent may not operate its own job or pane"
    context.engine.audit.record(
        "refused", **subject, request=command, source="worker", outcome="refused", reason="own_job", detail=why
    )
    raise Refused(f"{command!r} was refused: {why}. Report with `panewatch event`, or ask the operator.")


def is_caller(
    context: Context, agent: ProcessId, variable: str | None, session: str | None, shared_daemon: bool
) -> bool:
    callers_session = context.caller_environ.get(variable or "")
    if callers_session and callers_session == session:
        return True
    # Under a shared daemon, every pane's commands descend from the first pane's agent.
    if shared_daemon and callers_session and session:
        return False
    pid = context.caller_pid
    with suppress(OSError):
        for _ in range(_MAX_ANCESTORS):
            state = context.kernel.state(pid)
            if state is None or state.id == agent:
                return state is not None
            pid = state.parent
    return False

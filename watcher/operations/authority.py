"""An agent may operate other panes, but never its own job or pane. Some commands are a person's alone."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from policy.jobs.record import Job
from policy.panes.identity import ProcessId
from watcher.agents.catalog import session_variables
from watcher.checks import CHECK_VARIABLE
from watcher.context import Context
from watcher.errors import Refused
from watcher.operations.daemon import require_same_version
from watcher.panes.kernel import Kernel, descendants, is_alive
from watcher.registry.launches import Launches

if TYPE_CHECKING:
    from watcher.agents.discovery import Agent
    from watcher.agents.tracker import View

_MAX_ANCESTORS = 256
_STATED_SESSIONS = "MAM_CALLER_SESSIONS"


def with_stated_sessions(environ: Mapping[str, str], sessions: Iterable[str]) -> Mapping[str, str]:
    """For a caller that names its session in each request, and not in the environment."""
    return {**environ, _STATED_SESSIONS: " ".join(sessions)}


def admit_change(context: Context, job: Job, command: str) -> None:
    """Every operator's command that changes a job begins here."""
    refuse_own_job(context, job, command)
    require_same_version(context)


def refuse_own_job(context: Context, job: Job, command: str) -> None:
    capabilities = job.binding.capabilities
    if is_caller(
        context, job.binding.generation.agent, capabilities.session_env, job.session.id, capabilities.shared_daemon
    ) or (capabilities.shared_daemon and not capabilities.session_env and _runs_under(context, job.binding.agent)):
        refuse(context, command, job_id=job.job_id, attempt_id=job.attempt_id)


def _runs_under(context: Context, name: str) -> bool:
    """For an agent whose daemon does not say for which session it runs a command, so that it may be for any."""
    from watcher.agents.discovery import matching_profile, program_paths

    lineage = filter(
        None, (context.kernel.details(process.pid) for process in _lineage(context.kernel, context.caller_pid))
    )
    profiles = filter(None, (matching_profile(context.profiles, program_paths(details)) for details in lineage))
    return any(profile.name == name for profile in profiles)


def refuse_own_pane(context: Context, view: "View", agent: "Agent", command: str) -> None:
    session = view.observation.session.id if view.observation.session else None
    variable, shared = session_variable(view, agent), bool(view.record_state and view.record_state.shared_daemon)
    unnamed = session is None and _callers_sessions(context, variable)
    if shared and (unnamed or (not variable and _runs_under(context, agent.profile.name))):
        # Nothing says which of the daemon's sessions this pane shows, but the caller's is in the middle of a turn.
        own = view.observation.state != "idle"
    else:
        own = is_caller(context, agent.process.id, variable, session, shared)
    if own:
        refuse(context, command, pane=view.pane.id)


def session_variable(view: "View", agent: "Agent") -> str | None:
    from watcher.agents.discovery import SESSION_VARIABLE

    launched = view.observation.session is not None and view.observation.session.source == "launch"
    return SESSION_VARIABLE if launched else agent.profile.records.session_env


def refuse(context: Context, command: str, **subject: object) -> None:
    why = "an agent may not operate its own job or pane"
    context.engine.audit.record(
        "refused", **subject, request=command, source="worker", outcome="refused", reason="own_job", detail=why
    )
    raise Refused(f"{command!r} was refused: {why}. Report with `panewatch event`, or ask the user.")


def refuse_agents(context: Context, command: str) -> None:
    """For what only a person may do."""
    if sign := sign_of_agent(context):
        why = f"only a person may run it, and {sign}"
        context.engine.audit.record(
            "refused", request=command, source="worker", outcome="refused", reason="not_a_person", detail=why
        )
        raise Refused(f"{command!r} was refused: {why}. Ask the user to run it in a terminal of their own.")


def sign_of_agent(context: Context) -> str | None:
    """What shows that the caller is an agent, or runs under one or under a check. None: nothing does."""
    from watcher.agents.discovery import SESSION_VARIABLE, matching_profile, program_paths

    variables = (SESSION_VARIABLE, _STATED_SESSIONS, *session_variables(context.profiles))
    launches = Launches(context.root)
    environs = [context.caller_environ]
    for process in _lineage(context.kernel, context.caller_pid):
        if details := context.kernel.details(process.pid):
            if profile := matching_profile(context.profiles, program_paths(details)):
                return f"this runs under {profile.name} (pid {process.pid})"
            environs.append(details.environ or launches.variables(process))
    if any(environ.get(CHECK_VARIABLE) == "1" for environ in environs):
        return f"this runs under a check ({CHECK_VARIABLE} is set)"
    found = next((name for environ in environs for name in variables if environ.get(name)), None)
    return found and f"this runs under an agent ({found} is set)"


def _lineage(kernel: Kernel, pid: int) -> Iterator[ProcessId]:
    """The process and its ancestors, without those that cannot be read."""
    for _ in range(_MAX_ANCESTORS):
        try:
            state = kernel.state(pid)
        except OSError:
            pid = next((parent for parent, children in kernel.children().items() if pid in children), 0)
        else:
            if state is None:
                return
            yield state.id
            pid = state.parent
        if pid <= 1:
            return


def is_caller(
    context: Context, agent: ProcessId, variable: str | None, session: str | None, shared_daemon: bool
) -> bool:
    sessions = _callers_sessions(context, variable)
    if session in sessions:
        return True
    # Under a shared daemon, every pane's commands and MCP servers descend from the first pane's agent.
    if shared_daemon and sessions and session:
        # A sub-agent has an id of its own there, and its parent's in another variable.
        return session in context.caller_environ.values()
    return _descends_from(context.kernel, context.caller_pid, agent)


def _descends_from(kernel: Kernel, pid: int, agent: ProcessId) -> bool:
    for _ in range(_MAX_ANCESTORS):
        try:
            state = kernel.state(pid)
        except OSError:
            # On macOS, such as a `sudo` between the agent and us. The first process is root's too, and has no parent.
            return pid > 1 and pid in descendants(kernel.children(), agent.pid) and _may_live(kernel, agent)
        if state is None or state.id == agent:
            return state is not None
        pid = state.parent
    return False


def _may_live(kernel: Kernel, process: ProcessId) -> bool:
    with suppress(OSError):
        return is_alive(kernel, process)
    return True


def _callers_sessions(context: Context, variable: str | None) -> set[str]:
    environ = context.caller_environ
    return {environ.get(variable or "", ""), *environ.get(_STATED_SESSIONS, "").split()} - {""}
